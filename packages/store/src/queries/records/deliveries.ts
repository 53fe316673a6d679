import { type Channel, DAY, type DeliveryRef, type State, shown } from "@postrider/core";
import { and, eq, not, type SQL, type SQLWrapper, sql } from "drizzle-orm";
import { alias } from "drizzle-orm/pg-core";
import type { Db, Queryable } from "../../connection/db.ts";
import { requireContent } from "../../encryption/values.ts";
import { attempt } from "../../schema/attempts.ts";
import { delivery, NOW, send, sensitiveNotification, USUAL_LIFETIME_MS } from "../../schema/index.ts";
import { exists, inStage, inState, isAmong, isAny, matching } from "../../sql/expressions.ts";
import { jsonObject, lookUp, omit, oneRow, pick, type RowOf, result, statement } from "../../sql/statement.ts";
import { ago, epochMs, iso, msSince } from "../../sql/time.ts";
import { addressSourcesOf, showAddress } from "../audience/address-hash-prefixes.ts";
import { keyPauseOn } from "../sending/pauses.ts";
import { contentOf, STORED_PAYLOAD } from "./content.ts";

export const itsSend = alias(send, "its_send");

/** To join to `delivery`. */
export const ITS_SEND = oneRow(send, itsSend, eq(itsSend.id, delivery.sendId));

/** For a row of `delivery`: how long its notification gives it, once it is due. */
export const LIFETIME_MS = sql`coalesce(${lookUp(send.lifetimeMs, eq(send.id, delivery.sendId))}, ${USUAL_LIFETIME_MS})`;

const IDENTITY = {
  ...pick(delivery, "tenant", "notification"),
  ...pick(itsSend, "idempotencyKey", "recipient"),
  channel: delivery.channel,
};

export const DELIVERY_REF = { deliveryId: delivery.id, ...IDENTITY, ...pick(delivery, "reason", "provider") };

export function listRefs(db: Queryable, ids: readonly string[]): Promise<DeliveryRef[]> {
  return db.run(statement`select ${result(DELIVERY_REF)} from ${delivery} cross join ${ITS_SEND}
    where ${isAny(delivery.id, ids)} order by ${delivery.id}`);
}

const VIEW = {
  id: delivery.id,
  ...IDENTITY,
  ...pick(delivery, "state", "reason", "detail", "attempts"),
  ...pick(delivery, "provider", "providerMessageId", "locale", "templateVersion"),
  nextAttemptAt: sql<string | null>`case when not ${inState("sending")} then ${iso(delivery.nextAttemptAt)} end`,
  deadlineAt: iso(delivery.deadlineAt),
  changedAt: iso(delivery.changedAt),
};

/** A delivery as the public view shows it. */
export type DeliveryView = Omit<RowOf<typeof VIEW>, "state"> & {
  state: State;
  /** Where it went, or will go, as an operator may see it. Null if it has none, or that is not known or is erased. */
  address: string | null;
};

/** What only Postrider's own code needs. */
const INTERNALS = {
  ...pick(delivery, "sendId", "endpoint", "heldFor"),
  pinned: pinnedProvider(delivery),
  keyPause: keyPauseOn(itsSend, delivery.channel),
};

export type FoundDelivery = RowOf<typeof INTERNALS> & { view: DeliveryView };

/** The provider that may already have a delivery, and that it must therefore stay with. */
export function pinnedProvider(row: Record<"doubtSince" | "provider", unknown>): SQL<string | null> {
  return sql`case when ${row.doubtSince} is not null then ${row.provider} end`;
}

/** `where` may end with an order and a limit. */
export async function listDeliveries(
  db: Queryable,
  where = sql`true order by ${delivery.id}`,
): Promise<FoundDelivery[]> {
  const rows = await db.run(statement`select ${result({ ...VIEW, ...INTERNALS, sources: addressSourcesOf(itsSend) })}
    from ${delivery} cross join ${ITS_SEND} where ${where}`);
  return rows.map(({ sendId, endpoint, heldFor, pinned, keyPause, sources, ...row }) => {
    const address = showAddress(db.keys, row.channel, sources);
    return { sendId, endpoint, heldFor, pinned, keyPause, view: { ...row, address, ...shown(row) } };
  });
}

export async function findDelivery(db: Queryable, id: string): Promise<FoundDelivery | undefined> {
  return (await listDeliveries(db, eq(delivery.id, id)))[0];
}

/** Whether a send or an inbox item is marked as sensitive, or its notification has become so since. */
export function isSensitive(row: Record<"sensitive" | "notification", SQLWrapper>): SQL<boolean> {
  const declared = exists(sql`${sensitiveNotification} where ${eq(sensitiveNotification.name, row.notification)}`);
  return sql`(${row.sensitive} or ${declared})`;
}

/** Null once erased, and always for a sensitive notification. */
export async function findVisiblePayload(db: Queryable, sendId: string): Promise<unknown> {
  const [found] = await db.run(statement`select ${result(STORED_PAYLOAD)} from ${send} cross join ${contentOf()}
    where ${and(eq(send.id, sendId), not(isSensitive(send)), not(send.erased))}`);
  return found ? requireContent(db.keys, found).payload : null;
}

/** In the order of their ids, so that two writers cannot deadlock. It can be awaited, or used as a subquery. */
export function lockDeliveries(tx: Queryable, where: SQL | undefined) {
  return tx.select({ id: delivery.id }).from(delivery).where(where).orderBy(delivery.id).for("update");
}

/**
 * Whether a row of `delivery` has had such a call. The view `attempt` is never joined: Postgres cannot probe its second
 * half for each row, and would read all of `delivery`. The offset keeps this from being turned into a join.
 */
export function hasAttempt(outcome?: AttemptView["outcome"]): SQL<boolean> {
  return exists(sql`${attempt} where ${matching(attempt, { deliveryId: delivery.id, outcome })} offset 0`);
}

export type AttemptView = Omit<typeof attempt.$inferSelect, "startedAt"> & { at: string };

export async function listAttempts(db: Queryable, deliveryIds: readonly string[]): Promise<AttemptView[]> {
  return db
    .select({ ...omit(attempt, "startedAt"), at: attempt.startedAt })
    .from(attempt)
    .where(isAny(attempt.deliveryId, deliveryIds))
    .orderBy(attempt.deliveryId, attempt.claim, attempt.part);
}

export const LEASE_RAN_OUT = sql`${inStage("in_flight")} and ${inState("sending")} and ${delivery.leaseUntil} < ${NOW}`;

const LAPSED_CLAIM = {
  ref: jsonObject(DELIVERY_REF),
  ...pick(delivery, "claim", "endings"),
  /** Spent before the claim that lapsed. */
  attempts: sql<number>`${delivery.attempts} - 1`,
  claimedAt: epochMs(delivery.changedAt),
  msToDeadline: sql<number>`-${msSince(delivery.deadlineAt)}`,
  doubtAgeMs: msSince(sql`coalesce(${delivery.doubtSince}, ${delivery.changedAt})`),
};

export type LapsedClaim = RowOf<typeof LAPSED_CLAIM>;

export function lockLapsedClaims(tx: Queryable, limit: number): Promise<LapsedClaim[]> {
  return tx.run(statement`select ${result(LAPSED_CLAIM)} from ${delivery} cross join ${ITS_SEND}
    where ${LEASE_RAN_OUT} limit ${limit} for update of delivery skip locked`);
}

/** Uncertain deliveries to ask a provider about. Each is asked less and less often, for three days. */
export async function takeDueLookups(
  db: Db,
  channel: Channel,
  provider: string,
  limit: number,
): Promise<Record<"id" | "tenant", string>[]> {
  const due = sql`select ${delivery.id} from ${delivery}
    where ${inStage("uncertain")} and ${matching(delivery, { channel, provider })}
      and coalesce(${delivery.lookupAt}, ${delivery.changedAt}) <= ${NOW} and ${delivery.changedAt} > ${ago(3 * DAY)}
    limit ${limit} for update skip locked`;
  const lookupAt = sql`${NOW} + greatest(interval '2 seconds', (${NOW} - ${delivery.changedAt}) / 2)`;
  return db.byIndex
    .update(delivery)
    .set({ lookupAt })
    .where(isAmong(due))
    .returning(pick(delivery, "id", "tenant"));
}
