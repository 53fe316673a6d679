const ENDED = "stage in ('reached', 'uncertain', 'dead', 'unsent')";
const TAKEN = "state in ('accepted', 'delivered', 'bounced')";

// `not in` is answered by hashing. A join would be a nested loop, since the engine's transactions turn the others off.
const IS_NEWS = `(id, state, coalesce(reason::text, '')) not in (select id, state, coalesce(reason::text, '') from old_rows where ${ENDED})`;
const IS_FIRST_TAKEN = `${TAKEN} and not was_taken and id not in (select id from old_rows where ${TAKEN})`;

// It runs as its owner, since an application's role may cancel deliveries and have no right to this table.
// The groups are built as text, since `jsonb_agg` takes a time that grows with the square of a nested list's length.
const trigger = (name: string, event: string, tables: string, isNews: string, isCounted: string): string => `
create function postrider.${name}() returns trigger language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
  if exists (select from new_rows where ${ENDED}) then
    insert into postrider.outcome (size, groups)
    select sum(size), json_agg(json_build_array(tenant, notification, channel, state, reason, provider, messages, segments, ids))::jsonb
    from (
      select tenant, notification, channel, state, reason, provider, count(*) as size, json_agg(id) as ids,
        count(*) filter (where is_counted) as messages,
        coalesce(sum(coalesce(segments, (channel = 'sms')::integer)) filter (where is_counted), 0) as segments
      from (select *, ${isCounted} as is_counted from new_rows where ${ENDED} and ${isNews} offset 0) ended
      group by 1, 2, 3, 4, 5, 6) alike
    having count(*) > 0;
  end if;
  return null;
end $$;
revoke all on function postrider.${name}() from public;
create trigger ${name} after ${event} on postrider.delivery referencing ${tables}
  for each statement execute function postrider.${name}();`;

const OUTCOMES = `
alter table postrider.delivery add column segments smallint, add column was_taken boolean not null default false;

create table postrider.outcome (
  id bigint generated always as identity primary key,
  position bigint,
  at timestamptz not null default postrider.now(),
  size integer not null,
  groups jsonb not null
);
create index outcome_position on postrider.outcome (position, id);

create table postrider.outcome_progress (
  singleton boolean primary key default true check (singleton), numbered bigint not null, dispatched bigint not null
);
insert into postrider.outcome_progress (numbered, dispatched) values (0, 0);

create table postrider.hook_call (
  id bigint generated always as identity primary key,
  name text collate "C" not null,
  events jsonb not null,
  failures integer not null default 0,
  since timestamptz not null default postrider.now(),
  due_at timestamptz not null default postrider.now()
);
create index hook_call_due on postrider.hook_call (name, due_at, id);

create table postrider.usage (
  month date not null,
  tenant text collate "C" not null,
  channel text collate "C" not null,
  provider text collate "C" not null,
  messages bigint not null,
  segments bigint not null,
  constraint usage_pkey primary key (month, tenant, channel, provider)
) with (fillfactor = 70);

-- Segments were not recorded, and each text had at least one.
insert into postrider.usage
select date_trunc('month', coalesce(called_at, changed_at) at time zone 'UTC'), tenant, channel, coalesce(provider, ''),
  count(*), count(*) filter (where channel = 'sms')
from postrider.delivery where ${TAKEN} group by 1, 2, 3, 4;
${trigger("record_planned", "insert", "new table as new_rows", "true", "false")}
${trigger("record_changed", "update", "old table as old_rows new table as new_rows", IS_NEWS, IS_FIRST_TAKEN)}`;

const ACCESS = `
create table postrider.api_key (
  hash text collate "C" primary key,
  name text collate "C" not null,
  scopes jsonb not null,
  notifications jsonb,
  tenant text collate "C",
  created_at timestamptz not null default postrider.now(),
  created_by text not null,
  revoked_at timestamptz
);
create unique index api_key_name on postrider.api_key (name) where revoked_at is null;
create index api_key_tenant on postrider.api_key (tenant);

alter table postrider.audit add column verified boolean not null default false;`;

const ERASURE = `
create table postrider.tenant_erasure (
  tenant text collate "C" primary key,
  actor text not null,
  since timestamptz not null default postrider.now(),
  progress jsonb not null
);`;

export const records = [OUTCOMES, ACCESS, ERASURE].join("\n");
