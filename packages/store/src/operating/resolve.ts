import { type DeliveryRef, NO_RECIPIENT, PLANNING_FAILURES } from "@postrider/core";
import { type SQL, sql } from "drizzle-orm";
import type { Queryable } from "../db.ts";
import { all, array, DELIVERY_REF, WITH_SEND } from "../fragments.ts";
import { type FailedState, type Filters, matching } from "./deliveries.ts";

export type Resolution = "replayed" | "resent" | "discarded" | "marked_sent";

const NEEDS_PLANNING = sql`d.reason = any (${array(PLANNING_FAILURES, "text")})`;

// A send that never got past planning waits, with no due time, for the planner to revive it.
const SEND_AGAIN = sql`state = 'pending', attempts = 0, devices = null,
  reason = case when ${NEEDS_PLANNING} then 'replanning' end, ready = not ${NEEDS_PLANNING},
  next_attempt_at = case when not ${NEEDS_PLANNING} then postrider.now() end,
  deadline_at = postrider.now() + greatest(d.lifetime_ms, case when ${NEEDS_PLANNING} then 86400000 end) * interval '1 millisecond'`;

const CHANGES: Record<Resolution, SQL> = {
  replayed: SEND_AGAIN,
  resent: SEND_AGAIN,
  discarded: sql`state = 'skipped', reason = 'discarded', frozen = null`,
  marked_sent: sql`state = 'accepted', reason = 'marked_sent', frozen = null`,
};

export interface Resolving {
  state: FailedState;
  resolution: Resolution;
  filters: Filters;
  /** Whatever failed after this time is left alone, so two replays at once give one attempt. */
  asOf: string;
  after: string | undefined;
  includeExpired: boolean;
  actor: string;
  limit: number;
}

function planAgain(tx: Queryable, sendIds: readonly string[]): Promise<unknown> {
  // Straight into the outbox: the event is to be judged as it was, even if `publish` would now refuse it.
  return tx.query(sql`
    insert into postrider.outbox (id, version, weight, notification, tenant, envelope)
    select gen_random_uuid(), coalesce(e.version, 0), case when whole_topic then 25 else 1 + pg_column_size(e.payload) / 2048 end, s.notification, s.tenant,
      coalesce(e.options, '{}') || jsonb_build_object('notification', s.notification, 'tenant', s.tenant,
        'idempotencyKey', s.idempotency_key, 'payload', e.payload, 'version', e.version)
      || case when whole_topic then '{}' else
        jsonb_build_object('topic', null, 'to', coalesce(s.inline, '{}') || jsonb_build_object('id', s.recipient)) end
    from postrider.send s join postrider.event e on e.id = s.event_id, lateral (select s.recipient = ${NO_RECIPIENT} as whole_topic) kind
    where s.id = any (${array(sendIds, "uuid")}) order by s.id`);
}

/** Resolves the next batch of a selection, in id order, and notes on each who did it. */
export async function resolveIfStillFailed(tx: Queryable, request: Resolving): Promise<DeliveryRef[]> {
  const { state, resolution, after, actor } = request;
  const sendsAgain = CHANGES[resolution] === SEND_AGAIN;
  const wanted = all(
    matching(state, request.filters),
    sql`d.changed_at <= ${request.asOf}::text::timestamptz`,
    after && sql`d.id > ${after}`,
    sendsAgain && sql`not (select erased from postrider.send where id = d.send_id)`,
    !request.includeExpired && sql`d.reason <> 'expired'`,
  );
  const resolved = await tx.query<DeliveryRef & { sendId: string }>(sql`
    with resolved as (
      update postrider.delivery d set ${CHANGES[resolution]}, doubt_since = null, lapsed = false, changed_at = postrider.now()
      where id = any (array(select id from postrider.delivery d where ${wanted} order by id limit ${request.limit} for update))
      returning d.*
    ), noted as (
      insert into postrider.note (send_id, delivery_id, kind, actor) select send_id, id, ${resolution}, ${actor} from resolved
    ) select ${DELIVERY_REF}, d.send_id from resolved d ${WITH_SEND} order by d.id`);
  const unplanned = resolved.filter((row) => row.reason === "replanning").map((row) => row.sendId);
  if (unplanned.length > 0) await planAgain(tx, unplanned);
  return resolved.map(({ sendId: _sendId, ...ref }) => ref);
}
