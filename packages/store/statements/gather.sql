-- Admits anew the members of a batch whose request is to be repeated.
-- Written by test/store/hot-statements.test.ts. CONTRIBUTING.md says how to use it and renew it.

begin;
select where concat(
  set_config('enable_seqscan', 'off', true), set_config('enable_bitmapscan', 'off', true),
  set_config('enable_mergejoin', 'off', true), set_config('enable_hashjoin', 'off', true), set_config('jit', 'off', true),
  set_config('plan_cache_mode', 'force_generic_plan', true),
  set_config('idle_in_transaction_session_timeout', '10s', true)) is null;

prepare gather_1 as
select
from
  pg_advisory_xact_lock(hashtextextended ('postrider.batch/' || $1::text, 0));

explain execute gather_1(
  '00000000-0000-7000-8000-000000000001' -- $1 key
);
deallocate gather_1;

prepare gather_2 as
select
  delivery.id as "id",
  exists (
    select
    from
      postrider.frozen_message
    where
      frozen_message.delivery_id = delivery.id
  ) as "isStored",
  (
    select
      frozen_message.batch_key
    from
      postrider.frozen_message
    where
      frozen_message.delivery_id = delivery.id
  ) as "batchKey",
  (
    delivery.doubt_since is not null
    and coalesce(
      (
        select
          frozen_message.repeat_until
        from
          postrider.frozen_message
        where
          frozen_message.delivery_id = delivery.id
      ) > postrider.now (),
      false
    )
  ) as "isPrompt"
from
  (
    select
      unnest($1::uuid[]) as "id",
      unnest($2::integer[]) as "admission"
  ) "jobs"
  join postrider.delivery on delivery.id = any (array[jobs.id])
where
  delivery.admission = jobs.admission
  and delivery.state in ('queued');

explain execute gather_2(
  '{"00000000-0000-7000-8000-000000000001"}', -- $1 jobs.id
  '{1}' -- $2 jobs.admission
);
deallocate gather_2;

prepare gather_3 as
select
  "id",
  "state",
  case
    when "doubt_since" is not null then "provider"
  end
from
  postrider.delivery
where
  delivery.id = any (
    array(
      select
        frozen_message.delivery_id
      from
        postrider.frozen_message
      where
        frozen_message.batch_key = $1
    )
  )
order by
  delivery.id
for update;

explain execute gather_3(
  '00000000-0000-7000-8000-000000000001' -- $1
);
deallocate gather_3;

prepare gather_4 as
update postrider.delivery
set
  "changed_at" = postrider.now (),
  "state" = $1,
  "reason" = $2,
  "admission" = delivery.admission + 1
where
  delivery.id = any ($3::uuid[])
returning
  "id",
  "admission",
  "batch_limit",
  "priority",
  "tenant",
  "notification",
  "endpoint",
  case
    when "doubt_since" is not null then "provider"
  end;

explain execute gather_4(
  'queued', -- $1
  null, -- $2
  '{"00000000-0000-7000-8000-000000000001"}' -- $3
);
deallocate gather_4;

rollback;
