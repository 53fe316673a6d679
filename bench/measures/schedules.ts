import { setTimeout } from "node:timers/promises";
import { now } from "../child.ts";
import { SECRET, warmUp } from "../load.ts";
import { type Installation, type Rig, Stalled, usageOf, VoidRun, withInstallation } from "../rig.ts";
import { scaled } from "../scale.ts";
import type { Cases, Figures, Measure } from "./measure.ts";
import { setClock } from "./morning.ts";

/** They all keep UTC the whole year, so everyone is due at one moment. */
const ZONES = ["UTC", "Africa/Abidjan", "Africa/Accra", "Africa/Dakar", "Atlantic/Reykjavik"];
const DAILY = { id: "daily", notification: "receipt", at: "09:00", payload: { orderId: "A", total: 1 } };
const LONGEST_WAIT_MS = 120_000;

interface Audience {
  tenants: number;
  /** Recipients in each tenant. */
  each: number;
  /** Stores the schedules, once the recipients are there. */
  schedule(installation: Installation): Promise<void>;
  publishOnly?: true;
}

/** The client stores one recipient, and SQL copies it. */
async function storeRecipients({ receiver }: Rig, { sql, createClient }: Installation, { tenants, each }: Audience) {
  const client = createClient();
  await client.recipients.set({ id: "model", webhook: { url: `${receiver.httpUrl}/hook/0`, secret: SECRET } });
  await client.close();
  await sql`with model as (delete from postrider.recipient returning profile, hashes)
    insert into postrider.recipient (tenant, id, profile, hashes)
    select 'shop' || t, 'user-' || n, profile || jsonb_build_object('timeZone', (${ZONES}::text[])[1 + n % ${ZONES.length}::int]), hashes
    from model, generate_series(0, ${tenants - 1}::int) t, generate_series(1, ${each}::int) n`;
}

async function setSchedule({ createClient }: Installation, fields: object): Promise<void> {
  const client = createClient();
  await client.schedules.set({ ...DAILY, ...fields }).finally(client.close);
}

const toSubscribers =
  (whose: object): Audience["schedule"] =>
  async (installation) => {
    await installation.sql`insert into postrider.subscription select tenant, 'news', id from postrider.recipient`;
    await setSchedule(installation, { ...whose, topic: "news" });
  };

async function oneForEach(installation: Installation): Promise<void> {
  const { sql } = installation;
  await setSchedule(installation, { tenant: "shop0", to: "user-1" });
  await sql`delete from postrider.schedule_member`;
  await sql`with model as (delete from postrider.schedule returning *)
    insert into postrider.schedule (tenant, id, notification, version, content, recurrence, due_at)
    select r.tenant, r.id, notification, version, content, recurrence, due_at from model, postrider.recipient r`;
  await sql`insert into postrider.schedule_member select tenant, id, id from postrider.recipient`;
}

const DUE_SCHEDULES = "postrider.schedule where due_at <= postrider.now()";

/** Seconds from `dueAt` until there are none of these rows. */
async function timeUntilNo(rows: string, { sql }: Installation, dueAt: number): Promise<number> {
  while ((await sql.unsafe(`select from ${rows} limit 1`)).length > 0) {
    if (now() - dueAt > LONGEST_WAIT_MS) throw new Stalled(`over ${LONGEST_WAIT_MS / 1000} s`);
    await setTimeout(50);
  }
  return (now() - dueAt) / 1000;
}

const measure = (audience: Audience): Measure => ({
  run: (rig) =>
    withInstallation(rig, async (installation) => {
      const { sql } = installation;
      const { tenants, each, publishOnly } = audience;
      const day = new Date(Date.now() + 86_400_000).toISOString().slice(0, 10);
      await setClock(installation, day, "08:50");
      await storeRecipients(rig, installation, audience);
      await audience.schedule(installation);
      await sql`vacuum analyze`;
      const [planner] = await installation.start({ workers: publishOnly ? 0 : 1 });
      const before = publishOnly ? 0 : await warmUp(rig, installation);

      // The roles' heartbeats need a moment to catch up with the clock.
      await setClock(installation, day, "08:59:55");
      await setTimeout(5000);
      const dueAt = now();
      const figures: Figures = { "all published after, s": await timeUntilNo(DUE_SCHEDULES, installation, dueAt) };
      if (publishOnly) figures["all planned after, s"] = await timeUntilNo("postrider.outbox", installation, dueAt);
      else figures["all sent after, s"] = ((await rig.receiver.heard(before + tenants * each)).last - dueAt) / 1000;

      // It is now 09:00 in Cape Verde, where none of them is.
      await setClock(installation, day, "10:00");
      figures["a pass that finds nobody due, s"] = await timeUntilNo(DUE_SCHEDULES, installation, now());
      figures["planner, MB"] = usageOf(planner).peakMb;
      const [{ count }] = await sql`select count(*)::int from postrider.replacement`;
      if (count !== tenants * each) throw new VoidRun(`${count} of ${tenants * each} were published`);
      await installation.reconcile();
      return figures;
    }),
  targets: {},
});

export const schedules: Cases = {
  "all-tenants": measure({ tenants: scaled(10_000), each: 5, schedule: toSubscribers({ allTenants: true }) }),
  "one-each": measure({ tenants: 1, each: scaled(10_000), schedule: oneForEach }),
  "one-topic": measure({
    ...{ tenants: 1, each: scaled(200_000), publishOnly: true },
    schedule: toSubscribers({ tenant: "shop0" }),
  }),
};
