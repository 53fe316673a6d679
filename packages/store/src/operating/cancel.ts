import type { DeliveryRef, SendRef, State } from "@postrider/core";
import { type SQL, sql } from "drizzle-orm";
import { type Queryable, queryOne } from "../db.ts";
import { array, DELIVERY_REF, ending, WITH_SEND } from "../fragments.ts";

export type EventKey = Omit<SendRef, "recipient">;

function sendsOf({ tenant, notification, idempotencyKey }: EventKey): SQL {
  return sql`s.idempotency_key = ${idempotencyKey} and s.tenant = ${tenant} and s.notification = ${notification}`;
}

/** Planning and claims both check this marker, so it stops whatever the rest of a cancel cannot reach. */
export async function markCancelled(db: Queryable, key: EventKey, actor: string): Promise<void> {
  await db.query(sql`
    insert into postrider.cancellation (idempotency_key, tenant, notification, actor)
    values (${key.idempotencyKey}, ${key.tenant}, ${key.notification}, ${actor}) on conflict do nothing`);
}

export async function listSendsAfter(
  db: Queryable,
  key: EventKey,
  after: string | undefined,
  limit: number,
): Promise<{ id: string; recipient: string }[]> {
  return db.query(sql`select id, recipient from postrider.send s
    where ${sendsOf(key)} ${after === undefined ? sql`` : sql`and recipient > ${after}`} order by recipient limit ${limit}`);
}

/** Stops what waits, and takes items out of digests that have not left. */
export function cancelIfWaiting(
  db: Queryable,
  sendIds: readonly string[],
): Promise<(DeliveryRef & { state: State; standby: boolean })[]> {
  return db.query(sql`
    with waiting as materialized (
      select id, reason is not distinct from 'standby' as standby from postrider.delivery d
      where send_id = any (${array(sendIds, "uuid")}) and (state::text in ('pending', 'queued') or reason = 'standby'
        or (reason = 'digested' and (
          select bool_and(state in ('pending', 'queued', 'skipped', 'dead') and doubt_since is null) from (
            select state, doubt_since from postrider.delivery where send_id = d.digest_id for share) digest)))
      order by id for update
    ), stopped as (
      update postrider.delivery d set ${ending("skipped", "cancelled")}, detail = null, fallback_at = null
      where d.id = any (array(select id from waiting)) returning d.*
    ), hastened as (
      -- Retention would otherwise first look at a scheduled send after its due time.
      update postrider.send set review_at = postrider.now() where id = any (array(
        select id from postrider.send where id = any (array(select send_id from stopped)) for update skip locked))
    ) select ${DELIVERY_REF}, d.state::text, waiting.standby from stopped d join waiting using (id) ${WITH_SEND}`);
}

export interface BeyondReach {
  /** Accepted, or in a digest that has left. */
  alreadySent: number;
  /** Being sent, or uncertain. A cancel stops their retries. */
  inDoubt: number;
}

export function countBeyondReach(db: Queryable, sendIds: readonly string[]): Promise<BeyondReach> {
  return queryOne(
    db,
    sql`select (count(*) filter (where state in ('accepted', 'delivered', 'bounced') or reason = 'digested'))::integer as already_sent,
      (count(*) filter (where state in ('sending', 'uncertain')))::integer as in_doubt
    from postrider.delivery where send_id = any (${array(sendIds, "uuid")})`,
  );
}

export async function countUnplanned(db: Queryable, key: EventKey): Promise<number> {
  const { count } = await queryOne<{ count: number }>(
    db,
    sql`select count(*)::integer from postrider.outbox
      where notification = ${key.notification} and tenant = ${key.tenant} and envelope ->> 'idempotencyKey' = ${key.idempotencyKey}`,
  );
  return count;
}
