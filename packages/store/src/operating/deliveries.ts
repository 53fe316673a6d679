import type { Reason, State } from "@postrider/core";
import { type SQL, sql } from "drizzle-orm";
import { type Queryable, queryOne } from "../db.ts";
import { all, array, is, iso, WITH_SEND } from "../fragments.ts";

export interface DeliveryView {
  id: string;
  tenant: string;
  notification: string;
  idempotencyKey: string;
  recipient: string;
  channel: string;
  state: State;
  reason: Reason | null;
  detail: string | null;
  attempts: number;
  provider: string | null;
  providerMessageId: string | null;
  locale: string | null;
  templateVersion: string | null;
  nextAttemptAt: string | null;
  deadlineAt: string;
  changedAt: string;
}

/** A `DeliveryView`, given delivery `d` and its send `s`. */
export const DELIVERY_VIEW = sql`d.id, d.tenant, d.notification, s.idempotency_key as "idempotencyKey", s.recipient, d.channel,
  d.state::text, d.reason, d.detail, d.attempts, d.provider, d.provider_message_id as "providerMessageId", d.locale,
  d.template_version as "templateVersion", ${iso("d.next_attempt_at")} as "nextAttemptAt",
  ${iso("d.deadline_at")} as "deadlineAt", ${iso("d.changed_at")} as "changedAt"`;

export type FailedState = "dead" | "uncertain";

export interface Filters {
  ids?: string[] | undefined;
  channel?: string | undefined;
  provider?: string | undefined;
  notification?: string | undefined;
  tenant?: string | undefined;
  reason?: string | undefined;
  /** On when the delivery failed. `since` is inclusive and `until` exclusive. */
  since?: string | undefined;
  until?: string | undefined;
}

export function matching(state: FailedState, filters: Filters): SQL {
  return all(
    sql.raw(`d.state = '${state}'`),
    filters.ids && sql`d.id = any (${array(filters.ids, "uuid")})`,
    ...(["channel", "provider", "notification", "tenant", "reason"] as const).map((name) =>
      is(`d.${name}`, filters[name]),
    ),
    filters.since && sql`d.changed_at >= ${filters.since}::text::timestamptz`,
    filters.until && sql`d.changed_at < ${filters.until}::text::timestamptz`,
  );
}

/** Newest first. `before` is the id at which the last page ended. */
export function listFailed(
  db: Queryable,
  state: FailedState,
  filters: Filters,
  before: string | undefined,
  limit: number,
): Promise<DeliveryView[]> {
  return db.query(sql`
    select ${DELIVERY_VIEW} from (select * from postrider.delivery d
      where ${all(matching(state, filters), before && sql`d.id < ${before}`)} order by d.id desc limit ${limit}) d ${WITH_SEND}
    order by d.id desc`);
}

export interface Cause {
  channel: string;
  provider: string | null;
  notification: string;
  reason: Reason;
  count: number;
  /** From one of them. */
  detail: string | null;
  firstAt: string;
  lastAt: string;
}

export function listCauses(db: Queryable, state: FailedState, filters: Filters): Promise<Cause[]> {
  return db.query(sql`
    select channel, provider, notification, reason, count(*)::integer, max(detail collate "C") as detail,
      ${iso("min(changed_at)")} as first_at, ${iso("max(changed_at)")} as last_at
    from postrider.delivery d where ${matching(state, filters)} group by 1, 2, 3, 4 order by count desc limit 500`);
}

export interface Census {
  /** The database's time, so that an action can leave out whatever fails after this count. */
  asOf: string;
  matched: number;
  expired: number;
  erased: number;
}

export function countFailed(db: Queryable, state: FailedState, filters: Filters): Promise<Census> {
  return queryOne(
    db,
    sql`select to_json(postrider.now()) #>> '{}' as as_of, count(*)::integer as matched, (count(*) filter (where s.erased))::integer as erased,
      (count(*) filter (where d.reason = 'expired' and not s.erased))::integer as expired
    from postrider.delivery d join postrider.send s on s.id = d.send_id where ${matching(state, filters)}`,
  );
}

export async function findDelivery(
  db: Queryable,
  id: string,
): Promise<(DeliveryView & { sendId: string }) | undefined> {
  const [found] = await db.query<DeliveryView & { sendId: string }>(sql`
    select ${DELIVERY_VIEW}, d.send_id from postrider.delivery d ${WITH_SEND} where d.id = ${id}`);
  return found;
}

/** Null once erased, and always for a sensitive notification. */
export async function findVisiblePayload(db: Queryable, sendId: string): Promise<unknown> {
  const [found] = await db.query<{ json: string }>(sql`
    select e.payload::text as json from postrider.send s join postrider.event e on e.id = s.event_id
    where s.id = ${sendId} and not s.sensitive and not s.erased`);
  return found ? JSON.parse(found.json) : null;
}
