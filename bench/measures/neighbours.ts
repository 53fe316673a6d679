import { setTimeout } from "node:timers/promises";
import { now } from "../child.ts";
import { commitMany, type Load, probe, warmUp } from "../load.ts";
import { type Installation, quantile, type Rig, usageOf, withInstallation } from "../rig.ts";
import type { Figures, Measure } from "./measure.ts";

/** The default, since a bad neighbour matters most where slots are few. */
const CONCURRENCY = 50;
const SAMPLES = 100;
const EVERY_MS = 100;

type Neighbour = (rig: Rig, installation: Installation) => Promise<unknown>;

/** A channel, its healthy traffic, and the neighbours to try beside that. */
interface Street {
  channel: string;
  steady: Load;
  urgent: string;
  neighbours: Record<string, Neighbour>;
}

const bad =
  (load: Load): Neighbour =>
  (rig, installation) =>
    commitMany(rig, installation, { tenant: "bad", path: "/bad/#", ...load });

const webhooks: Street = {
  channel: "webhook",
  steady: { count: 20, notification: "receipt", endpoints: 10 },
  urgent: "login_code",
  neighbours: {
    "200 endpoints hang": bad({ count: 2000, endpoints: 200, path: "/hang/#" }),
    "five tenants' endpoints hang": bad({ count: 2000, tenants: 5, endpoints: 1000, path: "/hang/#" }),
    "200 endpoints answer 500": bad({ count: 2000, endpoints: 200, path: "/fail/#" }),
    async "10,000 tenants are paused"(rig, installation) {
      await installation.sql`insert into postrider.pause (tenant, actor) select 'bad' || n, 'the benchmark' from generate_series(0, 9999) n`;
      await bad({ count: 10_000, tenants: 10_000, path: "/fail" })(rig, installation);
    },
  },
};

const emails: Street = {
  channel: "email",
  steady: { count: 10, notification: "letter" },
  urgent: "letter_code",
  neighbours: {
    "a mistyped From in the same tenant": bad({ count: 100, tenant: "steady", notification: "letter_mistyped" }),
    "a tenant's mail draws 500": bad({ count: 2000, notification: "letter", path: "/fail/#" }),
    "attachments hang": bad({ count: 2000, notification: "letter_hanging" }),
    "templates loop": bad({ count: 30, notification: "letter_looping" }),
    "10 MiB attachments": bad({ count: 60, notification: "letter_large" }),
    "payloads of 60,000 objects": bad({ count: 100, notification: "letter", payload: { all: Array(60_000).fill({}) } }),
  },
};

/** Keeps a healthy tenant sending until `work` is done. Returns how many it published, and when it began. */
async function sendSteadily(rig: Rig, installation: Installation, load: Load, work: Promise<unknown>) {
  let working = true;
  const end = () => (working = false);
  work.then(end, end);
  const startedAt = now();
  let rounds = 0;
  for (; working; await setTimeout(Math.max(0, startedAt + ++rounds * EVERY_MS - now())))
    await commitMany(rig, installation, { tenant: "steady", ...load });
  return { sent: rounds * load.count, startedAt };
}

function measureBeside(rig: Rig, { channel, steady, urgent }: Street, neighbour?: Neighbour) {
  return withInstallation(rig, async (installation) => {
    const roles = await installation.start({ channel, concurrency: CONCURRENCY, emailApi: true, contained: true });
    const before = await warmUp(rig, installation, steady.notification);
    await neighbour?.(rig, installation);
    while ((await installation.sql`select from postrider.outbox limit 1`).length > 0) await setTimeout(50);
    const probing = Promise.all([
      probe(rig, installation, SAMPLES, { tenant: "steady", notification: steady.notification }),
      probe(rig, installation, SAMPLES, { tenant: "urgent", notification: urgent }),
    ]);
    const { sent, startedAt } = await sendSteadily(rig, installation, steady, probing);
    const [healthyMs, urgentMs] = (await probing).map((waits) => quantile(waits, 0.95));
    const { last } = await rig.receiver.heard(before + sent + 2 * SAMPLES);
    const [plannerMb, workerMb] = roles.map((role) => usageOf(role).peakMb);
    await installation.reconcile();
    return { healthyMs, urgentMs, rate: sent / ((last - startedAt) / 1000), plannerMb, workerMb };
  });
}

const STREETS = [webhooks, emails];

const TARGETS = {
  "healthy p95 against alone": { atMost: 5 },
  "urgent p95 against alone": { atMost: 5 },
  "rate against alone": { atLeast: 0.8 },
  "the worker's peak, MB": { atMost: 1024 },
  "the planner's peak, MB": { atMost: 512 },
};

export const neighbours: Measure = {
  async run(rig) {
    const figures: Figures = {};
    for (const street of STREETS) {
      const alone = await measureBeside(rig, street);
      figures[`${street.channel} alone: healthy p95, ms`] = alone.healthyMs;
      figures[`${street.channel} alone: urgent p95, ms`] = alone.urgentMs;
      for (const [name, neighbour] of Object.entries(street.neighbours)) {
        const beside = await measureBeside(rig, street, neighbour);
        figures[`${name}: healthy p95 against alone`] = beside.healthyMs / alone.healthyMs;
        figures[`${name}: urgent p95 against alone`] = beside.urgentMs / alone.urgentMs;
        figures[`${name}: rate against alone`] = beside.rate / alone.rate;
        figures[`${name}: the worker's peak, MB`] = beside.workerMb;
        figures[`${name}: the planner's peak, MB`] = beside.plannerMb;
      }
    }
    return figures;
  },
  targets: Object.fromEntries(
    STREETS.flatMap((street) => Object.keys(street.neighbours)).flatMap((name) =>
      Object.entries(TARGETS).map(([figure, target]) => [`${name}: ${figure}`, target]),
    ),
  ),
};
