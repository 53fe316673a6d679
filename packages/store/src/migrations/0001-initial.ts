// Ids are `collate "C"`: they are only compared for equality or walked in turn, and bytes compare fastest.
// There are no foreign keys, because each would cost a lookup and a row lock on the hot path; retention and
// erasure remove a send with everything that refers to it.

const foundation = `
-- The clock behind every lease and due time. The testing kit replaces it to move time.
create function postrider.now() returns timestamptz language sql stable as 'select statement_timestamp()';

create table postrider.installation (
  singleton boolean primary key default true check (singleton),
  id text not null,
  environment text not null,
  backend text not null check (backend in ('postgres', 'redis')),
  -- Signs unsubscribe tokens.
  secret text not null
);`;

// Tables whose rows come and go are vacuumed by count, since a share of a large table would be far too late.
const CHURN = `autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 20000,
  autovacuum_vacuum_cost_delay = 1, autovacuum_vacuum_cost_limit = 2000`;

const pipeline = `
create table postrider.outbox (
  seq bigint generated always as identity,
  published_at timestamptz not null default postrider.now(),
  id uuid not null,
  -- 0 when the publisher named none.
  version integer not null,
  -- Roughly how many sends' worth of work the row is. For a topic, the size of its next batch of subscribers.
  weight integer not null,
  notification text collate "C" not null,
  tenant text collate "C" not null,
  -- The last subscriber that a topic's fan-out has reached.
  fanned_out_to text collate "C",
  envelope jsonb not null,
  primary key (notification, tenant, seq)
) with (${CHURN}, vacuum_truncate = false);

-- An event's content, shared by its sends. It goes when the last of its holders is erased.
create table postrider.event (
  id uuid primary key,
  holders integer not null,
  version integer,
  payload jsonb not null,
  -- The rest of the envelope, which a replay needs to plan it again.
  options jsonb
);

create table postrider.send (
  id uuid primary key,
  published_at timestamptz not null,
  due_at timestamptz not null,
  -- When retention next looks at it.
  review_at timestamptz not null,
  -- Null for a digest.
  event_id uuid,
  duplicate_of uuid,
  sensitive boolean not null,
  erased boolean not null default false,
  tenant text collate "C" not null,
  notification text collate "C" not null,
  idempotency_key text collate "C" not null,
  recipient text collate "C" not null,
  payload_hash text,
  inline jsonb,
  inline_hashes jsonb,
  constraint send_identity unique (idempotency_key, tenant, notification, recipient)
);
-- The other collation keeps this index from the lookup by identity, which would read all of a busy recipient's sends.
create index send_recipient on postrider.send (recipient collate "POSIX", id);
create index send_review on postrider.send (review_at);

create type postrider.state as enum
  ('pending', 'queued', 'sending', 'accepted', 'delivered', 'bounced', 'uncertain', 'dead', 'skipped');

create table postrider.delivery (
  id uuid primary key,
  send_id uuid not null,
  changed_at timestamptz not null default postrider.now(),
  deadline_at timestamptz not null,
  next_attempt_at timestamptz,
  claimed_at timestamptz,
  lease_until timestamptz,
  -- When the first call that may have been taken began.
  doubt_since timestamptz,
  -- Set while another channel waits behind this one: when to fall to it even without a failure.
  fallback_at timestamptz,
  fallback_after interval,
  lookup_at timestamptz,
  -- The send of the digest that took this item.
  digest_id uuid,
  state postrider.state not null,
  -- Neither admission nor claim ever resets: they fence stale jobs and stale workers. attempts is the retry budget.
  admission integer not null default 0,
  claim integer not null default 0,
  attempts integer not null default 0,
  -- Lets a worker recognise its own claim when the commit's acknowledgement was lost.
  claim_token integer,
  -- The notification's deadline, which a replay grants anew.
  lifetime_ms real not null,
  priority smallint not null,
  route_rank smallint,
  -- Pending and due. Keeping the rest out of the feeder's index makes scheduled work cost nothing.
  ready boolean not null default false,
  -- The sweep ended the current claim, whose own answer may still replace that guess.
  lapsed boolean not null default false,
  -- One of the recipient's devices has it.
  reached boolean not null default false,
  tenant text collate "C" not null,
  notification text collate "C" not null,
  channel text collate "C" not null,
  -- The hash of a webhook's or Slack's URL; empty on other channels.
  target text collate "C" not null,
  reason text,
  -- Why planning made it wait, kept for the timeline after the wait is over.
  held_for text,
  detail text,
  provider text,
  provider_message_id text,
  locale text,
  template_version text,
  -- The exact message, for a provider that deduplicates.
  frozen json,
  -- For push, how each device that is no longer owed ended.
  devices jsonb,
  constraint delivery_identity unique (send_id, channel),
  constraint stopped_with_a_reason check (state not in ('uncertain', 'dead', 'skipped') or reason is not null),
  constraint sending_under_a_lease check (state <> 'sending' or lease_until is not null),
  constraint doubt_is_sticky check (state not in ('dead', 'skipped') or (doubt_since is null and not reached))
) with (${CHURN.replace("scale_factor = 0", "scale_factor = 0.01")});
create index delivery_ready on postrider.delivery (channel, priority, tenant, notification, target, next_attempt_at)
  where state = 'pending' and ready;
create index delivery_waiting on postrider.delivery (priority, next_attempt_at) where state = 'pending' and not ready;
-- The second condition keeps this index from statements that name no deadline. When the statistics say that nothing
-- is pending, Postgres would otherwise take it for the feeder's, and read the whole backlog on every probe.
create index delivery_deadline on postrider.delivery (deadline_at) where state = 'pending' and deadline_at is not null;
create index delivery_in_flight on postrider.delivery (channel) where state in ('queued', 'sending');
create index delivery_failed on postrider.delivery (state, id) where state in ('dead', 'uncertain');
create index delivery_digest on postrider.delivery (digest_id) where digest_id is not null;
create index delivery_fallback on postrider.delivery
  ((case when state in ('dead', 'bounced', 'skipped') then '-infinity' else fallback_at end))
  where fallback_at is not null and state not in ('accepted', 'delivered');

create table postrider.attempt (
  delivery_id uuid not null,
  started_at timestamptz not null,
  claim integer not null,
  duration_ms integer,
  -- Which of a push's devices.
  part smallint not null,
  provider text not null,
  outcome text not null,
  code text,
  detail text,
  primary key (delivery_id, claim, part)
);

-- What happened to a send that no other row shows: repeats, operators' actions, providers' reports.
create table postrider.note (
  id bigint generated always as identity primary key,
  at timestamptz not null default postrider.now(),
  send_id uuid not null,
  delivery_id uuid,
  kind text not null,
  actor text,
  detail text,
  report_id text,
  unique (send_id, report_id)
);

-- Dedupe, title, cap and digest windows.
create table postrider.send_window (
  tenant text collate "C" not null,
  recipient text collate "C" not null,
  scope text collate "C" not null,
  send_id uuid not null,
  opened_at timestamptz not null,
  closes_at timestamptz not null,
  primary key (tenant, recipient, scope, send_id)
);
create index send_window_end on postrider.send_window (closes_at);

create table postrider.cancellation (
  idempotency_key text collate "C" not null,
  tenant text collate "C" not null,
  notification text collate "C" not null,
  at timestamptz not null default postrider.now(),
  actor text not null,
  primary key (idempotency_key, tenant, notification)
);
create index cancellation_age on postrider.cancellation (at);

create view postrider.deliveries as
select d.id, d.tenant, d.notification, s.idempotency_key, s.recipient, d.channel, d.state::text as state, d.reason,
  d.detail, d.attempts, d.next_attempt_at, d.deadline_at, d.provider, d.provider_message_id, d.locale,
  d.template_version, s.published_at, d.changed_at
from postrider.delivery d join postrider.send s on s.id = d.send_id;`;

const audience = `
create table postrider.tenant (id text collate "C" primary key, settings jsonb not null);

create table postrider.recipient (
  tenant text collate "C" not null,
  id text collate "C" not null,
  profile jsonb not null,
  -- Each channel's address hashes.
  hashes jsonb not null,
  primary key (tenant, id)
);

-- One row for each choice, so that concurrent changes cannot overwrite each other.
create table postrider.preference (
  tenant text collate "C" not null,
  -- Empty for the tenant's defaults.
  recipient text collate "C" not null,
  scope text not null,
  channel text not null,
  enabled boolean not null,
  changed_at timestamptz not null default postrider.now(),
  primary key (tenant, recipient, scope, channel)
);

create table postrider.subscription (
  tenant text collate "C" not null,
  topic text collate "C" not null,
  recipient text collate "C" not null,
  primary key (tenant, topic, recipient)
);
-- The other collation keeps this index from the fan-out, which would read every topic's subscribers to find one's.
create index subscription_recipient on postrider.subscription (recipient collate "POSIX");

create table postrider.suppression (
  hash text collate "C" not null,
  -- Empty when it holds in every tenant.
  tenant text collate "C" not null,
  channel text not null,
  reason text not null,
  -- Safe to show; null once its owner is erased.
  address text,
  owner text collate "C",
  at timestamptz not null default postrider.now(),
  primary key (hash, tenant)
);
create index suppression_owner on postrider.suppression (owner);

create table postrider.inbox_item (
  -- The delivery's id, so that a resend cannot add it twice.
  id uuid primary key,
  tenant text collate "C" not null,
  recipient text collate "C" not null,
  notification text not null,
  title text,
  text text,
  url text,
  created_at timestamptz not null default date_trunc('milliseconds', postrider.now()),
  read_at timestamptz,
  archived_at timestamptz
);
create index inbox_item_owner on postrider.inbox_item (tenant, recipient, created_at, id);
create index inbox_item_age on postrider.inbox_item (created_at);`;

const fleet = `
create table postrider.gate (
  key text collate "C" primary key,
  kind text not null check (kind in ('throttled', 'misconfigured', 'circuit_open')),
  channel text not null,
  provider text not null,
  code text not null,
  since timestamptz not null default postrider.now(),
  closed_until timestamptz not null,
  probing_until timestamptz,
  failed_probes integer not null default 0
);

-- A null column matches everything.
create table postrider.pause (
  channel text,
  provider text,
  tenant text,
  notification text,
  actor text not null,
  at timestamptz not null default postrider.now()
);
create unique index pause_identity on postrider.pause
  (coalesce(channel, ''), coalesce(provider, ''), coalesce(tenant, ''), coalesce(notification, ''));

create table postrider.audit (
  id bigint generated always as identity primary key,
  at timestamptz not null default postrider.now(),
  actor text not null,
  action text not null,
  selection jsonb not null,
  affected integer not null
);

-- The next three are rebuilt within seconds of a crash, so they skip the write-ahead log.
create unlogged table postrider.rate (
  key text collate "C" primary key,
  -- Epoch milliseconds of the next free slot.
  next_slot float8 not null,
  interval_ms float8 not null,
  granted integer not null
) with (fillfactor = 50);

create unlogged table postrider.feeder (channel text primary key, memory jsonb not null) with (fillfactor = 20);

create unlogged table postrider.process (
  id text primary key,
  role text not null,
  channel text,
  slots integer not null,
  host text not null,
  started_at timestamptz not null default postrider.now(),
  seen_at timestamptz not null
) with (fillfactor = 50);`;

export const initial = [foundation, pipeline, audience, fleet].join("\n");
