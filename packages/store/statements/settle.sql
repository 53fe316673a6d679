-- Stores any other outcome, with its calls.
-- Written by test/store/hot-statements.test.ts. CONTRIBUTING.md says how to use it and renew it.

begin;
select where concat(
  set_config('enable_seqscan', 'off', true), set_config('enable_bitmapscan', 'off', true),
  set_config('enable_mergejoin', 'off', true), set_config('enable_hashjoin', 'off', true), set_config('jit', 'off', true),
  set_config('plan_cache_mode', 'force_generic_plan', true),
  set_config('idle_in_transaction_session_timeout', '10s', true)) is null;

prepare settle_1 as
with
  answer as materialized (
    select
      given.*,
      locked.state as was,
      locked.channel,
      locked.tenant,
      locked.notification,
      locked.endpoint as lane,
      locked.called_at is not null
      and given.claim = 1 as is_recorded,
      locked.claim = given.claim
      and (
        locked.state in ('sending')
        or (
          locked.lapsed
          and locked.state in ('uncertain', 'waiting', 'ready', 'queued')
        )
      ) as owned
    from
      (
        select
          *
        from
          (
            select
              unnest($1::uuid[]) as "id",
              unnest($2::integer[]) as "claim",
              unnest($3::text[])::postrider.delivery_state as "state",
              unnest($4::text[])::postrider.reason as "reason",
              unnest($5::integer[]) as "attempts",
              unnest($6::text[]) collate "C" as "detail",
              unnest($7::boolean[]) as "lapsed",
              unnest($8::text[]) collate "C" as "provider",
              unnest($9::text[]) collate "C" as "providerMessageId",
              unnest($10::text[]) collate "C" as "locale",
              unnest($11::text[]) collate "C" as "templateVersion",
              unnest($12::text[]) collate "C" as "inputsMark",
              unnest($13::smallint[]) as "segments",
              unnest($14::text[]) collate "C" as "addressMarks",
              unnest($15::text[]) collate "C" as "endpoint",
              unnest($16::text[])::jsonb as "endings",
              unnest($17::smallint[]) as "batchLimit",
              unnest($18::boolean[]) as "doubt",
              unnest($19::float8[]) as "delayMs",
              unnest($20::boolean[]) as "extendsDeadline",
              to_timestamp(unnest($21::float8[]) / 1000) as "claimedAt"
          ) "given"
        order by
          id
      ) given
      cross join lateral (
        select
          *
        from
          postrider.delivery "locked"
        where
          locked.id = given.id
        limit
          1
        for update
      ) "locked"
  ),
  recorded as (
    insert into
      postrider.stored_attempt (
        "delivery_id",
        "started_at",
        "claim",
        "duration_ms",
        "part",
        "provider",
        "outcome",
        "code",
        "detail",
        "status",
        "request",
        "body"
      )
    select
      calls."deliveryId",
      calls."startedAt",
      calls.claim,
      calls."durationMs",
      calls.part,
      calls.provider,
      calls.outcome,
      calls.code,
      calls.detail,
      calls.status,
      calls.request,
      case
        when calls.claim = 1
        or calls.body is null then calls.body
        else nullif(
          calls.body,
          (
            select
              earlier.body
            from
              postrider.stored_attempt "earlier"
            where
              earlier.delivery_id = calls."deliveryId"
              and earlier.claim < calls.claim
              and earlier.body is not null
            order by
              earlier.claim desc
            limit
              1
          )
        )
      end
    from
      (
        select
          unnest($22::uuid[]) as "deliveryId",
          to_timestamp(unnest($23::float8[]) / 1000) as "startedAt",
          unnest($24::integer[]) as "claim",
          unnest($25::integer[]) as "durationMs",
          unnest($26::smallint[]) as "part",
          unnest($27::text[]) collate "C" as "provider",
          unnest($28::text[]) collate "C" as "outcome",
          unnest($29::text[]) collate "C" as "code",
          unnest($30::text[]) collate "C" as "detail",
          unnest($31::smallint[]) as "status",
          unnest($32::text[])::jsonb as "request",
          unnest($33::text[]) collate "C" as "body"
      ) "calls"
    where
      calls."deliveryId" = any (
        array(
          select
            id
          from
            answer
          where
            not is_recorded
        )
      )
    on conflict on constraint attempt_pkey do update
    set
      "outcome" = excluded.outcome,
      "code" = excluded.code,
      "status" = excluded.status,
      "duration_ms" = excluded.duration_ms,
      "request" = excluded.request,
      "body" = excluded.body,
      "detail" = concat_ws('; ', excluded.detail, $34::text)
    where
      stored_attempt.code = $35
  ),
  not_taken as (
    update postrider.frozen_message
    set
      "batch_key" = $36,
      "repeat_until" = $37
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
            answer
          where
            owned
            and not answer.state = 'accepted'
            and answer.doubt is not true
        )
      )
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
                id,
                owned,
                channel,
                provider,
                tenant,
                notification,
                lane as endpoint,
                answer."claimedAt" as began
              from
                answer
              where
                answer.state = 'accepted'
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
                    id,
                    owned,
                    channel,
                    provider,
                    tenant,
                    notification,
                    lane as endpoint,
                    answer."claimedAt" as began
                  from
                    answer
                  where
                    answer.state = 'accepted'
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
                      failure_run.signature = $38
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
                    id,
                    owned,
                    channel,
                    provider,
                    tenant,
                    notification,
                    lane as endpoint,
                    answer."claimedAt" as began
                  from
                    answer
                  where
                    answer.state = 'accepted'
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
update postrider.delivery
set
  "state" = answer.state,
  "reason" = answer.reason,
  "attempts" = answer.attempts,
  "provider" = coalesce(answer.provider, delivery.provider),
  "provider_message_id" = coalesce(answer."providerMessageId", delivery.provider_message_id),
  "locale" = coalesce(answer.locale, delivery.locale),
  "template_version" = coalesce(answer."templateVersion", delivery.template_version),
  "inputs_mark" = coalesce(answer."inputsMark", delivery.inputs_mark),
  "segments" = coalesce(answer.segments, delivery.segments),
  "address_marks" = coalesce(answer."addressMarks", delivery.address_marks),
  "endpoint" = coalesce(answer.endpoint, delivery.endpoint),
  "endings" = coalesce(answer.endings, delivery.endings),
  "batch_limit" = coalesce(answer."batchLimit", delivery.batch_limit),
  "detail" = case
    when answer.state = 'skipped' then answer.detail
    when not answer.state = 'accepted' then coalesce(answer.detail, delivery.detail)
  end,
  "doubt_since" = case
    when answer.doubt then coalesce(delivery.doubt_since, answer."claimedAt")
  end,
  "next_attempt_at" = case
    when answer."delayMs" = 0 then delivery.next_attempt_at
    else (postrider.now () + (answer."delayMs"::float8 * interval '1 millisecond'))
  end,
  "deadline_at" = case
    when answer."extendsDeadline" then greatest(
      delivery.deadline_at,
      least(
        delivery.deadline_at + (answer."delayMs"::float8 * interval '1 millisecond'),
        (
          postrider.now () + (
            (
              answer."delayMs" + coalesce(
                (
                  select
                    send.lifetime_ms
                  from
                    postrider.send
                  where
                    send.id = delivery.send_id
                ),
                259200000
              )
            )::float8 * interval '1 millisecond'
          )
        )
      )
    )
    else delivery.deadline_at
  end,
  "fallback_at" = delivery.fallback_at + case
    when answer."extendsDeadline" then (answer."delayMs"::float8 * interval '1 millisecond')
    else '0'
  end,
  "lapsed" = answer.lapsed is true,
  "lease_until" = $39,
  "lookup_at" = $40,
  "changed_at" = postrider.now ()
from
  answer
where
  delivery.id = any (array[answer.id])
  and answer.owned
returning
  delivery.id as "id",
  answer.was as "was",
  case
    when answer.state = 'accepted' then case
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
            choice.tenant = delivery.tenant
            and choice.recipient = (
              select
                send.recipient
              from
                postrider.send
              where
                send.id = delivery.send_id
            )
          )
          and choice.changed_at >= answer."claimedAt"
      )
    end
  end as "optOuts";

explain execute settle_1(
  '{}', -- $1 given.id
  '{}', -- $2 given.claim
  '{}', -- $3 given.state
  '{}', -- $4 given.reason
  '{}', -- $5 given.attempts
  '{}', -- $6 given.detail
  '{}', -- $7 given.lapsed
  '{}', -- $8 given.provider
  '{}', -- $9 given.providerMessageId
  '{}', -- $10 given.locale
  '{}', -- $11 given.templateVersion
  '{}', -- $12 given.inputsMark
  '{}', -- $13 given.segments
  '{}', -- $14 given.addressMarks
  '{}', -- $15 given.endpoint
  '{}', -- $16 given.endings
  '{}', -- $17 given.batchLimit
  '{}', -- $18 given.doubt
  '{}', -- $19 given.delayMs
  '{}', -- $20 given.extendsDeadline
  '{}', -- $21 given.claimedAt
  '{}', -- $22 calls.deliveryId
  '{}', -- $23 calls.startedAt
  '{}', -- $24 calls.claim
  '{}', -- $25 calls.durationMs
  '{}', -- $26 calls.part
  '{}', -- $27 calls.provider
  '{}', -- $28 calls.outcome
  '{}', -- $29 calls.code
  '{}', -- $30 calls.detail
  '{}', -- $31 calls.status
  '{}', -- $32 calls.request
  '{}', -- $33 calls.body
  'answered after its lease had expired', -- $34
  'lease expired', -- $35
  null, -- $36
  null, -- $37
  'outage', -- $38
  null, -- $39
  null -- $40
);
deallocate settle_1;

rollback;
