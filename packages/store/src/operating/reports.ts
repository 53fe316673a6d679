import type { Channel, DeliveryRef, Report, State } from "@postrider/core";
import { sql } from "drizzle-orm";
import type { Queryable } from "../db.ts";
import { DELIVERY_REF, WITH_SEND } from "../fragments.ts";

export type Reported = DeliveryRef & { sendId: string; state: State; sensitive: boolean; erased: boolean };

/** Undefined unless this installation has tried to send such a delivery. */
export async function lockAttemptedDelivery(
  tx: Queryable,
  channel: Channel,
  id: string,
): Promise<Reported | undefined> {
  const [found] = await tx.query<Reported>(sql`
    select ${DELIVERY_REF}, d.send_id, d.state, s.sensitive, s.erased
    from (select * from postrider.delivery where id = ${id} and channel = ${channel} and claim > 0 for update) d ${WITH_SEND}`);
  return found;
}

/** False if the provider has sent this report before. */
export async function noteReportOnce(
  tx: Queryable,
  delivery: Reported,
  provider: string,
  reportId: string,
  detail: string,
): Promise<boolean> {
  const added = await tx.query(sql`
    insert into postrider.note (send_id, delivery_id, kind, actor, detail, report_id)
    values (${delivery.sendId}, ${delivery.deliveryId}, 'reported', ${provider}, ${detail}, ${reportId})
    on conflict (send_id, report_id) do nothing returning 1`);
  return added.length > 0;
}

export interface Confirmation {
  state: NonNullable<Report["status"]>;
  reason: string | null;
  detail: string | null;
  provider: string;
  providerMessageId: string | null;
}

/** The provider has the message, so all doubt, retries and claims on it end. */
export async function confirmDelivery(
  tx: Queryable,
  id: string,
  { state, reason, detail, provider, providerMessageId }: Confirmation,
): Promise<void> {
  await tx.query(sql`
    update postrider.delivery set state = ${state}::text::postrider.state, reason = ${reason}, detail = ${detail}, provider = ${provider},
      provider_message_id = coalesce(provider_message_id, ${providerMessageId}), doubt_since = null, lapsed = false,
      lease_until = null, next_attempt_at = null, frozen = null, changed_at = postrider.now()
    where id = ${id}`);
}
