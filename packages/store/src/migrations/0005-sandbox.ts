const WAITING = "scheduled,delayed,quiet_hours,retrying,throttled,misconfigured,circuit_open,paused,awaiting_deploy";
const SKIPPED =
  "duplicate,opted_out,suppressed,capped,no_address,no_subscribers,no_endpoints,superseded,read,condition,cancelled,discarded,sandboxed";
const DEAD =
  "invalid_payload,invalid_event,unknown_notification,unknown_version,unroutable,no_provider,invalid_recipient,render_failed,rejected,attempts_exhausted,expired";
const UNCERTAIN = "unknown_outcome,lease_expired";
const ACCEPTED = "marked_sent,found_by_lookup,reported";

export const sandbox = `
alter type postrider.reason add value 'sandboxed' after 'discarded';

-- Reasons are compared as text, since the transaction that adds a label cannot use it.
alter table postrider.delivery drop constraint reason_fits_state,
  add constraint reason_fits_state check (reason is null or case state
    when 'waiting' then reason::text = any ('{${WAITING}}')
    when 'ready' then reason::text = any ('{${WAITING}}')
    when 'accepted' then reason::text = any ('{${ACCEPTED}}')
    when 'delivered' then reason::text = any ('{${ACCEPTED}}')
    when 'uncertain' then reason::text = any ('{${SKIPPED},${DEAD},${UNCERTAIN}}')
    when 'dead' then reason::text = any ('{${DEAD}}')
    when 'skipped' then reason::text = any ('{${SKIPPED}}')
    else false end);

alter table postrider.installation add column sandboxed boolean not null default false, add column token_secret text;`;
