import type { Outcome, Reason, SendRef } from "@postrider/core";
import { sql } from "drizzle-orm";
import type { Queryable } from "../db.ts";
import { all, array, is, iso, ofRecipient } from "../fragments.ts";
import type { NoteKind } from "../notes.ts";
import { recordset } from "../recordset.ts";
import { DELIVERY_VIEW, type DeliveryView } from "./deliveries.ts";

export type TracedDelivery = DeliveryView & { digestId: string | null; target: string; heldFor: Reason | null };

export interface SendView extends SendRef {
  id: string;
  /** The event whose payload it carries. Null for a digest. */
  eventId: string | null;
  payloadHash: string | null;
  publishedAt: string;
  /** The send that it duplicates, while that is kept. */
  original: Pick<SendRef, "notification" | "idempotencyKey"> | null;
  deliveries: TracedDelivery[];
}

export interface SendSearch extends Partial<Record<keyof SendRef, string | undefined>> {
  ids?: readonly string[] | undefined;
  recipients?: readonly string[] | undefined;
}

/** A recipient's sends come newest first, and a key's in the order of its index. `after` is the last of a page. */
export function listSends(db: Queryable, search: SendSearch, limit: number, after?: string): Promise<SendView[]> {
  const byKey = search.idempotencyKey !== undefined;
  const order = sql.raw(byKey ? "s.tenant, s.notification, s.recipient" : "s.id desc");
  const where = all(
    is("s.idempotency_key", search.idempotencyKey),
    is("s.tenant", search.tenant),
    is("s.notification", search.notification),
    byKey && is("s.recipient", search.recipient),
    !byKey && search.recipient !== undefined && ofRecipient(search.recipient),
    search.ids && sql`s.id = any (${array(search.ids, "uuid")})`,
    search.recipients && sql`s.recipient = any (${array(search.recipients, "text")})`,
    after &&
      (byKey
        ? sql`(${order}) > (select tenant, notification, recipient from postrider.send where id = ${after})`
        : sql`s.id < ${after}`),
  );
  return db.query(sql`
    select s.id, s.tenant, s.notification, s.idempotency_key, s.recipient, s.event_id, s.payload_hash, ${iso("s.published_at")} as published_at,
      (select json_build_object('notification', notification, 'idempotencyKey', idempotency_key)
        from postrider.send where id = s.duplicate_of) as original,
      (select coalesce(json_agg(row order by row.id), '[]') from (
        select ${DELIVERY_VIEW}, d.digest_id as "digestId", d.target, d.held_for as "heldFor" from postrider.delivery d where d.send_id = s.id) row) as deliveries
    from (select * from postrider.send s where ${where} order by ${order} limit ${limit}) s order by ${order}`);
}

export interface AttemptView {
  deliveryId: string;
  claim: number;
  part: number;
  at: string;
  provider: string;
  outcome: Outcome["kind"];
  code: string | null;
  detail: string | null;
  durationMs: number | null;
}

export function listAttempts(db: Queryable, deliveryIds: readonly string[]): Promise<AttemptView[]> {
  return db.query(sql`
    select delivery_id, claim, part::integer, ${iso("started_at")} as at, provider, outcome, code, detail, duration_ms
    from postrider.attempt where delivery_id = any (${array(deliveryIds, "uuid")}) order by delivery_id, claim, part`);
}

export interface NoteView {
  sendId: string;
  deliveryId: string | null;
  at: string;
  kind: NoteKind | "cancelled";
  actor: string | null;
  detail: string | null;
}

/** The latest notes of each send, and its key's cancellation. */
export function listNotes(db: Queryable, sendIds: readonly string[]): Promise<NoteView[]> {
  return db.query(sql`
    select s.id as send_id, n.delivery_id, ${iso("n.at")} as at, n.kind, n.actor, n.detail
    from postrider.send s cross join lateral (
      (select id, delivery_id, at, kind, actor, detail from postrider.note where send_id = s.id order by id desc limit 200)
      union all select null, null, at, 'cancelled', actor, null from postrider.cancellation c
        where (c.idempotency_key, c.tenant, c.notification) = (s.idempotency_key, s.tenant, s.notification)) n
    where s.id = any (${array(sendIds, "uuid")}) order by n.at, n.id`);
}

export interface UnplannedEvent {
  id: string;
  tenant: string;
  notification: string;
  publishedAt: string;
}

/** Reads the whole outbox, which has no index on keys so that publishing stays cheap. */
export function listUnplanned(db: Queryable, key: string, search: SendSearch): Promise<UnplannedEvent[]> {
  return db.query(sql`
    select id, tenant, notification, ${iso("published_at")} as published_at from postrider.outbox
    where ${all(sql`envelope ->> 'idempotencyKey' = ${key}`, is("tenant", search.tenant), is("notification", search.notification))} limit 100`);
}

export interface Cancellation {
  tenant: string;
  notification: string;
  at: string;
  actor: string;
}

/** The cancellations of a key that has no send to show them on. */
export function listIdleCancellations(db: Queryable, key: string, search: SendSearch): Promise<Cancellation[]> {
  return db.query(sql`
    select tenant, notification, ${iso("at")} as at, actor from postrider.cancellation c
    where ${all(is("idempotency_key", key), is("tenant", search.tenant), is("notification", search.notification))}
      and not exists (select from postrider.send s
        where (s.idempotency_key, s.tenant, s.notification) = (c.idempotency_key, c.tenant, c.notification))
    order by tenant, notification limit 100`);
}

const lanes = recordset<{ notification: string; tenant: string }>({
  notification: "text",
  tenant: "text",
});

/** Reads each lane from its newest end and stops at the last of these, so the backlog ahead of them costs nothing. */
export async function listStillUnplanned(
  db: Queryable,
  events: readonly Omit<UnplannedEvent, "publishedAt">[],
): Promise<string[]> {
  const ids = events.map((event) => event.id);
  const rows = await db.query<{ id: string }>(sql`
    select o.id from (select notification, tenant, count(*) from ${lanes(events)} each group by 1, 2) lane
    cross join lateral (select id from postrider.outbox
      where notification = lane.notification and tenant = lane.tenant and id = any (${array(ids, "uuid")})
      order by seq desc limit lane.count) o`);
  return rows.map((row) => row.id);
}
