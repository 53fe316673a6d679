import { setTimeout } from "node:timers/promises";
import { until } from "../../support/until.ts";
import { addBudget, createRaiser, overspend } from "../rig/budget.ts";
import { addEndpoints } from "../rig/endpoints.ts";
import type { Member } from "../rig/member.ts";
import { keepNeighboursBusy } from "../rig/neighbours.ts";
import { seeded } from "../rig/random.mjs";
import { type Rig, type RigOptions, startRig } from "../rig/rig.ts";
import { addTenantProviders } from "../rig/tenant-providers.ts";
import { balance, type Problem } from "./check.ts";
import type { Fault, Scene } from "./fault.ts";
import { FLEET_FAULTS } from "./fleet-faults.ts";
import { mirrorOutcomes } from "./outcomes.ts";
import { PROCESS_FAULTS } from "./process-faults.ts";
import { PROVIDER_FAULTS } from "./provider-faults.ts";
import { RECOVERY_MS, type Stage, setStage } from "./stage.ts";

export const FAULTS = [...PROCESS_FAULTS, ...FLEET_FAULTS, ...PROVIDER_FAULTS];

export interface RunOptions extends RigOptions {
  seed: number;
  /** Each is struck once, in an order that the seed decides. */
  faults: Fault[];
  /** Publishing goes on after the last fault until this many messages were heard. */
  atLeast?: number;
  onProgress?(line: string): void;
}

const BACKLOG = 2000;
/** A run that lacks one of these proves nothing about it. */
const TRAFFIC = [
  "Skipped by their condition",
  "Sent after their condition held",
  "Deliveries to managed endpoints",
  "Heard behind one that failed or met a fault",
  "Requests that were batches",
  "Requests that were throttled",
  "Heard after the budget was raised",
] as const;

/** Publishers slow to a trickle behind a backlog, so that a slow machine is not mistaken for a stuck fleet. */
function pace(rig: Rig) {
  const adjust = async () =>
    rig.sql`update app.control set hurry = ${(await rig.backlog()) < BACKLOG}, wanted = ${rig.wanted()}::text[]`;
  const timer = setInterval(() => adjust().catch(() => {}), 500);
  return () => clearInterval(timer);
}

async function strikeAll(rig: Rig, stage: Stage, { seed, faults, onProgress }: RunOptions, struck: string[]) {
  const lanes = new Map<string, { fault: Fault; scene: Scene }[]>();
  for (const [place, fault] of (seeded(seed).shuffle(faults) as Fault[]).entries()) {
    const channels = fault.lane === "stores" ? stage.channels : [];
    const disturb: Scene["disturb"] = (members, work) => stage.disturb(fault.name, [...members, ...channels], work);
    const scene = { rig, stage, random: seeded(`${seed}/${place}`), disturb };
    lanes.set(fault.lane, [...(lanes.get(fault.lane) ?? []), { fault, scene }]);
  }

  async function work(lane: string, victim?: Member) {
    for (let next = lanes.get(lane)?.shift(); next; next = lanes.get(lane)?.shift()) {
      const { fault, scene } = next;
      const strike = () =>
        rig
          .withTraffic(fault.needs ?? [], () => fault.strike(scene, victim as Member))
          .catch(async (error) => {
            const facts = [error.message, ...rig.exits, await rig.status()];
            throw new Error(`Seed ${seed}, ${fault.name}: ${facts.join("\n")}`, { cause: error });
          });
      // A seeded gap, so that the lanes' faults overlap differently for each seed.
      await setTimeout(scene.random.below(500));
      await (victim ? stage.alone(victim, strike) : strike());
      struck.push(fault.name);
      onProgress?.(`${fault.name}${victim ? ` (${victim.name})` : ""}`);
      if (lane === "stores") await stage.recovered([...stage.all("worker", "planner"), ...stage.channels]);
    }
  }

  const roles = ["worker", "planner", "ingest", "publisher"] as const;
  await Promise.all([
    work("stores"),
    work("outside"),
    work("providers"),
    ...roles.flatMap((role) => stage.all(role).map((victim) => work(role, victim))),
  ]);
  await stage.recovered([...stage.all(...roles), ...stage.channels]);
}

/** The first few problems of each kind, with the timelines of the first three. */
async function describe(rig: Rig, seed: number, problems: Problem[]) {
  const shown = problems.filter(
    (it, index) => problems.slice(0, index).filter(({ kind }) => kind === it.kind).length < 5,
  );
  const lines = [`Seed ${seed}: ${problems.length} problems. Repeat it with: npm run faults -- --seed ${seed}`];
  lines.push(...shown.map(({ kind, what }) => `  ${kind}: ${what}`));
  for (const { key = "", recipient = "", tenant = "default" } of shown.filter(({ key }) => key).slice(0, 3))
    lines.push(await rig.command("timeline", key, "--recipient", recipient, "--tenant", tenant).catch(String));
  return lines.join("\n");
}

/** One seed: a fleet under load and beside bad neighbours, the faults, a drain, and the balance. */
export async function runFaults(options: RunOptions) {
  const { seed, atLeast = 0 } = options;
  const rig = await startRig(options);
  const stopPacing = pace(rig);
  const mirror = mirrorOutcomes(rig);
  let stopNeighbours = () => {};
  try {
    const stage = await setStage(rig);
    await addTenantProviders(rig);
    await addBudget(rig);
    stopNeighbours = await keepNeighboursBusy(rig);
    await addEndpoints(rig);
    const struck: string[] = [];
    await until("messages flow", () => rig.receivers.ledger.length > 0, 60_000);
    await strikeAll(rig, stage, options, struck);
    const stalls = () => stage.recoveries.filter(({ ms }) => ms > RECOVERY_MS);
    await until("enough was sent", () => rig.receivers.ledger.length >= atLeast || stalls().length > 0, 600_000);
    if (stalls().length === 0) await overspend(rig);
    // Whatever a publisher has in hand is cut short, like any other application's at a crash.
    await Promise.all(stage.all("publisher").map((publisher) => publisher.stop("SIGKILL")));
    await stage.all("ingest")[0].stop("SIGKILL");

    const raiser = createRaiser(rig);
    // A drain may take long on a slow machine, but it may not stand still. The balance names what is left.
    for (let least = Number.POSITIVE_INFINITY, since = performance.now(); least > 0; await setTimeout(500)) {
      await raiser.raise();
      const backlog = await rig.backlog();
      if (backlog < least) [least, since] = [backlog, performance.now()];
      if (performance.now() - since > RECOVERY_MS) break;
    }

    const { problems, figures } = await balance(rig, stage.inFlight, raiser.times[0]);
    for (const what of await mirror.compare()) problems.push({ kind: "false record", what });
    for (const { member, fault } of stalls())
      problems.push({ kind: "stalled", what: `after "${fault}", no work in ${RECOVERY_MS / 1000} s from ${member}` });
    // A mutant's run is too short to be sure of every kind.
    const kinds = [...TRAFFIC, ...(rig.encrypted ? (["Deliveries through a tenant's provider"] as const) : [])];
    for (const name of options.root ? [] : kinds.filter((it) => figures[it] === 0))
      problems.push({ kind: "untested", what: `the run had no "${name}"` });
    for (const what of rig.exits) problems.push({ kind: "exited", what });
    const [slowest] = stage.recoveries.toSorted((a, b) => b.ms - a.ms);
    const report = problems.length > 0 ? await describe(rig, seed, problems) : "";
    return { seed, struck, figures, problems, slowest, report };
  } finally {
    stopPacing();
    mirror.stop();
    stopNeighbours();
    await rig.stop();
  }
}

export type RunResult = Awaited<ReturnType<typeof runFaults>>;
