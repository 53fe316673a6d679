import { type DeliveryState, PENDING } from "@postrider/core";
import { eq, type SQL, sql } from "drizzle-orm";
import { alias } from "drizzle-orm/pg-core";
import type { Queryable } from "../connection/db.ts";
import { itsSend } from "../queries/records/deliveries.ts";
import { reviewSoon } from "../queries/retention/retention.ts";
import { AWAITS_PROMPT_REPEAT, isCalledOff } from "../queries/sending/messages.ts";
import { listReplacedSends, type Replacing } from "../queries/stopping/replacements.ts";
import type { Stopping } from "../queries/stopping/stops.ts";
import { delivery, send, sendWindow } from "../schema/index.ts";
import { inState, isAny, isIn, matching } from "../sql/expressions.ts";
import { type Ended, endAll } from "./end.ts";
import { type Transition, UNLESS_TAKEN } from "./transition.ts";

const NOT_GONE = [...PENDING, "queued", "standby"] as const;

export const CANCEL: Transition = { name: "cancel", from: [...NOT_GONE, "digested"], to: ["skipped", ...UNLESS_TAKEN] };

const digest = alias(delivery, "digest");

/** On the item's own channel. The lock keeps the digest from being claimed while an item is taken out of it. */
const digestIsIn = (states: readonly DeliveryState[]): SQL => sql`(
  select ${isIn(digest.state, states)} and ${digest.doubtSince} is null and not ${digest.resent}
  from ${delivery} ${digest}
  where ${digest.sendId} = ${itsSend.digestId} and ${digest.channel} = ${delivery.channel}
  for share)`;

const IN_A_CAP = sql`${sendWindow.scope} >= 'cap:' and ${sendWindow.scope} < 'cap;'`;

type Reason = "cancelled" | "replaced";

/** A message that was stopped before it reached anyone must not keep its correction out. */
async function closeWindows(tx: Queryable, sendIds: readonly string[], reason: Reason): Promise<void> {
  // What replaces a send is often the same news, so it is no duplicate either. It must go even beside an attempt that
  // is under way, since that attempt may fail and will then not be retried.
  const [which, reachedNobody] =
    reason === "replaced" ? [sql`true`, inState("skipped", "dead", "sending")] : [IN_A_CAP, inState("skipped", "dead")];
  const mayHaveGone = sql`select true from ${delivery} where ${eq(delivery.sendId, send.id)} and not ${reachedNobody} limit 1`;
  const places = sql`select place.ctid from ${send} cross join lateral (
      select ctid from ${sendWindow} where ${matching(sendWindow, { tenant: send.tenant, recipient: send.recipient, sendId: send.id })}
        and ${which} offset 0) place
    where ${isAny(send.id, sendIds)} and (${mayHaveGone}) is null`;
  await tx.run(sql`delete from ${sendWindow} where ctid = any (array(${places}))`);
}

/** Stops what waits, and takes items out of digests that have not left. A call that has begun is left to finish. */
async function stopWaiting(
  tx: Queryable,
  sendIds: readonly string[],
  reason: Reason,
  { isCovered = sql`true`, limits }: { isCovered?: SQL | undefined; limits?: Stopping["limits"] } = {},
): Promise<Ended[]> {
  // A stop leaves what it did not count: a failed digest's items, and a fallback behind a channel that goes on.
  const waits = NOT_GONE.filter((state) => state !== "standby" || !limits?.channels);
  const digestWaits = digestIsIn(limits ? waits : [...waits, "skipped", "dead"]);
  const where = sql`${isAny(delivery.sendId, sendIds)} and not ${AWAITS_PROMPT_REPEAT}
    and (${inState(...waits)} or (${inState("digested")} and ${digestWaits})) and ${isCovered}
    order by ${delivery.id} for update of delivery`;
  const ended = await endAll(tx, where, "skipped", reason);
  const stopped = ended.map(({ sendId }) => sendId);
  // Retention would otherwise first look at a scheduled send after its due time.
  if (stopped.length > 0) await reviewSoon(tx, isAny(send.id, stopped));
  return ended;
}

export async function cancelIfWaiting(tx: Queryable, sendIds: readonly string[], stopping: Stopping): Promise<Ended[]> {
  const { idempotencyKey, limits } = stopping;
  const isWholeKey = idempotencyKey && !limits;
  const isCovered = isWholeKey ? undefined : isCalledOff(itsSend);
  const ended = await stopWaiting(tx, sendIds, "cancelled", { isCovered, limits });
  // The cancel of a key also bars the replay of what has already failed.
  const calledOff = isWholeKey ? sendIds : ended.map(({ sendId }) => sendId);
  if (calledOff.length > 0) await closeWindows(tx, calledOff, "cancelled");
  return ended;
}

/** Ends what these events have replaced. It comes before they are planned, since it may free the keys that they use. */
export async function replaceIfWaiting(tx: Queryable, events: readonly Replacing[]): Promise<Ended[]> {
  const sendIds = events.length > 0 ? await listReplacedSends(tx, events) : [];
  if (sendIds.length === 0) return [];
  const ended = await stopWaiting(tx, sendIds, "replaced");
  await closeWindows(tx, sendIds, "replaced");
  return ended;
}
