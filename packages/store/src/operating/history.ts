import { DAY, HOUR, PRIORITY, SECOND } from "@postrider/core";
import { type SQL, sql } from "drizzle-orm";
import { type Db, type Queryable, queryByIndex } from "../db.ts";
import { ago, array, epochMs, inTurn, msUntil } from "../fragments.ts";
import { recordset } from "../recordset.ts";
import { ENDPOINT_IS_HELD } from "./fleet.ts";

export const HISTORY_STEP_MS = 15 * SECOND;

/** `failed` counts calls that failed, and the rest count deliveries. */
const TALLIES = ["accepted", "failed", "bounced", "uncertain", "dead", "skipped"] as const;
export type Tally = (typeof TALLIES)[number];

export type Reading = Record<Tally, number> & { channel: string; oldestDueMs: number | null };

export function emptyReading(channel: string): Reading {
  return { channel, accepted: 0, failed: 0, bounced: 0, uncertain: 0, dead: 0, skipped: 0, oldestDueMs: null };
}

const readings = recordset<Reading>({
  channel: "text",
  ...Object.fromEntries(TALLIES.map((name) => [name, "integer"])),
  oldestDueMs: "float8",
});
const eachTally = (write: (name: Tally) => string): SQL => sql.raw(TALLIES.map(write).join(", "));

/** Adds to the step that ends nearest to now, and removes what is too old to chart. */
export async function addToHistory(db: Queryable, added: readonly Reading[]): Promise<void> {
  const step = sql`${HISTORY_STEP_MS}::float8`;
  await db.query(sql`
    with pruned as (delete from postrider.history where (at, channel) in (
      select at, channel from postrider.history where at < ${ago(DAY + HOUR)} order by at limit 1000 for update skip locked))
    insert into postrider.history as h (at, channel, ${eachTally(String)}, oldest_due_ms)
    select to_timestamp((round(${epochMs("postrider.now()")} / ${step}) - 1) * ${step} / 1000), channel, ${eachTally(String)}, oldest_due_ms
    from ${readings(added)} r order by channel
    on conflict (at, channel) do update set ${eachTally((name) => `${name} = h.${name} + excluded.${name}`)},
      oldest_due_ms = greatest(h.oldest_due_ms, excluded.oldest_due_ms)`);
}

/** One index probe for each lane of the backlog, however long the lane. Beyond 5,000 lanes it is a lower bound. */
export async function readOldestDueMs(db: Db, channel: string): Promise<number> {
  const ready = sql`postrider.delivery where state = 'pending' and ready and channel = ${channel}`;
  const lanes = inTurn(["priority", "tenant", "notification", "target"], ready, sql`-1, '', '', ''`, 5000);
  const [row] = await queryByIndex<{ ms: number | null }>(
    db,
    sql`select round(-${msUntil("min(due_at)")}) as ms from (
      select (select min(next_attempt_at) from ${ready} and priority = lane.priority and tenant = lane.tenant
        and notification = lane.notification and target = lane.target) as due_at from ${lanes} lane
        where not ${sql.raw(ENDPOINT_IS_HELD)}
      union all select next_attempt_at from postrider.delivery where state = 'queued' and channel = ${channel}
      union all select next_attempt_at from unnest(${array(Object.values(PRIORITY), "integer")}) wanted cross join lateral (
        select channel, next_attempt_at from postrider.delivery where state = 'pending' and not ready and priority = wanted
          and next_attempt_at <= postrider.now() order by next_attempt_at limit 1000) late where channel = ${channel}) heads`,
  );
  return Math.max(0, row?.ms ?? 0);
}

/** Sums the rows from `since` (epoch milliseconds) into steps, numbered from 0. A step with no row is left out. */
export function listHistory(db: Queryable, since: number, stepMs: number): Promise<(Reading & { step: number })[]> {
  return db.query(sql`
    select floor((${epochMs("at")} - ${since}::float8) / ${stepMs}::float8)::integer as step, channel,
      ${eachTally((name) => `sum(${name})::float8 as ${name}`)}, max(oldest_due_ms) as oldest_due_ms
    from postrider.history where at >= to_timestamp(${since}::float8 / 1000) group by 1, 2`);
}
