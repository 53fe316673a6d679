import type { Member } from "@postrider/core";
import { eq, type SQL, type SQLWrapper, sql } from "drizzle-orm";
import type { Queryable } from "../../connection/db.ts";
import { decryptProfile, schedulePlace } from "../../encryption/profiles.ts";
import { NOW, recipient, replacement, schedule, scheduleMember, subscription, tenant } from "../../schema/index.ts";
import { exists, isBeingErased, matching } from "../../sql/expressions.ts";
import { type FullRecord, type RecordOf, recordset } from "../../sql/recordset.ts";
import { assign, input, lookUp, pick, type RowOf, result, statement } from "../../sql/statement.ts";
import { epochMs } from "../../sql/time.ts";
import { zoneOf } from "../audience/topics.ts";

const IS_DUE = sql`${schedule} where ${schedule.dueAt} <= ${NOW}`;

export const ANY_SCHEDULE_DUE: SQL<boolean> = exists(IS_DUE);

const DUE = {
  ...pick(schedule, "tenant", "id", "notification", "version", "topic", "content", "recurrence", "pass"),
  since: epochMs(schedule.since),
  servedTo: epochMs(schedule.servedTo),
  now: epochMs(NOW),
};

export type DueSchedule = RowOf<typeof DUE>;

/** One planner at a time has a schedule, until its transaction ends. A value that does not open holds its error. */
export async function lockDueSchedules(tx: Queryable, limit: number): Promise<DueSchedule[]> {
  const rows = await tx.run(statement`select ${result(DUE)} from ${IS_DUE}
    order by ${schedule.dueAt} limit ${limit} for update skip locked`);
  return rows.map((row) => ({
    ...row,
    content: decryptProfile(tx.keys, row.content, schedulePlace(row.tenant, row.id)),
  }));
}

/** The next tenants that have any subscribers, or any recipients. One probe finds each, however many it has. */
export async function listTenantsAfter(
  tx: Queryable,
  kind: "topic" | "to",
  after: string,
  limit: number,
): Promise<string[]> {
  const { tenant: column } = kind === "topic" ? subscription : recipient;
  const following = (previous: SQL): SQL =>
    sql`(select min(${column}) from ${column.table} where ${column} > ${previous})`;
  const rows = await tx.run<{ name: string }>(sql`
    with recursive walk (name) as (
      select ${following(sql`${after}`)} union all select ${following(sql`walk.name`)} from walk where name is not null)
    select name from walk where name is not null limit ${limit}`);
  return rows.map(({ name }) => name);
}

const lanes = recordset("lanes", {
  place: "integer",
  /** The schedule's own tenant, which may be empty. */
  owner: "text",
  schedule: "text",
  topic: schedule.topic,
  replaceKey: "text",
  tenant: "text",
  after: "text",
});

/** One schedule's audience in one tenant, from some point on. */
export type ScheduleLane = Omit<FullRecord<typeof lanes>, "topic"> & { topic: string | null };

const LIMIT = input("limit", "integer");
const profileOf = (id: SQLWrapper): SQL => lookUp(recipient.profile, matching(recipient, { tenant: lanes.tenant, id }));

// For all tenants, `to` means those who are stored in each, and there is no telling since when.
const AUDIENCE = sql`(
  (select ${subscription.recipient} as id, ${subscription.since}, null::jsonb as inline from ${subscription}
    where ${matching(subscription, pick(lanes, "tenant", "topic"))} and ${subscription.recipient} > ${lanes.after} order by 1 limit ${LIMIT})
  union all
  (select ${scheduleMember.recipient}, case when ${lanes.owner} <> '' then ${scheduleMember.since} end, ${scheduleMember.inline} from ${scheduleMember}
    where ${lanes.topic} is null and ${matching(scheduleMember, { tenant: lanes.owner, schedule: lanes.schedule })}
      and ${scheduleMember.recipient} > ${lanes.after} and (${lanes.owner} <> '' or ${profileOf(scheduleMember.recipient)} is not null)
    order by 1 limit ${LIMIT})
) audience`;

const ID = sql<string>`audience.id`;
const MEMBER = {
  ...pick(lanes, "place", "tenant"),
  recipient: ID,
  inline: sql<Member["inline"]>`audience.inline`,
  timeZone: sql<string | null>`coalesce(${zoneOf(sql`audience.inline`)}, ${zoneOf(profileOf(ID))},
    ${zoneOf(lookUp(tenant.settings, eq(tenant.id, lanes.tenant)))})`,
  since: epochMs(sql`audience.since`) as SQL<number | null>,
  lastKey: lookUp(
    replacement.idempotencyKey,
    matching(replacement, { tenant: lanes.tenant, recipient: ID, key: lanes.replaceKey }),
  ),
};

// A lateral join keeps the lanes' order and stops at the limit. Sorting would read every lane whole.
const LIST_MEMBERS = statement`select ${result(MEMBER)} from ${lanes} cross join lateral ${AUDIENCE}
  where (select not ${isBeingErased(lanes.tenant)}) limit ${LIMIT}`;

/** Up to `limit` members in all, lane by lane. */
export async function listMembers(
  tx: Queryable,
  wanted: readonly ScheduleLane[],
  limit: number,
): Promise<(Member & { place: number })[]> {
  const rows = wanted.length === 0 ? [] : await tx.run(LIST_MEMBERS, { ...lanes.bind(wanted), limit });
  for (const row of rows) {
    const { owner, schedule } = wanted[row.place] as ScheduleLane;
    row.inline &&= decryptProfile(tx.keys, row.inline, schedulePlace(owner, schedule, row.recipient));
  }
  return rows;
}

const PROGRESS = {
  ...pick(schedule, "tenant", "id", "dueAt", "servedTo", "pass", "problem"),
  published: "boolean",
} as const;
const progress = recordset("progress", PROGRESS);

export type ScheduleProgress = RecordOf<typeof PROGRESS>;

// `= any` rules out a hash join, which would read every schedule. On the id it could read all of the tenant's: see `probeEach`.
const ADVANCE = sql`update ${schedule} set ${assign(schedule, {
  ...pick(progress, "dueAt", "pass", "problem"),
  servedTo: sql`coalesce(${progress.servedTo}, ${schedule.servedTo})`,
  publishedAt: sql`case when ${progress.published} then ${NOW} else ${schedule.publishedAt} end`,
})} from ${progress} where ${schedule.tenant} = any (array[${progress.tenant}]) and ${schedule.id} = ${progress.id}`;

export async function advanceSchedules(tx: Queryable, steps: readonly ScheduleProgress[]): Promise<void> {
  await tx.run(ADVANCE, progress.bind(steps));
}
