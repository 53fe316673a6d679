import { type Channel, PROMPT_REPEAT_MS } from "@postrider/core";
import { eq, type SQL, type SQLWrapper, sql } from "drizzle-orm";
import { alias } from "drizzle-orm/pg-core";
import type { Db, Queryable } from "../../connection/db.ts";
import { decryptContent, type MaybeUnreadable, storedMessagePlace } from "../../encryption/values.ts";
import { NOW } from "../../schema/columns.ts";
import { delivery, type StoredMessage, send, storedMessage } from "../../schema/index.ts";
import { isAny, matching } from "../../sql/expressions.ts";
import { recordset } from "../../sql/recordset.ts";
import {
  assign,
  input,
  insertInto,
  lookUp,
  oneRow,
  overwrite,
  pick,
  type RowOf,
  result,
  statement,
} from "../../sql/statement.ts";
import { ahead } from "../../sql/time.ts";
import { contentOf, STORED_PAYLOAD } from "../records/content.ts";
import { isBarred, isCancelled, onChannel } from "../stopping/cancellations.ts";
import { replacedFor } from "../stopping/replacements.ts";
import type { Covered } from "../stopping/stops.ts";

const given = recordset("given", { ...pick(delivery, "id", "claim"), ...pick(storedMessage, "frozen", "batchKey") });
const locked = alias(delivery, "locked");

export type MessageToStore = { id: string; claim: number; frozen: StoredMessage };

const STORE_REQUESTS = statement`
  ${insertInto(storedMessage, { deliveryId: given.id, ...pick(given, "frozen", "batchKey"), repeatUntil: ahead(input("repeatMs", "float8")) })}
  from (select * from ${given} order by id) given cross join ${oneRow(delivery, locked, eq(locked.id, given.id), "for share")}
  where ${locked.state} = 'sending' and ${locked.claim} = ${given.claim}
  on conflict (delivery_id) do update set ${assign(storedMessage, overwrite(pick(storedMessage, "frozen", "batchKey", "repeatUntil")))}
  returning ${result({ id: storedMessage.deliveryId })}`;

/** Returns the ids it stored. A missing id has lost its claim, and must not be sent. */
export function storeMessagesIfStillSending(db: Db, messages: readonly MessageToStore[]): Promise<{ id: string }[]> {
  const { keys } = db;
  const stored = messages.map(({ id, claim, frozen }) => ({
    id,
    claim,
    frozen: keys.isOn ? keys.encrypt(frozen, storedMessagePlace(id)) : frozen,
    batchKey: frozen.batch?.key,
  }));
  return db.byIndex.run(STORE_REQUESTS, { ...given.bind(stored), repeatMs: PROMPT_REPEAT_MS });
}

/** For a row of `delivery`: the provider may have its request, and a repeat would still be that same call. */
export const AWAITS_PROMPT_REPEAT = sql<boolean>`(${delivery.doubtSince} is not null and coalesce(
  ${lookUp(storedMessage.repeatUntil, eq(storedMessage.deliveryId, delivery.id))} > ${NOW}, false))`;

/** Frees messages in doubt to be repeated alone, each under its own key. */
export async function leaveBatch(db: Queryable, ids: readonly string[]): Promise<void> {
  await db.update(storedMessage).set({ batchKey: null, repeatUntil: null }).where(isAny(storedMessage.deliveryId, ids));
}

/** For messages that will never be sent again. */
export async function dropStoredMessages(tx: Queryable, ids: readonly string[]): Promise<void> {
  await tx.delete(storedMessage).where(isAny(storedMessage.deliveryId, ids));
}

const item = alias(send, "its_item");
const itemDelivery = alias(delivery, "item_delivery");

/** Whether this send is an item that the digest still has to carry on that channel. */
function isItemOf(row: typeof send | typeof item, digestId: SQLWrapper, channel: SQLWrapper, isOff = isCancelled): SQL {
  const isDigested = sql`(select ${itemDelivery.state} = 'digested' from ${delivery} ${itemDelivery}
    where ${matching(itemDelivery, { sendId: row.id, channel })})`;
  return sql`${row.digestId} = ${digestId} and ${isDigested} and not ${isOff(onChannel(row, channel))}
    and ${replacedFor(row)} is null`;
}

/** For a `delivery` and its send: a cancel covers it, or it is a digest whose items are all cancelled or replaced. */
export function isCalledOff(its: Covered, isOff = isCancelled): SQL<boolean> {
  const itemLeft = sql`select true from ${send} ${item} where ${isItemOf(item, delivery.sendId, delivery.channel, isOff)} limit 1`;
  return sql`(${isOff(onChannel(its, delivery.channel))} or (${its.eventId} is null and (${itemLeft}) is null))`;
}

/** For a `delivery` and its `send`: a replay would be cancelled. */
export const IS_CALLED_OFF = isCalledOff(send, isBarred);

const LIST_ITEMS = statement`select ${result(STORED_PAYLOAD)} from ${send} cross join ${contentOf()}
  where ${isItemOf(send, input("digestId", "uuid"), input("channel", "text"))}
  order by ${send.dueAt}, ${send.id}`;

export async function listDigestItems(
  db: Db,
  digestId: string,
  channel: Channel,
): Promise<(RowOf<typeof STORED_PAYLOAD> & MaybeUnreadable)[]> {
  return (await db.byIndex.run(LIST_ITEMS, { digestId, channel })).map((item) => decryptContent(db.keys, item));
}
