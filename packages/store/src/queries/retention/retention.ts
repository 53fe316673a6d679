import { and, eq, isNotNull, isNull, not, or, type SQL, sql } from "drizzle-orm";
import { alias, type PgTable } from "drizzle-orm/pg-core";
import type { Queryable } from "../../connection/db.ts";
import { delivery, event, NOW, note, receipt, send, storedAttempt, storedMessage } from "../../schema/index.ts";
import { countOf, inStage, inState, isAny, isIn } from "../../sql/expressions.ts";
import { recordset } from "../../sql/recordset.ts";
import { assign, jsonObject, pick, type RowOf, result, statement } from "../../sql/statement.ts";
import { epochMs } from "../../sql/time.ts";
import { lockDeliveries } from "../records/deliveries.ts";

export const DUE_FOR_REVIEW = sql`${send} where ${send.reviewAt} <= ${NOW}`;

const FAILED = inState("dead", "uncertain");
const WILL_FALL_BACK = sql`${inStage("dead", "unsent")} and ${delivery.fallbackAt} is not null`;

/** Of a send's own deliveries, and those of the digest that holds it. */
const STORY = {
  /** Something may still go out. */
  unfinished: sql<boolean>`coalesce(bool_or(${inStage("later", "ready", "in_flight")} or (${WILL_FALL_BACK})), false)`,
  finishedAt: epochMs(sql`max(${delivery.changedAt})`) as SQL<number | null>,
  /** The last deadline of the channels that stand by. */
  standbyUntil: epochMs(sql`max(${delivery.deadlineAt}) filter (where ${inState("standby")})`) as SQL<number | null>,
  /** The deliveries that those stand behind. */
  ahead: sql<Pick<typeof delivery.$inferSelect, "channel" | "state">[] | null>`
    json_agg(${jsonObject(pick(delivery, "channel", "state"))}) filter (where ${delivery.fallbackAt} is not null)`,
  /** When the last of its dead or uncertain deliveries became so. */
  failedAt: epochMs(sql`max(${delivery.changedAt}) filter (where ${FAILED})`) as SQL<number | null>,
};
const SEND = { ...pick(send, "id", "sensitive", "erased"), now: epochMs(NOW), dueAt: epochMs(send.dueAt) };

export type SendUnderReview = RowOf<typeof SEND & typeof STORY>;

export async function lockSendsDueForReview(tx: Queryable, limit: number): Promise<SendUnderReview[]> {
  const due = await tx.run(statement`select ${result(pick(send, "id"))} from ${DUE_FOR_REVIEW}
    order by ${send.reviewAt} limit ${limit} for update skip locked`);
  if (due.length === 0) return [];
  const ids = due.map(({ id }) => id);
  // Waits out a replay in progress, so that what is read next cannot come back to life before it is removed.
  await lockDeliveries(tx, and(isAny(delivery.sendId, ids), FAILED));
  return tx.run<SendUnderReview>(sql`
    select ${result(SEND)}, story.* from ${send} cross join lateral (
      select ${result(STORY)} from ${delivery} where ${delivery.sendId} = any (array[${send.id}, ${send.digestId}])) story
    where ${isAny(send.id, ids)}`);
}

/** Lets go of these sends' share in their events' content, and deletes what nobody holds any more. */
export async function releaseContent(tx: Queryable, sendIds: readonly string[]): Promise<void> {
  const gone = tx
    .select({ eventId: send.eventId, count: countOf().as("count") })
    .from(send)
    .where(and(isAny(send.id, sendIds), not(send.erased), isNull(send.payload)))
    .groupBy(send.eventId)
    .orderBy(send.eventId)
    .as("gone");
  const counted = await tx
    .update(event)
    .set({ holders: sql`${event.holders} - ${gone.count}` })
    .from(gone)
    .where(eq(event.id, gone.eventId))
    .returning(pick(event, "id", "holders"));
  const unheld = counted.filter(({ holders }) => holders <= 0).map(({ id }) => id);
  if (unheld.length > 0) await tx.delete(event).where(isAny(event.id, unheld));
}

/** Their detail names a rule, and never quotes a message or an address. */
const DETAIL_IS_OURS = sql`(${inState("standby")} or ${isIn(delivery.reason, ["duplicate", "opted_out", "suppressed", "capped", "read"])})`;

const deliveryIdsOf = (sendIds: readonly string[]): SQL =>
  sql`any (array(select ${delivery.id} from ${delivery} where ${isAny(delivery.sendId, sendIds)}))`;

/** Providers' and templates' words often quote the address or the message, and a stored request has both. */
export async function eraseDetails(tx: Queryable, sendIds: readonly string[]): Promise<void> {
  const quoting = and(isAny(delivery.sendId, sendIds), isNotNull(delivery.detail), sql`${DETAIL_IS_OURS} is not true`);
  await tx.update(delivery).set({ detail: null }).where(quoting);
  const answers = and(
    eq(storedAttempt.deliveryId, deliveryIdsOf(sendIds)),
    or(isNotNull(storedAttempt.detail), isNotNull(storedAttempt.request)),
  );
  await tx.update(storedAttempt).set({ detail: null, request: null, body: null }).where(answers);
  const reports = and(isAny(note.sendId, sendIds), isIn(note.kind, ["reported", "copied", "copy_dropped"]));
  const ourWords = sql`split_part(${note.detail}, ':', 1)`;
  await tx.update(note).set({ detail: ourWords }).where(reports);
}

export async function eraseContent(tx: Queryable, sendIds: readonly string[]): Promise<void> {
  if (sendIds.length === 0) return;
  await releaseContent(tx, sendIds);
  // A short secret such as a login code could be found again from its hash.
  const payloadHash = sql`case when not ${send.sensitive} then ${send.payloadHash} end`;
  await tx
    .update(send)
    .set({ erased: true, inline: null, payload: null, encrypted: null, payloadHash })
    .where(isAny(send.id, sendIds));
  await eraseDetails(tx, sendIds);
  await tx.delete(storedMessage).where(eq(storedMessage.deliveryId, deliveryIdsOf(sendIds)));
}

export async function removeSends(tx: Queryable, sendIds: readonly string[]): Promise<void> {
  if (sendIds.length === 0) return;
  await releaseContent(tx, sendIds);
  const theirs = sql`${delivery.id} = any (array${lockDeliveries(tx, isAny(delivery.sendId, sendIds))})`;
  const removed = await tx.delete(delivery).where(theirs).returning(pick(delivery, "id"));
  // After the deliveries, so that these see what was written by a worker that held one of those rows a moment ago.
  const ids = removed.map(({ id }) => id);
  await tx.delete(storedAttempt).where(isAny(storedAttempt.deliveryId, ids));
  await tx.delete(storedMessage).where(isAny(storedMessage.deliveryId, ids));
  await tx.delete(receipt).where(isAny(receipt.deliveryId, ids));
  await tx.delete(send).where(isAny(send.id, sendIds));
  await tx.delete(note).where(isAny(note.sendId, sendIds));
}

const reviews = recordset("reviews", pick(send, "id", "reviewAt"));

export async function scheduleReviews(tx: Queryable, next: readonly { id: string; reviewAt: number }[]): Promise<void> {
  if (next.length === 0) return;
  const ids = next.map(({ id }) => id);
  const update = sql`update ${send} set ${assign(send, pick(reviews, "reviewAt"))} from ${reviews}
    where ${send.id} = ${reviews.id} and ${isAny(send.id, ids)}`;
  await tx.run(update, reviews.bind(next));
}

const item = alias(send, "item");

/**
 * Only its digest can say what became of an item, which a failure on another channel may keep for longer. Of these sends,
 * it returns the digests that have other items on record, and puts their review off to that of the last.
 */
export async function postponeDigestsWithItems(tx: Queryable, sendIds: readonly string[]): Promise<string[]> {
  if (sendIds.length === 0) return [];
  const last = sql`(select max(${item.reviewAt}) from ${send} ${item}
    where ${item.digestId} = ${send.id} and not ${isAny(item.id, sendIds)})`;
  const postponed = await tx
    .update(send)
    .set({ reviewAt: sql`greatest(${last}, ${NOW})` })
    .where(sql`${isAny(send.id, sendIds)} and case when ${send.eventId} is null then ${last} is not null end`)
    .returning(pick(send, "id"));
  return postponed.map(({ id }) => id);
}

/** Says whether there may be more. */
export async function removeSome(db: Queryable, table: PgTable, where: SQL, limit: number): Promise<boolean> {
  const some = sql`select ctid from ${table} where ${where} limit ${limit} for update skip locked`;
  return (await db.run(sql`delete from ${table} where ctid = any (array(${some})) returning 1`)).length === limit;
}

/** Has retention look at these sends now. One that is locked keeps the time that it has. */
export async function reviewSoon(tx: Queryable, where: SQL): Promise<void> {
  const free = tx.select({ id: send.id }).from(send).where(where).for("update", { skipLocked: true });
  await tx.update(send).set({ reviewAt: NOW }).where(sql`${send.id} = any (array${free})`);
}
