-- Reads what policy needs to know of a batch of events.
-- Written by test/store/hot-statements.test.ts. CONTRIBUTING.md says how to use it and renew it.

begin;
select where concat(
  set_config('enable_seqscan', 'off', true), set_config('enable_bitmapscan', 'off', true),
  set_config('enable_mergejoin', 'off', true), set_config('enable_hashjoin', 'off', true), set_config('jit', 'off', true),
  set_config('plan_cache_mode', 'force_generic_plan', true),
  set_config('idle_in_transaction_session_timeout', '10s', true)) is null;

prepare load_facts_1 as
select
  floor(date_part('epoch', postrider.now ()) * 1000 + 0.001) as "now",
  exists (
    select
    from
      postrider.installation
    where
      installation.sandboxed
  ) as "sandboxed",
  (
    select
      json_agg(json_build_object('id', tenant.id, 'settings', tenant.settings))
    from
      postrider.tenant
    where
      tenant.id = any ($1::text[])
  ) as "found";

explain execute load_facts_1(
  '{}' -- $1 ids
);
deallocate load_facts_1;

prepare load_facts_2 as
select
  *
from
  (
    select
      wanted.index as "index",
      coalesce(
        case
          when exists (
            select
            from
              postrider.stop
          ) then (
            select
              stop.recipient
            from
              postrider.stop
            where
              (
                (
                  stop.recipient = any (array[wanted.recipient, ''])
                  and stop.tenant = any (array[wanted.tenant, ''])
                )
                and (
                  (
                    stop.notification in (wanted.notification, '')
                    and true
                    and (
                      wanted."publishedAt" <= stop.as_of
                      and wanted."publishedAt" >= coalesce(stop.since, '-infinity')
                      and wanted."publishedAt" < coalesce(stop.until, 'infinity')
                      and coalesce(
                        case
                          when stop.keys is not null then stop.keys -> encode(sha256(convert_to(wanted."idempotencyKey", 'UTF8')), 'hex') = 'true'
                        end,
                        case
                          when wanted."dueAt" > stop.as_of then stop.scheduled
                          else stop.due
                        end
                      )
                    )
                    and not false
                  )
                ) is true
                and stop.channels is null
              )
            order by
              1
            limit
              1
          )
        end,
        coalesce(
          case
            when exists (
              select
              from
                postrider.cancellation
              where
                cancellation.idempotency_key > ''
            ) then (
              select
                cancellation.recipient
              from
                postrider.cancellation
              where
                (
                  cancellation.recipient = ''
                  and cancellation.idempotency_key = wanted."idempotencyKey"
                  and cancellation.tenant = wanted.tenant
                  and cancellation.notification = wanted.notification
                )
              limit
                1
            )
          end,
          case
            when exists (
              select
              from
                postrider.cancellation
              where
                (
                  idempotency_key = ''
                  or tenant = ''
                  or notification = ''
                  or recipient <> ''
                )
                and cancellation.recipient = ''
            ) then (
              select
                cancellation.recipient
              from
                postrider.cancellation
              where
                cancellation.recipient = ''
                and cancellation.tenant = any (array[wanted.tenant, ''])
                and (
                  idempotency_key = ''
                  or tenant = ''
                  or notification = ''
                  or recipient <> ''
                )
                and (
                  (
                    cancellation.idempotency_key = any (array[wanted."idempotencyKey", ''])
                    and cancellation.tenant = any (array[wanted.tenant, ''])
                    and cancellation.notification = any (array[wanted.notification, ''])
                    and cancellation.recipient = any (array[wanted.recipient, ''])
                  )
                  and (
                    cancellation.idempotency_key <> ''
                    or (
                      wanted."publishedAt" <= cancellation.at
                      and true
                      and not false
                    )
                  )
                ) is true
              limit
                1
            )
          end,
          case
            when exists (
              select
              from
                postrider.cancellation
              where
                (
                  idempotency_key = ''
                  or tenant = ''
                  or notification = ''
                  or recipient <> ''
                )
                and cancellation.recipient > ''
            ) then (
              select
                cancellation.recipient
              from
                postrider.cancellation
              where
                (
                  cancellation.recipient = wanted.recipient
                  and cancellation.tenant = wanted.tenant
                )
                and (
                  idempotency_key = ''
                  or tenant = ''
                  or notification = ''
                  or recipient <> ''
                )
                and (
                  (
                    cancellation.idempotency_key = any (array[wanted."idempotencyKey", ''])
                    and cancellation.tenant = any (array[wanted.tenant, ''])
                    and cancellation.notification = any (array[wanted.notification, ''])
                    and cancellation.recipient = any (array[wanted.recipient, ''])
                  )
                  and (
                    cancellation.idempotency_key <> ''
                    or (
                      wanted."publishedAt" <= cancellation.at
                      and true
                      and not false
                    )
                  )
                ) is true
              limit
                1
            )
          end,
          case
            when starts_with(wanted.recipient, 'whep_') then case
              when wanted.recipient ~ '^whep_[0-9a-f]{32}$' then case
                when (
                  select
                    endpoint.id
                  from
                    postrider.endpoint
                  where
                    (
                      endpoint.tenant = wanted.tenant
                      and endpoint.id = wanted.recipient
                    )
                ) is null then wanted.recipient
              end
            end
          end
        )
      ) as "cancelled",
      (
        case
          when wanted."replaceKey" is not null then (
            select
              probed.*
            from
              (
                select
                  unnest(array[''::text, nullif(wanted.recipient::text, '')]) as value
              ) each_recipient,
              lateral (
                select
                  replacement.recipient
                from
                  postrider.replacement
                where
                  (
                    (
                      replacement.tenant = wanted.tenant
                      and replacement.key = wanted."replaceKey"
                    )
                    and replacement.recipient = each_recipient.value
                    and replacement.latest > wanted."replaceSeq"
                    and (
                      replacement.since > wanted."replaceSeq"
                      or (replacement.notification, replacement.idempotency_key) <> (wanted.notification, wanted."idempotencyKey")
                    )
                  )
                offset
                  0
              ) probed
            order by
              1
            limit
              1
          )
        end
      ) as "replaced",
      (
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
          (
            select
              probed.*
            from
              (
                select
                  unnest(array[''::text, nullif(wanted.recipient::text, '')]) as value
              ) each_recipient,
              lateral (
                select
                  *
                from
                  postrider.preference
                where
                  preference.tenant = wanted.tenant
                  and preference.recipient = each_recipient.value
                offset
                  0
              ) probed
          ) "choice"
      ) as "preferences",
      coalesce(
        case
          when starts_with(wanted.recipient, 'whep_') then case
            when wanted.recipient ~ '^whep_[0-9a-f]{32}$' then (
              select
                endpoint.profile
              from
                postrider.endpoint
              where
                (
                  endpoint.tenant = wanted.tenant
                  and endpoint.id = wanted.recipient
                )
            )
          end
        end,
        (
          select
            recipient.profile
          from
            postrider.recipient
          where
            (
              recipient.tenant = wanted.tenant
              and recipient.id = wanted.recipient
            )
        )
      ) as "stored",
      case
        when starts_with(wanted.recipient, 'whep_') then case
          when wanted.recipient ~ '^whep_[0-9a-f]{32}$' then (
            select
              coalesce(endpoint.disabled_why, 'enabled')
            from
              postrider.endpoint
            where
              (
                endpoint.tenant = wanted.tenant
                and endpoint.id = wanted.recipient
              )
          )
        end
      end as "endpoint",
      (
        select
          json_build_object(
            'sendId',
            send.id,
            'payloadHash',
            send.payload_hash,
            'deliveries',
            coalesce(
              (
                select
                  json_agg(
                    json_build_object(
                      'id',
                      delivery.id,
                      'sendId',
                      delivery.send_id,
                      'channel',
                      delivery.channel,
                      'state',
                      delivery.state,
                      'reason',
                      delivery.reason
                    )
                  )
                from
                  postrider.delivery
                where
                  delivery.send_id = send.id
              ),
              '[]'
            )
          )
        from
          postrider.send
        where
          (
            send.tenant = wanted.tenant
            and send.notification = wanted.notification
            and send.idempotency_key = wanted."idempotencyKey"
            and send.recipient = wanted.recipient
          )
      ) as "prior"
    from
      (
        select
          unnest($1::integer[]) as "index",
          unnest($2::text[]) collate "C" as "tenant",
          unnest($3::text[]) collate "C" as "notification",
          unnest($4::text[]) collate "C" as "idempotencyKey",
          unnest($5::text[]) collate "C" as "recipient",
          to_timestamp(unnest($6::float8[]) / 1000) as "publishedAt",
          to_timestamp(unnest($7::float8[]) / 1000) as "dueAt",
          unnest($8::text[]) collate "C" as "replaceKey",
          unnest($9::bigint[]) as "replaceSeq"
      ) "wanted"
    offset
      0
  ) found
where
  cancelled is not null
  or replaced is not null
  or preferences is not null
  or stored is not null
  or prior is not null;

explain execute load_facts_2(
  '{}', -- $1 wanted.index
  '{}', -- $2 wanted.tenant
  '{}', -- $3 wanted.notification
  '{}', -- $4 wanted.idempotencyKey
  '{}', -- $5 wanted.recipient
  '{}', -- $6 wanted.publishedAt
  '{}', -- $7 wanted.dueAt
  '{}', -- $8 wanted.replaceKey
  '{}' -- $9 wanted.replaceSeq
);
deallocate load_facts_2;

prepare load_facts_3 as
select
  "hash",
  "tenant",
  "reason"
from
  postrider.suppression
where
  suppression.hash = any ($1::text[]);

explain execute load_facts_3(
  '{}' -- $1
);
deallocate load_facts_3;

rollback;
