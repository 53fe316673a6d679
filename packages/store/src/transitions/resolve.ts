import { DAY, type DeliveryRef, type DeliveryState, PLANNING_FAILURES, type Reason } from "@postrider/core";
import { and, eq, gt, lte, ne, type SQL, sql } from "drizzle-orm";
import { alias, type PgUpdateSetSource } from "drizzle-orm/pg-core";
import type { Queryable } from "../connection/db.ts";
import { planAgain } from "../queries/planning/outbox.ts";
import { LIFETIME_MS, listRefs } from "../queries/records/deliveries.ts";
import { type FailedState, type Filters, failedLike } from "../queries/records/failures.ts";
import { addNotes } from "../queries/records/notes.ts";
import { dropStoredMessages, IS_CALLED_OFF } from "../queries/sending/messages.ts";
import { delivery, NOW, send } from "../schema/index.ts";
import { inState, isAmong, isAny, isIn } from "../sql/expressions.ts";
import { lookUp, pick } from "../sql/statement.ts";
import { ahead } from "../sql/time.ts";
import type { Transition } from "./transition.ts";

// The four things that an operator can do about a failure, by the note that each leaves in the timeline.

interface Resolution extends Transition {
  from: [FailedState];
  to: [DeliveryState, ...DeliveryState[]];
  sendsAgain: boolean;
  set: PgUpdateSetSource<typeof delivery>;
}

type Effect = Omit<Resolution, "name" | "from">;

const ofItsSend = eq(send.id, delivery.sendId);
const needsPlanning = isIn(delivery.reason, PLANNING_FAILURES);
const isOrdered = sql`${delivery.orderKey} is not null`;

/** One whose time has not come keeps its own deadline, which is later. */
const renewedFor = (ms: SQL): SQL => sql`greatest(${delivery.deadlineAt}, ${ahead(ms)})`;

/** A send that never got past planning waits, with no due time and for at least a day, for the planner to revive it. */
export const SEND_AGAIN: Effect = {
  to: ["ready", "waiting", "replanning"],
  sendsAgain: true,
  set: {
    state: sql`(case when ${needsPlanning} then 'replanning' when ${isOrdered} then 'waiting' else 'ready' end)::postrider.delivery_state`,
    reason: sql`(case when ${isOrdered} then 'in_order' end)::postrider.reason`,
    attempts: 0,
    endings: null,
    nextAttemptAt: sql`case when not (${needsPlanning} or ${isOrdered}) then ${NOW} end`,
    deadlineAt: renewedFor(sql`greatest(${LIFETIME_MS}, case when ${needsPlanning} then ${DAY}::float8 end)`),
  },
};

const endAs = (state: DeliveryState, reason: Reason): Effect => ({
  to: [state],
  sendsAgain: false,
  set: { state, reason },
});

export const RESOLUTIONS = {
  replayed: { name: "replay", from: ["dead"], ...SEND_AGAIN, to: [...SEND_AGAIN.to, "standby"] },
  resent: { name: "resend", from: ["uncertain"], ...SEND_AGAIN, set: { ...SEND_AGAIN.set, resent: true } },
  discarded: { name: "discard", from: ["dead"], ...endAs("skipped", "discarded") },
  marked_sent: { name: "mark sent", from: ["uncertain"], ...endAs("accepted", "marked_sent") },
} satisfies Record<string, Resolution>;

export interface Resolving {
  resolution: keyof typeof RESOLUTIONS;
  filters: Filters;
  /** Whatever failed after this time is left alone, so two replays at once give one attempt. */
  asOf: string;
  /** The id at which the last batch ended. */
  after: string | undefined;
  includeExpired: boolean;
  actor: string;
  limit: number;
}

const sibling = alias(delivery, "sibling");

const hasSibling = (where: SQL): SQL => sql`(select true from ${delivery} ${sibling}
  where ${eq(sibling.sendId, delivery.sendId)} and ${sibling.id} <> ${delivery.id} and (${where}) is true limit 1) is not null`;

/**
 * A `route: "first"` send takes up its route again. Of the channels in `inTurn` the first goes, and the others stand by.
 * One that goes leads to those that stand by behind it, unless another channel already does.
 */
function inRouteOrder(inTurn: readonly string[]): Resolution["set"] {
  const isRouted = sql`${delivery.routeRank} is not null and not ${needsPlanning}`;
  const isInTurn = isAny(sibling.id, inTurn);
  const standsBy = sql`${isRouted} and ${hasSibling(sql`${sibling.routeRank} < ${delivery.routeRank} and ${isInTurn}`)}`;
  const follows = sql`${sibling.routeRank} > ${delivery.routeRank} and (${isInTurn} or ${sibling.state} = 'standby')`;
  const leads = sql`${isRouted} and ${hasSibling(follows)} and not ${hasSibling(sql`${sibling.fallbackAt} is not null and not ${isInTurn}`)}`;
  const givesWayAt = sql`coalesce(${ahead(lookUp(send.fallbackAfterMs, ofItsSend))}, 'infinity')`;
  return {
    state: sql`case when ${standsBy} then 'standby' else ${SEND_AGAIN.set.state} end`,
    reason: sql`case when ${standsBy} then null else ${SEND_AGAIN.set.reason} end`,
    nextAttemptAt: sql`case when ${standsBy} then null else ${SEND_AGAIN.set.nextAttemptAt} end`,
    fallbackAt: sql`case when ${standsBy} then null when ${leads} then ${givesWayAt} else ${delivery.fallbackAt} end`,
  };
}

/** The channels that stand by share the new deadline. One that is locked is being woken or cancelled. */
async function renewStandbys(tx: Queryable, sendIds: readonly string[]): Promise<void> {
  if (sendIds.length === 0) return;
  const standbys = sql`select ${delivery.id} from ${delivery}
    where ${isAny(delivery.sendId, sendIds)} and ${inState("standby")} for update skip locked`;
  await tx
    .update(delivery)
    .set({ deadlineAt: renewedFor(LIFETIME_MS) })
    .where(isAmong(standbys));
}

/**
 * Why a delivery is known not to have gone out, which is recorded nowhere else if it had no attempt. It is for
 * `returning`, where a subquery still sees the row as it was.
 */
export const FORMER_REASON = sql<string | null>`(select former.reason from ${delivery} former
  where former.id = ${delivery}.id and former.state in ('dead', 'skipped'))`;

/** Locks the next batch. A full one leaves out its last send, whose other deliveries may be just beyond it. */
async function lockBatch(tx: Queryable, where: SQL | undefined, limit: number): Promise<string[]> {
  const rows = await tx
    .select(pick(delivery, "id", "sendId"))
    .from(delivery)
    .where(where)
    .orderBy(delivery.id)
    .limit(limit)
    .for("update");
  const end = rows.findLastIndex(({ sendId }) => sendId !== rows[limit - 1]?.sendId) + 1;
  return rows.slice(0, end || limit).map(({ id }) => id);
}

/** Resolves the next batch of a selection, in the order of ids, and notes on each who did it. */
export async function resolveIfStillFailed(tx: Queryable, request: Resolving): Promise<DeliveryRef[]> {
  const { resolution, after, actor } = request;
  const { from, sendsAgain, set }: Resolution = RESOLUTIONS[resolution];
  const wanted = and(
    failedLike({ ...request.filters, state: from[0] }),
    lte(delivery.changedAt, request.asOf),
    after ? gt(delivery.id, after) : undefined,
    sendsAgain ? sql`(select not ${send.erased} and not ${IS_CALLED_OFF} from ${send} where ${ofItsSend})` : undefined,
    request.includeExpired ? undefined : ne(delivery.reason, "expired"),
  );
  const batch = await lockBatch(tx, wanted, request.limit);
  const resolved = await tx
    .update(delivery)
    .set({
      ...set,
      // One that is in doubt cannot stand by, which would say that it has not gone.
      ...(sendsAgain && inRouteOrder(resolution === "replayed" ? batch : [])),
      doubtSince: null,
      lapsed: false,
      changedAt: NOW,
    })
    .where(isAny(delivery.id, batch))
    .returning({
      ...pick(delivery, "id", "sendId", "state"),
      leads: sql<boolean>`${delivery.fallbackAt} is not null`,
      detail: FORMER_REASON,
    });
  await renewStandbys(tx, sendsAgain ? resolved.flatMap((it) => (it.leads ? it.sendId : [])) : []);
  const notes = resolved.map(({ id, sendId, detail }) => ({ sendId, deliveryId: id, kind: resolution, actor, detail }));
  await addNotes(tx, notes);
  const unplanned = resolved.filter(({ state }) => state === "replanning").map(({ sendId }) => sendId);
  await planAgain(tx, unplanned);
  const ids = resolved.map(({ id }) => id);
  if (!sendsAgain) await dropStoredMessages(tx, ids);
  return listRefs(tx, ids);
}
