-- Stores the usual outcome: accepted at the first call.
-- Written by test/store/hot-statements.test.ts. CONTRIBUTING.md says how to use it and renew it.

begin;
select where concat(
  set_config('enable_seqscan', 'off', true), set_config('enable_bitmapscan', 'off', true),
  set_config('enable_mergejoin', 'off', true), set_config('enable_hashjoin', 'off', true), set_config('jit', 'off', true),
  set_config('plan_cache_mode', 'force_generic_plan', true),
  set_config('idle_in_transaction_session_timeout', '10s', true)) is null;

prepare accept_1 as
with
  "accepted" as (
    update postrider.delivery
    set
      "state" = $1,
      "called_at" = delivery.changed_at,
      "call_ms" = given."callMs",
      "provider_message_id" = given."providerMessageId",
      "locale" = coalesce(given.locale, delivery.locale),
      "template_version" = coalesce(given."templateVersion", delivery.template_version),
      "inputs_mark" = coalesce(given."inputsMark", delivery.inputs_mark),
      "segments" = coalesce(given.segments, delivery.segments),
      "detail" = $2,
      "next_attempt_at" = $3,
      "claim_token" = $4,
      "lease_until" = $5,
      "changed_at" = postrider.now ()
    from
      (
        select
          *
        from
          (
            select
              unnest($6::uuid[]) as "id",
              unnest($7::integer[]) as "callMs",
              unnest($8::text[]) collate "C" as "providerMessageId",
              unnest($9::text[]) collate "C" as "locale",
              unnest($10::text[]) collate "C" as "templateVersion",
              unnest($11::text[]) collate "C" as "inputsMark",
              unnest($12::smallint[]) as "segments"
          ) "given"
        order by
          id
      ) given
    where
      delivery.id = any (array[given.id])
      and delivery.state in ('sending')
      and delivery.claim = 1
    returning
      delivery.id,
      send_id,
      channel,
      provider,
      tenant,
      notification,
      endpoint,
      called_at
  ),
  no_longer_needed as (
    delete from postrider.frozen_message
    where
      exists (
        select
        from
          postrider.frozen_message
      )
      and frozen_message.delivery_id = any (
        array(
          select
            id
          from
            (
              select
                *,
                true as owned,
                called_at as began
              from
                "accepted"
            ) taken
          where
            owned
        )
      )
  ),
  runs_ended as (
    delete from postrider.failure_run
    where
      exists (
        select
        from
          postrider.failure_run
      )
      and ctid = any (
        array(
          select
            found.ctid
          from
            (
              select
                channel,
                provider,
                tenant,
                notification,
                endpoint,
                max(began) as began
              from
                (
                  select
                    *,
                    true as owned,
                    called_at as began
                  from
                    "accepted"
                ) taken
              group by
                1,
                2,
                3,
                4,
                5
            ) taken
            cross join lateral (
              select
                probed.*
              from
                (
                  select
                    unnest(array[''::text, nullif(taken.tenant::text, '')]) as value
                ) each_tenant,
                lateral (
                  select
                    ctid
                  from
                    postrider.failure_run
                  where
                    failure_run.channel = taken.channel
                    and failure_run.tenant = each_tenant.value
                    and failure_run.provider = taken.provider
                    and failure_run.notification in ('', taken.notification)
                    and (
                      failure_run.signature = $13
                      or failure_run.since < taken.began
                    )
                  for update
                    skip locked
                  offset
                    0
                ) probed
            ) found
        )
      )
  ),
  holds_released as (
    delete from postrider.hold
    where
      exists (
        select
        from
          postrider.hold
      )
      and ctid = any (
        array(
          select
            found.ctid
          from
            (
              select
                channel,
                provider,
                tenant,
                notification,
                endpoint,
                max(began) as began
              from
                (
                  select
                    *,
                    true as owned,
                    called_at as began
                  from
                    "accepted"
                ) taken
              group by
                1,
                2,
                3,
                4,
                5
            ) taken
            cross join lateral (
              select
                probed.*
              from
                (
                  select
                    unnest(array[''::text, nullif(taken.tenant::text, '')]) as value
                ) each_tenant,
                (
                  select
                    unnest(array[''::text, nullif(taken.endpoint::text, '')]) as value
                ) each_address,
                lateral (
                  select
                    ctid
                  from
                    postrider.hold
                  where
                    hold.channel = taken.channel
                    and (
                      hold.tenant = each_tenant.value
                      and hold.address = each_address.value
                    )
                    and (
                      (
                        hold.kind = 'circuit_open'
                        and hold.provider <> ''
                        and (
                          hold.provider = taken.provider
                          and hold.notification in ('', taken.notification)
                          or hold.address <> ''
                        )
                      )
                      or (
                        hold.provider = taken.provider
                        and hold.notification in ('', taken.notification)
                        and hold.sender <> ''
                        and hold.sender = taken.endpoint
                        and hold.held_until <= postrider.now ()
                      )
                    )
                  for update
                    skip locked
                  offset
                    0
                ) probed
            ) found
        )
      )
  )
select
  accepted.id as "id",
  case
    when exists (
      select
      from
        postrider.preference
    ) then (
      select
        json_agg(
          json_build_object(
            'scope',
            choice.scope,
            'channel',
            choice.channel,
            'enabled',
            choice.enabled,
            'seq',
            choice.seq,
            'isDefault',
            choice.recipient = ''
          )
        )
      from
        postrider.preference "choice"
      where
        (
          choice.tenant = accepted.tenant
          and choice.recipient = (
            select
              send.recipient
            from
              postrider.send
            where
              send.id = accepted.send_id
          )
        )
        and choice.changed_at >= accepted.called_at
    )
  end as "optOuts"
from
  "accepted";

explain execute accept_1(
  'accepted', -- $1
  null, -- $2
  null, -- $3
  null, -- $4
  null, -- $5
  '{}', -- $6 given.id
  '{}', -- $7 given.callMs
  '{}', -- $8 given.providerMessageId
  '{}', -- $9 given.locale
  '{}', -- $10 given.templateVersion
  '{}', -- $11 given.inputsMark
  '{}', -- $12 given.segments
  'outage' -- $13
);
deallocate accept_1;

rollback;
