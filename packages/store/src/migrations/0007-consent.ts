const tables = `
alter table postrider.preference alter column seq type bigint, add column by_recipient boolean not null default false;
create sequence postrider.choice_seq;
grant usage on sequence postrider.choice_seq to public;
select setval('postrider.choice_seq', coalesce(max(seq), 0) + 1) from postrider.preference;

create table postrider.address_opt_out (
  mark text collate "C" not null,
  tenant text collate "C" not null,
  recipient text collate "C" not null,
  scope text not null,
  channel text not null,
  seq bigint not null,
  constraint address_opt_out_pkey primary key (mark, tenant, recipient, scope, channel)
);
create index address_opt_out_recipient on postrider.address_opt_out (tenant, recipient) where recipient <> '';`;

/**
 * An import used to opt those who declined marketing out of each promotion that there was, one call at a time. They are
 * now opted out of all promotions on that channel. Nothing marks those rows, so they are told in one of two ways.
 */
const earlierImports = `
with opt_out as (
  select p.tenant, p.recipient, p.channel, p.scope, p.seq, p.changed_at,
    least(p.changed_at - lag(p.changed_at) over near, lead(p.changed_at) over near - p.changed_at) < '1s' as in_burst
  from postrider.preference p join postrider.recipient r on (r.tenant, r.id) = (p.tenant, p.recipient)
  where not p.enabled and p.channel in ('email', 'sms') and p.scope like '%:%'
  window near as (partition by p.tenant, p.channel order by p.changed_at)
),
-- While the audit log has it: one operator set preferences and stored recipients. An entry stands for a minute of calls.
import as (
  select chose.id, chose.at, chose.selection ->> 'tenant' as tenant, minute
  from postrider.audit chose
  cross join generate_series(date_trunc('minute', chose.at - interval '1s'), chose.at + interval '61s', '1 minute') minute
  where chose.action = 'set preferences' and exists (
    select from postrider.audit stored
    where stored.action = 'stored recipients' and stored.actor = chose.actor
      and stored.selection ->> 'tenant' = chose.selection ->> 'tenant'
      and stored.at between chose.at - interval '61s' and chose.at + interval '10 minutes')
),
-- It gave everyone the same opt-outs, so someone with fewer only chose at the same time.
during_import as (
  select o.tenant, o.recipient, o.channel, max(o.seq) as seq, count(*) = max(count(*)) over (partition by i.id, o.channel) as has_all
  from import i join opt_out o on o.tenant = i.tenant collate "C" and date_trunc('minute', o.changed_at) = i.minute
  where o.changed_at between i.at - interval '1s' and i.at + interval '61s'
  group by i.id, o.tenant, o.recipient, o.channel
),
promotion as (
  select item ->> 'id' as id, item ->> 'category' as category, channel
  from postrider.running_config, jsonb_array_elements(outline #> '{menu,notifications}') item,
    jsonb_array_elements_text(item -> 'channels') channel
  where item ->> 'kind' = 'promotional'
),
-- Before that: they were written faster than people choose, and cover every promotion of the running config.
before_audit as (
  select o.tenant, o.recipient, o.channel, max(o.seq) as seq
  from opt_out o join promotion p
    on p.channel = o.channel and o.scope in ('notification:' || p.id, 'category:' || p.category)
  where o.in_burst and o.changed_at < postrider.now() - interval '90 days'
  group by o.tenant, o.recipient, o.channel
  having count(distinct p.id) = (select count(*) from promotion where channel = o.channel)
)
insert into postrider.preference (tenant, recipient, scope, channel, enabled, seq)
select tenant, recipient, scope, channel, false, case when scope = 'promotional' then max(seq) else 0 end
from (select tenant, recipient, channel, seq from during_import where has_all union all select * from before_audit) declined
-- The second is the note by which an import knows an opt-out that it has brought before.
cross join unnest('{promotional,imported:promotional}'::text[]) scope
group by tenant, recipient, scope, channel
on conflict do nothing;`;

export const consent = tables + earlierImports;
