import { type CallScope, fingerprint, isTenantProvider } from "@postrider/core";
import { type SQL, type SQLWrapper, sql } from "drizzle-orm";
import { alias, type PgColumn } from "drizzle-orm/pg-core";
import type { Queryable } from "../../connection/db.ts";
import { failureRun, hold, NOW } from "../../schema/index.ts";
import { exists, orAll, probeEach, valuesOf } from "../../sql/expressions.ts";
import { recordset } from "../../sql/recordset.ts";
import { assign, insertInto, jsonRows, pick, result, statement } from "../../sql/statement.ts";
import { msSince } from "../../sql/time.ts";

/** Failures with no answer or a server's error, which count as one run whatever their codes. */
export const OUTAGE = "outage";

const MOST_KEPT = 20;

/** Each list has, for every different recipient in that scope's run, the narrower scope that its failure fell in. */
export interface FailureRuns extends Record<"account" | "tenant" | "notification", string[]> {
  /** The provider has taken somebody else's message since this notification's run began. */
  othersPassed: boolean;
  /** How long ago the account's run began. */
  accountMs: number;
}

const KEY = pick(failureRun, "channel", "provider", "tenant", "notification", "signature");
const given = recordset("given", { ...KEY, entry: "text" });
const longer = sql`array_remove(${failureRun.entries}, excluded.entries[1]) || excluded.entries`;

// The widest row comes first, and its lock puts the whole fleet's failures in one order.
const EXTEND_RUNS = statement`
  ${insertInto(failureRun, { ...pick(given, "channel", "provider", "tenant", "notification", "signature"), entries: sql`array[${given.entry}]` })}
  from ${given}
  on conflict on constraint failure_run_pkey do update set ${assign(failureRun, {
    entries: sql`(${longer})[greatest(1, cardinality(${longer}) - ${sql.raw(String(MOST_KEPT - 1))}):]`,
    lastAt: NOW,
  })}
  returning ${result({ entries: sql<string>`array_to_string(${failureRun.entries}, ' ')`, ms: msSince(failureRun.since) })}`;

/** Adds a failure to the runs of its provider, its tenant and its notification. Repeating it changes nothing. */
export async function extendRuns(
  db: Queryable,
  call: CallScope,
  recipient: string,
  signature: string,
): Promise<FailureRuns> {
  const { channel, provider, tenant, notification } = call;
  const entry = (part: string): string => `${fingerprint(part)}/${fingerprint(`${tenant}\0${recipient}`)}`;
  // A tenant is the whole of its own account, so one run serves for both.
  const isOwn = isTenantProvider(provider);
  const rows = [
    ...(isOwn ? [] : [{ tenant: "", notification: "", entry: entry(tenant) }]),
    { tenant, notification: "", entry: entry(notification) },
    { tenant, notification, entry: entry("") },
  ].map((row) => ({ channel, provider, signature, ...row }));
  const extended = await db.run(EXTEND_RUNS, given.bind(rows));
  const runs = isOwn ? [extended[0], ...extended] : extended;
  const partsOf = (index: number): string[] => runs[index]?.entries.split(" ").map((it) => it.slice(0, 32)) ?? [];
  const accountMs = runs[0]?.ms ?? 0;
  const othersPassed = (runs[2]?.ms ?? 0) > accountMs;
  return { account: partsOf(0), tenant: partsOf(1), notification: partsOf(2), othersPassed, accountMs };
}

export type Failing = Pick<CallScope, "provider" | "tenant" | "notification">;

/** These tenants' notifications that have a run. They matter only in choosing a probe, so only while there is a hold. */
export function failingAmong(channel: SQLWrapper, tenants: SQLWrapper): SQL<Failing[] | null> {
  const onChannel = sql`${failureRun.channel} = ${channel}`;
  const runs = probeEach(
    [
      [failureRun.provider, valuesOf(failureRun.provider, onChannel)],
      [failureRun.tenant, tenants],
    ],
    (isOne) => sql`select * from ${failureRun} where ${onChannel} and ${isOne} and ${failureRun.notification} <> ''`,
  );
  const run = alias(failureRun, "run");
  const found = jsonRows(pick(run, "provider", "tenant", "notification"), sql`(${runs}) ${run}`);
  return sql`case when ${exists(sql`${hold}`)} then ${found} end`;
}

type Scoped = typeof hold | typeof failureRun;

/** For a row that `deleteDisproved` has found: the acceptance `taken` was within its provider and notification. */
export const coversTaken = (table: Scoped): SQL =>
  sql`${table.provider} = taken.provider and ${table.notification} in ('', taken.notification)`;

/**
 * Deletes the rows that meet `where` for some acceptance in their channel and tenant, which it knows as `taken`. `accepted` selects
 * their channel, provider, tenant, notification, endpoint and `began`. A row that is locked waits for the next acceptance.
 */
export function deleteDisproved(table: Scoped, accepted: SQL, where: SQL, narrower: [PgColumn, SQL][] = []): SQL {
  const disproved = probeEach(
    [[table.tenant, orAll(sql`taken.tenant`)], ...narrower],
    (isOne) =>
      sql`select ctid from ${table} where ${table.channel} = taken.channel and ${isOne} and ${where} for update skip locked`,
  );
  return sql`
    delete from ${table} where ${exists(sql`${table}`)} and ctid = any (array(
      select found.ctid from (${accepted}) taken cross join lateral (${disproved}) found))`;
}

/** For the statement that stores acceptances. */
export function endRunsDisprovedBy(accepted: SQL): SQL {
  // A call that began before a run of refusals did may have been the last one under a quota.
  const isEnded = sql`${coversTaken(failureRun)} and (${failureRun.signature} = ${OUTAGE} or ${failureRun.since} < taken.began)`;
  return deleteDisproved(failureRun, accepted, isEnded);
}
