-- Locks a channel for its feeder, and reads its load, its ready lanes and the limits on them.
-- Written by test/store/hot-statements.test.ts. CONTRIBUTING.md says how to use it and renew it.

begin;
select where concat(
  set_config('enable_seqscan', 'off', true), set_config('enable_bitmapscan', 'off', true),
  set_config('enable_mergejoin', 'off', true), set_config('enable_hashjoin', 'off', true), set_config('jit', 'off', true),
  set_config('plan_cache_mode', 'force_generic_plan', true),
  set_config('idle_in_transaction_session_timeout', '10s', true)) is null;

prepare read_lanes_1 as
select
  pg_try_advisory_xact_lock(hashtextextended ('postrider.feed/' || $1::text, 0)) as "locked";

explain execute read_lanes_1(
  'email' -- $1 channel
);
deallocate read_lanes_1;

prepare read_lanes_2 as
select
  floor(date_part('epoch', postrider.now ()) * 1000 + 0.001) as "now",
  (
    select
      feeder.state
    from
      postrider.feeder
    where
      feeder.channel = $1::text
  ) as "feederState",
  (
    select
      count(*)::integer
    from
      postrider.process
    where
      process.channel = $2::text
      and process.seen_at > postrider.now () - interval '20 seconds'
  ) as "workers",
  to_json(
    array(
      select
        each_one.priority
      from
        unnest('{0,1,2}'::smallint[]) each_one (priority)
        cross join lateral (
          select
          from
            postrider.delivery
          where
            delivery.stage in ('ready')
            and not delivery.parked
            and (
              delivery.channel = $3::text
              and delivery.priority = each_one.priority
            )
          order by
            delivery.tenant desc
          limit
            1
        ) newest
    )
  ) as "ready";

explain execute read_lanes_2(
  'email', -- $1 channel
  'email', -- $2 channel
  'email' -- $3 channel
);
deallocate read_lanes_2;

prepare read_lanes_3 as
select
  coalesce(
    json_agg(lane) filter (
      where
        listed
    ),
    '[]'
  ) as "lanes",
  json_build_object(
    'queued',
    coalesce(
      sum(queued) filter (
        where
          not listed
      ),
      0
    ),
    'sending',
    coalesce(
      sum(sending) filter (
        where
          not listed
      ),
      0
    )
  ) as "stalled"
from
  (
    select
      delivery.priority as "priority",
      delivery.tenant as "tenant",
      delivery.notification as "notification",
      delivery.endpoint as "endpoint",
      (
        count(*) filter (
          where
            delivery.state in ('queued')
        )
      )::integer as "queued",
      (
        count(*) filter (
          where
            delivery.state in ('sending')
        )
      )::integer as "sending",
      (
        count(*) filter (
          where
            delivery.state in ('sending')
            and delivery.changed_at < (
              select
                (postrider.now () - ($1::float8 * interval '1 millisecond'))
            )
        )
      )::integer as "slow"
    from
      postrider.delivery
    where
      delivery.stage in ('in_flight')
      and delivery.channel = $2::text
    group by
      1,
      2,
      3,
      4
  ) lane
  cross join lateral (
    select
      sending = 0
      or slow < sending
      or tenant in (
        select
          unnest($3::text[])
      ) as listed
    offset
      0
  ) once;

explain execute read_lanes_3(
  '500', -- $1
  'email', -- $2 channel
  '{"acme"}' -- $3 tenants
);
deallocate read_lanes_3;

prepare read_lanes_4 as
select
  lane.tenant as "tenant"
from
  (
    with recursive
      walk (tenant, first_tenant, turn) as (
        select
          tenant,
          tenant,
          1
        from
          (
            (
              select
                tenant
              from
                postrider.delivery
              where
                delivery.stage in ('ready')
                and not delivery.parked
                and (
                  delivery.channel = $1::text
                  and delivery.priority = $2::smallint
                )
                and (tenant) < ($3::text)
              order by
                "tenant" desc
              limit
                1
            )
            union all
            (
              select
                tenant
              from
                postrider.delivery
              where
                delivery.stage in ('ready')
                and not delivery.parked
                and (
                  delivery.channel = $4::text
                  and delivery.priority = $5::smallint
                )
              order by
                "tenant" desc
              limit
                1
            )
            limit
              1
          ) head
        union all
        select
          step.tenant,
          walk.first_tenant,
          walk.turn + 1
        from
          walk
          cross join lateral (
            (
              select
                tenant
              from
                postrider.delivery
              where
                delivery.stage in ('ready')
                and not delivery.parked
                and (
                  delivery.channel = $6::text
                  and delivery.priority = $7::smallint
                )
                and (tenant) < (walk.tenant)
              order by
                "tenant" desc
              limit
                1
            )
            union all
            (
              select
                tenant
              from
                postrider.delivery
              where
                delivery.stage in ('ready')
                and not delivery.parked
                and (
                  delivery.channel = $8::text
                  and delivery.priority = $9::smallint
                )
              order by
                "tenant" desc
              limit
                1
            )
            limit
              1
          ) step
        where
          (step.tenant) <> (walk.first_tenant)
          and walk.turn < $10::integer
      )
    select
      tenant,
      turn
    from
      walk
  ) "lane"
order by
  turn;

explain execute read_lanes_4(
  'email', -- $1 channel
  '1', -- $2 priority
  '', -- $3 after
  'email', -- $4 channel
  '1', -- $5 priority
  'email', -- $6 channel
  '1', -- $7 priority
  'email', -- $8 channel
  '1', -- $9 priority
  '100' -- $10 limit
);
deallocate read_lanes_4;

prepare read_lanes_5 as
select
  $1::smallint as "priority",
  turns.tenant collate "C" as "tenant",
  lane.notification as "notification",
  lane.endpoint as "endpoint",
  (
    select
      nullif(count(*), $2)::integer
    from
      (
        select
        from
          postrider.delivery
        where
          delivery.stage in ('ready')
          and not delivery.parked
          and (
            delivery.channel = $3::text
            and delivery.priority = $4::smallint
            and delivery.tenant = turns.tenant collate "C"
            and delivery.notification = lane.notification
            and delivery.endpoint = lane.endpoint
          )
        order by
          delivery.next_attempt_at desc
        limit
          $5
      ) few
  ) as "size",
  (lane.notification, lane.endpoint) = (coalesce(its_cursor.notification, ''), coalesce(its_cursor.endpoint, '')) as "wasLast"
from
  unnest($6::text[]) with ordinality turns (tenant, place)
  left join lateral (
    select
      *
    from
      postrider.lane_cursor "its_cursor"
    where
      exists (
        select
        from
          postrider.lane_cursor
        where
          (
            lane_cursor.channel = $7::text
            and lane_cursor.pass = $8::smallint
            and lane_cursor.priority = $9::smallint
          )
      )
      and (
        its_cursor.pass = $10::smallint
        and its_cursor.channel = $11::text
        and its_cursor.priority = $12::smallint
        and its_cursor.tenant = turns.tenant collate "C"
      )
    limit
      1
  ) "its_cursor" on true
  cross join lateral (
    with recursive
      walk (notification, endpoint, first_notification, first_endpoint, turn) as (
        select
          notification,
          endpoint,
          notification,
          endpoint,
          1
        from
          (
            (
              select
                notification,
                endpoint
              from
                postrider.delivery
              where
                delivery.stage in ('ready')
                and not delivery.parked
                and (
                  delivery.channel = $13::text
                  and delivery.priority = $14::smallint
                  and delivery.tenant = turns.tenant collate "C"
                )
                and (notification, endpoint) < (coalesce(its_cursor.notification, ''), coalesce(its_cursor.endpoint, ''))
              order by
                "notification" desc,
                "endpoint" desc
              limit
                1
            )
            union all
            (
              select
                notification,
                endpoint
              from
                postrider.delivery
              where
                delivery.stage in ('ready')
                and not delivery.parked
                and (
                  delivery.channel = $15::text
                  and delivery.priority = $16::smallint
                  and delivery.tenant = turns.tenant collate "C"
                )
              order by
                "notification" desc,
                "endpoint" desc
              limit
                1
            )
            limit
              1
          ) head
        union all
        select
          step.notification,
          step.endpoint,
          walk.first_notification,
          walk.first_endpoint,
          walk.turn + 1
        from
          walk
          cross join lateral (
            (
              select
                notification,
                endpoint
              from
                postrider.delivery
              where
                delivery.stage in ('ready')
                and not delivery.parked
                and (
                  delivery.channel = $17::text
                  and delivery.priority = $18::smallint
                  and delivery.tenant = turns.tenant collate "C"
                )
                and (notification, endpoint) < (walk.notification, walk.endpoint)
              order by
                "notification" desc,
                "endpoint" desc
              limit
                1
            )
            union all
            (
              select
                notification,
                endpoint
              from
                postrider.delivery
              where
                delivery.stage in ('ready')
                and not delivery.parked
                and (
                  delivery.channel = $19::text
                  and delivery.priority = $20::smallint
                  and delivery.tenant = turns.tenant collate "C"
                )
              order by
                "notification" desc,
                "endpoint" desc
              limit
                1
            )
            limit
              1
          ) step
        where
          (step.notification, step.endpoint) <> (walk.first_notification, walk.first_endpoint)
          and walk.turn < $21::integer
      )
    select
      notification,
      endpoint,
      turn
    from
      walk
  ) "lane"
order by
  turns.place,
  turn;

explain execute read_lanes_5(
  '1', -- $1 priority
  '16', -- $2
  'email', -- $3 channel
  '1', -- $4 priority
  '16', -- $5
  '{"acme"}', -- $6 tenants
  'email', -- $7 channel
  '0', -- $8 pass
  '1', -- $9 priority
  '0', -- $10 pass
  'email', -- $11 channel
  '1', -- $12 priority
  'email', -- $13 channel
  '1', -- $14 priority
  'email', -- $15 channel
  '1', -- $16 priority
  'email', -- $17 channel
  '1', -- $18 priority
  'email', -- $19 channel
  '1', -- $20 priority
  '10' -- $21 lanesEach
);
deallocate read_lanes_5;

prepare read_lanes_6 as
select
  case
    when exists (
      select
      from
        postrider.pause
    ) then (
      select
        json_agg(
          json_build_object(
            'channel',
            pause.channel,
            'provider',
            pause.provider,
            'tenant',
            pause.tenant,
            'notification',
            pause.notification
          )
        )
      from
        postrider.pause
      where
        coalesce(pause.tenant, '') collate "C" = any ($1::text[] || ''::text)
        and pause.idempotency_key is null
    )
  end as "pauses",
  case
    when exists (
      select
      from
        postrider.pause
    ) then (
      select
        json_agg(
          json_build_object(
            'channel',
            pause.channel,
            'provider',
            pause.provider,
            'tenant',
            pause.tenant,
            'notification',
            pause.notification
          )
        )
      from
        postrider.pause
      where
        coalesce(pause.tenant, '') collate "C" = any ($2::text[] || ''::text)
        and pause.idempotency_key is not null
    )
  end as "keyPauses",
  case
    when exists (
      select
      from
        postrider.hold
    ) then (
      select
        json_agg(
          json_build_object(
            'channel',
            found.channel,
            'provider',
            found.provider,
            'tenant',
            found.tenant,
            'notification',
            found.notification,
            'sender',
            found.sender,
            'address',
            found.address,
            'kind',
            found.kind,
            'heldUntil',
            floor(date_part('epoch', greatest(found.held_until, found.probing_until)) * 1000 + 0.001)
          )
        )
      from
        (
          select
            probed.*
          from
            (
              select
                unnest($3::text[] || ''::text) as value
            ) each_tenant,
            lateral (
              select
                *
              from
                postrider.hold
              where
                hold.channel = $4::text
                and hold.address = ''
                and hold.tenant = each_tenant.value
                and (
                  not (
                    hold.address = ''
                    and hold.kind in ('over_budget', 'warming_up')
                  )
                  or hold.held_until > postrider.now ()
                )
              offset
                0
            ) probed
          union all
          select
            probed.*
          from
            (
              select
                unnest(array_remove($5::text[], '')) as value
            ) each_address,
            lateral (
              select
                *
              from
                postrider.hold
              where
                hold.channel = $6::text
                and hold.address = each_address.value
              offset
                0
            ) probed
        ) "found"
    )
  end as "holds",
  case
    when exists (
      select
      from
        postrider.hold
    ) then (
      select
        json_agg(json_build_object('provider', run.provider, 'tenant', run.tenant, 'notification', run.notification))
      from
        (
          select
            probed.*
          from
            (
              select
                unnest(
                  array(
                    select
                      "provider"
                    from
                      (
                        with recursive
                          walk (provider, first_provider, turn) as (
                            select
                              provider,
                              provider,
                              1
                            from
                              (
                                (
                                  select
                                    provider
                                  from
                                    postrider.failure_run
                                  where
                                    failure_run.channel = $7::text
                                    and (provider) < ('')
                                  order by
                                    "provider" desc
                                  limit
                                    1
                                )
                                union all
                                (
                                  select
                                    provider
                                  from
                                    postrider.failure_run
                                  where
                                    failure_run.channel = $8::text
                                  order by
                                    "provider" desc
                                  limit
                                    1
                                )
                                limit
                                  1
                              ) head
                            union all
                            select
                              step.provider,
                              walk.first_provider,
                              walk.turn + 1
                            from
                              walk
                              cross join lateral (
                                (
                                  select
                                    provider
                                  from
                                    postrider.failure_run
                                  where
                                    failure_run.channel = $9::text
                                    and (provider) < (walk.provider)
                                  order by
                                    "provider" desc
                                  limit
                                    1
                                )
                                union all
                                (
                                  select
                                    provider
                                  from
                                    postrider.failure_run
                                  where
                                    failure_run.channel = $10::text
                                  order by
                                    "provider" desc
                                  limit
                                    1
                                )
                                limit
                                  1
                              ) step
                            where
                              (step.provider) <> (walk.first_provider)
                              and walk.turn < 'infinity'::float8
                          )
                        select
                          provider,
                          turn
                        from
                          walk
                      ) each_one
                  )
                ) as value
            ) each_provider,
            (
              select
                unnest($11::text[]) as value
            ) each_tenant,
            lateral (
              select
                *
              from
                postrider.failure_run
              where
                failure_run.channel = $12::text
                and (
                  failure_run.provider = each_provider.value
                  and failure_run.tenant = each_tenant.value
                )
                and failure_run.notification <> ''
              offset
                0
            ) probed
        ) "run"
    )
  end as "failing",
  (
    select
      json_agg(
        json_build_object(
          'key',
          rate.key,
          'intervalMs',
          rate.interval_ms,
          'ms',
          rate.next_slot - floor(date_part('epoch', postrider.now ()) * 1000 + 0.001)
        )
      )
    from
      postrider.rate
    where
      rate.key = any ($13::text[])
  ) as "booked",
  exists (
    select
    from
      postrider.tenant_provider
    where
      tenant_provider.channel = $14::text
  ) as "anyTenantProvider",
  (
    select
      json_agg(
        json_build_object(
          'id',
          tenant.id,
          'limit',
          tenant.settings -> 'rateLimits' -> $15::text,
          'own',
          tenant.settings -> 'providers' -> $16::text
        )
      )
    from
      postrider.tenant
    where
      tenant.id = any ($17::text[])
  ) as "tenantLimits";

explain execute read_lanes_6(
  '{"acme"}', -- $1 tenants
  '{"acme"}', -- $2 tenants
  '{"acme"}', -- $3 tenants
  'email', -- $4 channel
  '{""}', -- $5 endpoints
  'email', -- $6 channel
  'email', -- $7 channel
  'email', -- $8 channel
  'email', -- $9 channel
  'email', -- $10 channel
  '{"acme"}', -- $11 tenants
  'email', -- $12 channel
  '{}', -- $13 rateKeys
  'email', -- $14 channel
  'email', -- $15 channel
  'email', -- $16 channel
  '{"acme"}' -- $17 tenants
);
deallocate read_lanes_6;

rollback;
