import { DAY, HOUR, type Settings } from "@postrider/core";
import { type SQL, sql } from "drizzle-orm";
import type { Queryable } from "./db.ts";
import { UNDER_REVIEW } from "./feeding/watch.ts";
import { ago, array, epochMs, inTurn } from "./fragments.ts";
import { recordset } from "./recordset.ts";

export interface SendUnderReview {
  id: string;
  now: number;
  dueAt: number;
  sensitive: boolean;
  erased: boolean;
  /** Something may still go out: one of its deliveries, or the digest that holds it. */
  unfinished: boolean;
  finishedAt: number | null;
  /** When the last of its dead or uncertain deliveries became so. */
  failedAt: number | null;
}

export async function lockSendsDueForReview(tx: Queryable, limit: number): Promise<SendUnderReview[]> {
  const due = await tx.query<{ id: string }>(sql`
    select id from ${UNDER_REVIEW} order by review_at limit ${limit} for update skip locked`);
  if (due.length === 0) return [];
  const ids = array(
    due.map((send) => send.id),
    "uuid",
  );
  // Waits out a replay in progress, so that what is read next cannot come back to life before it is removed.
  await tx.query(
    sql`select from (select id from postrider.delivery where send_id = any (${ids}) and state::text in ('dead', 'uncertain') order by id for update) failed`,
  );
  return tx.query(sql`
    select s.id, ${epochMs("postrider.now()")} as now, ${epochMs("s.due_at")} as due_at, s.sensitive, s.erased, story.*
    from postrider.send s cross join lateral (
      select coalesce(bool_or(d.state in ('pending', 'queued', 'sending') or (d.state in ('dead', 'skipped', 'bounced') and d.fallback_at is not null)), false) as unfinished,
        ${epochMs("max(d.changed_at)")} as finished_at,
        ${epochMs("max(d.changed_at) filter (where d.state in ('dead', 'uncertain'))")} as failed_at
      from postrider.delivery d
      where d.send_id = any (s.id || array(select digest_id from postrider.delivery where send_id = s.id))) story
    where s.id = any (${ids})`);
}

/** Lets go of these sends' share in their events' content, and deletes what nobody holds any more. */
export async function releaseContent(tx: Queryable, sendIds: readonly string[]): Promise<void> {
  const counted = await tx.query<{ id: string; holders: number }>(sql`
    update postrider.event e set holders = e.holders - gone.count
    from (select event_id, count(*) from postrider.send where id = any (${array(sendIds, "uuid")}) and not erased group by 1 order by 1) gone
    where e.id = gone.event_id returning e.id, e.holders`);
  const unheld = counted.filter((event) => event.holders <= 0).map((event) => event.id);
  if (unheld.length > 0) await tx.query(sql`delete from postrider.event where id = any (${array(unheld, "uuid")})`);
}

/** Providers' words go too, since they often quote the address. */
export async function eraseContent(tx: Queryable, sendIds: readonly string[]): Promise<void> {
  if (sendIds.length === 0) return;
  await releaseContent(tx, sendIds);
  const ids = array(sendIds, "uuid");
  await tx.query(sql`
    with sends as (
      -- A short secret such as a login code could be found again from its hash.
      update postrider.send set erased = true, inline = null, payload_hash = case when not sensitive then payload_hash end
      where id = any (${ids})
    ), deliveries as (
      update postrider.delivery set frozen = null,
        detail = case when reason in ('duplicate', 'opted_out', 'suppressed', 'capped', 'standby') then detail end
      where send_id = any (${ids}) and (frozen is not null or detail is not null)
    ), reports as (
      update postrider.note set detail = split_part(detail, ':', 1) where send_id = any (${ids}) and kind = 'reported'
    )
    update postrider.attempt set detail = null
    where delivery_id = any (array(select id from postrider.delivery where send_id = any (${ids}))) and detail is not null`);
}

export async function removeSends(tx: Queryable, sendIds: readonly string[]): Promise<void> {
  if (sendIds.length === 0) return;
  await releaseContent(tx, sendIds);
  const ids = array(sendIds, "uuid");
  const removed = await tx.query<{ id: string }>(sql`
    with sends as (delete from postrider.send where id = any (${ids}))
    delete from postrider.delivery where id = any (array(
      select id from postrider.delivery where send_id = any (${ids}) order by id for update)) returning id`);
  // A statement of its own, so that it sees the attempt of a worker that held one of those rows a moment ago.
  await tx.query(sql`
    with notes as (delete from postrider.note where send_id = any (${ids}))
    delete from postrider.attempt where delivery_id = any (${array(
      removed.map((row) => row.id),
      "uuid",
    )})`);
}

export interface Review {
  id: string;
  reviewAt: number;
}

const reviews = recordset<Review>({ id: "uuid", reviewAt: "time" });

export async function scheduleReviews(tx: Queryable, next: readonly Review[]): Promise<void> {
  if (next.length === 0) return;
  await tx.query(sql`update postrider.send s set review_at = r.review_at from ${reviews(next)} r
    where s.id = r.id and s.id = any (${array(
      next.map((review) => review.id),
      "uuid",
    )})`);
}

/** Removes up to `limit` old rows from each of the small tables, and says whether any may have more. */
export async function removeLeftovers(
  tx: Queryable,
  retention: Settings["retention"],
  limit: number,
): Promise<boolean> {
  const lanes = inTurn(["notification", "tenant"], sql`postrider.outbox where true`, sql`'', ''`, 10_000);
  // Windows and cancellations still count for events that have not been planned, however late the planner is.
  const oldestUnplanned = sql`(select least(postrider.now(), min((select published_at from postrider.outbox o
    where o.notification = lane.notification and o.tenant = lane.tenant order by seq limit 1))) from ${lanes} lane)`;
  const lateCommits = sql`${Math.min(HOUR, retention.keys)}::float8 * interval '1 millisecond'`;
  const old: Record<string, SQL> = {
    send_window: sql`closes_at < ${oldestUnplanned} - ${lateCommits}`,
    cancellation: sql`at < least(${ago(retention.keys)}, ${oldestUnplanned}) and not exists (select from postrider.send s
      where s.idempotency_key = t.idempotency_key and s.tenant = t.tenant and s.notification = t.notification)`,
    inbox_item: sql`created_at < ${ago(retention.inbox)}`,
    audit: sql`at < ${ago(retention.failures)}`,
    gate: sql`closed_until < ${ago(2 * DAY)}`,
    rate: sql`next_slot < ${epochMs("postrider.now()")} - ${HOUR}`,
    process: sql`seen_at < ${ago(HOUR)}`,
  };
  let more = false;
  for (const [name, condition] of Object.entries(old)) {
    const table = sql.raw(`postrider.${name}`);
    const removed = await tx.query(sql`delete from ${table} where ctid = any (array(
      select ctid from ${table} t where ${condition} limit ${limit} for update skip locked)) returning 1`);
    more ||= removed.length === limit;
  }
  return more;
}
