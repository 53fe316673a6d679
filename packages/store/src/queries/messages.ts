import type { Channel } from "@postrider/core";
import { and, eq, not, sql } from "drizzle-orm";
import { alias } from "drizzle-orm/pg-core";
import type { Db, Queryable } from "../connection/db.ts";
import { decryptContent, frozenPlace, type MaybeUnreadable } from "../encryption/values.ts";
import { delivery, type Frozen, frozenMessage, send } from "../schema/index.ts";
import { inState, isAny, matching } from "../sql/expressions.ts";
import { recordset } from "../sql/recordset.ts";
import { assign, input, insertInto, oneRow, overwrite, pick, type RowOf, result, statement } from "../sql/statement.ts";
import { isCancelled } from "./cancellations.ts";
import { contentOf, STORED_PAYLOAD } from "./content.ts";

const given = recordset("given", { ...pick(delivery, "id", "claim"), ...pick(frozenMessage, "frozen", "batchKey") });
const locked = alias(delivery, "locked");

export type Freezing = { id: string; claim: number; frozen: Frozen };

const FREEZE = statement`
  ${insertInto(frozenMessage, { deliveryId: given.id, ...pick(given, "frozen", "batchKey") })}
  from (select * from ${given} order by id) given cross join ${oneRow(delivery, locked, eq(locked.id, given.id), "for share")}
  where ${locked.state} = 'sending' and ${locked.claim} = ${given.claim}
  on conflict (delivery_id) do update set ${assign(frozenMessage, overwrite(pick(frozenMessage, "frozen", "batchKey")))}
  returning ${result({ id: frozenMessage.deliveryId })}`;

/** Returns the ids it stored. A missing id has lost its claim, and must not be sent. */
export function freezeIfStillSending(db: Db, messages: readonly Freezing[]): Promise<{ id: string }[]> {
  const { keys } = db;
  const stored = messages.map(({ id, claim, frozen }) => ({
    id,
    claim,
    frozen: keys.isOn ? keys.encrypt(frozen, frozenPlace(id)) : frozen,
    batchKey: frozen.batch?.key,
  }));
  return db.byIndex.run(FREEZE, given.bind(stored));
}

/** For deliveries that will never be sent again. */
export async function dropFrozen(tx: Queryable, ids: readonly string[]): Promise<void> {
  await tx.delete(frozenMessage).where(isAny(frozenMessage.deliveryId, ids));
}

const itsDelivery = matching(delivery, { sendId: send.id, channel: input("channel", "text") });
const IS_DIGESTED = sql`(select ${inState("digested")} from ${delivery} where ${itsDelivery})`;

const LIST_ITEMS = statement`select ${result(STORED_PAYLOAD)} from ${send} cross join ${contentOf()}
  where ${and(eq(send.digestId, input("digestId", "uuid")), IS_DIGESTED, not(isCancelled(send)))}
  order by ${send.dueAt}, ${send.id}`;

export async function listDigestItems(
  db: Db,
  digestId: string,
  channel: Channel,
): Promise<(RowOf<typeof STORED_PAYLOAD> & MaybeUnreadable)[]> {
  return (await db.byIndex.run(LIST_ITEMS, { digestId, channel })).map((item) => decryptContent(db.keys, item));
}
