import { sql } from "drizzle-orm";
import { type Queryable, queryOne } from "../db.ts";
import { jsonb, ofRecipient } from "../fragments.ts";
import { tenantLock } from "../planning/outbox.ts";
import { removeSends } from "../retention.ts";
import { ownerHash } from "./suppressions.ts";

const BATCH = 1000;

export interface Erased {
  hadProfile: boolean;
  sends: number;
  /** Deliveries that were still to go, and events not yet planned. */
  cancelled: number;
}

async function removeFromOutbox(tx: Queryable, tenant: string, id: string): Promise<number> {
  const named = await tx.query(sql`
    with named as materialized (
      select notification, seq, (select jsonb_agg(other) from jsonb_path_query(envelope, 'lax $.to[*]') other
        where coalesce(other -> 'id', other) <> ${jsonb(id)}) as others
      from postrider.outbox where tenant = ${tenant}
        and (envelope -> 'to' @> ${jsonb(id)} or envelope -> 'to' @> ${jsonb({ id })} or envelope -> 'to' @> ${jsonb([{ id }])})
    ), emptied as (
      delete from postrider.outbox o using named n where (o.notification, o.tenant, o.seq) = (n.notification, ${tenant}, n.seq) and n.others is null
    ), shortened as (
      update postrider.outbox o set envelope = jsonb_set(envelope, '{to}', n.others)
      from named n where (o.notification, o.tenant, o.seq) = (n.notification, ${tenant}, n.seq) and n.others is not null
    ) select 1 from named`);
  return named.length;
}

/** Run it in a transaction: planning for this tenant waits until that ends. */
export async function eraseRecipient(tx: Queryable, tenant: string, id: string): Promise<Erased> {
  await tx.query(sql`select pg_advisory_xact_lock(${tenantLock(sql`${tenant}::text`)})`);
  const theirs = sql`tenant = ${tenant} and ${ofRecipient(id)}`;
  const unplanned = await removeFromOutbox(tx, tenant, id);
  const { waiting, hadProfile } = await queryOne<{ waiting: number; hadProfile: boolean }>(
    tx,
    sql`with profile as (delete from postrider.recipient where tenant = ${tenant} and id = ${id} returning hashes),
      hidden as (
        update postrider.suppression set address = null, owner = null where hash = any (array(
          select distinct jsonb_path_query(hashes, '$.*[*]') #>> '{}'
          from (select hashes from profile union select inline_hashes from postrider.send where ${theirs}) known))
          or owner = ${ownerHash({ tenant, recipient: id })})
      select exists (select from profile) as had_profile, (select count(*)::integer from postrider.delivery
        where send_id in (select id from postrider.send where ${theirs}) and state::text in ('pending', 'queued')) as waiting`,
  );
  let sends = 0;
  for (;;) {
    const batch = await tx.query<{ id: string }>(
      sql`select id from postrider.send where ${theirs} order by id limit ${BATCH} for update`,
    );
    await removeSends(
      tx,
      batch.map((send) => send.id),
    );
    sends += batch.length;
    if (batch.length < BATCH) break;
  }
  await tx.query(sql`delete from postrider.subscription where ${theirs}`);
  for (const table of ["preference", "send_window", "inbox_item"]) {
    await tx.query(sql`delete from postrider.${sql.identifier(table)} where tenant = ${tenant} and recipient = ${id}`);
  }
  return { hadProfile, sends, cancelled: waiting + unplanned };
}
