import { PENDING } from "@postrider/core";
import { sql } from "drizzle-orm";
import { alias } from "drizzle-orm/pg-core";
import type { Queryable } from "../connection/db.ts";
import { reviewSoon } from "../queries/retention.ts";
import { delivery, send } from "../schema/index.ts";
import { inState, isAny, isIn } from "../sql/expressions.ts";
import { type Ended, endAll } from "./end.ts";
import { type Transition, UNLESS_TAKEN } from "./transition.ts";

const NOT_GONE = [...PENDING, "queued", "standby"] as const;

export const CANCEL: Transition = { name: "cancel", from: [...NOT_GONE, "digested"], to: ["skipped", ...UNLESS_TAKEN] };

const digest = alias(delivery, "digest");

/** The lock keeps the digest from being claimed while an item is taken out of it. */
const DIGEST_HAS_NOT_LEFT = sql`(
  select bool_and(${isIn(digest.state, [...NOT_GONE, "skipped", "dead"])} and ${digest.doubtSince} is null and not ${digest.resent})
  from (
    select * from ${delivery} ${digest}
    where ${digest.sendId} = (select ${send.digestId} from ${send} where ${send.id} = ${delivery.sendId})
    for share
  ) ${digest})`;

/** Stops what waits, and takes items out of digests that have not left. */
export async function cancelIfWaiting(tx: Queryable, sendIds: readonly string[]): Promise<Ended[]> {
  const where = sql`
    ${isAny(delivery.sendId, sendIds)} and (${inState(...NOT_GONE)} or (${inState("digested")} and ${DIGEST_HAS_NOT_LEFT}))
    order by ${delivery.id} for update of delivery`;
  const ended = await endAll(tx, where, "skipped", "cancelled");
  // Retention would otherwise first look at a scheduled send after its due time.
  const stopped = ended.map(({ sendId }) => sendId);
  await reviewSoon(tx, isAny(send.id, stopped));
  return ended;
}
