/** No delivery that is simply sent enters any of these. */
export const tenantIndexes = `
create index delivery_failed_tenant on postrider.delivery (tenant, stage, id) where stage in ('dead', 'uncertain');
create index delivery_missed on postrider.delivery (endpoint, stage, send_id)
  where stage in ('dead', 'uncertain', 'unsent') and endpoint <> '';

alter table postrider.cancellation add column review_at timestamptz;
drop index postrider.cancellation_unusual;
create index cancellation_unusual on postrider.cancellation (recipient, tenant)
  where idempotency_key = '' or tenant = '' or notification = '' or recipient <> '';

create index scheduled_event_tenant on postrider.scheduled_event (tenant, notification);

create index audit_age on postrider.audit (at);
create index audit_naming on postrider.audit ((coalesce(selection ->> 'tenant', '') collate "C"))
  where selection ?| '{recipient,idempotencyKey}';`;
