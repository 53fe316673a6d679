-- Claims admitted deliveries, and reads all that sending them needs.
-- Written by test/store/hot-statements.test.ts. CONTRIBUTING.md says how to use it and renew it.

begin;
select where concat(
  set_config('enable_seqscan', 'off', true), set_config('enable_bitmapscan', 'off', true),
  set_config('enable_mergejoin', 'off', true), set_config('enable_hashjoin', 'off', true), set_config('jit', 'off', true),
  set_config('plan_cache_mode', 'force_generic_plan', true),
  set_config('idle_in_transaction_session_timeout', '10s', true)) is null;

prepare claim_1 as
with
  mine as materialized (
    select
      given.*,
      (locked.state = 'queued')::integer as fresh
    from
      (
        select
          unnest($1::uuid[]) as "id",
          unnest($2::integer[]) as "admission",
          unnest($3::integer[]) as "claimToken",
          unnest($4::text[]) collate "C" as "provider"
      ) "given"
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
          skip locked
      ) "locked"
    where
      locked.admission = given.admission
      and (
        locked.state = 'queued'
        or (
          locked.state = 'sending'
          and locked.claim_token = given."claimToken"
        )
      )
  ),
  "claimed" as (
    update postrider.delivery
    set
      "state" = $5,
      "claim" = delivery.claim + mine.fresh,
      "attempts" = delivery.attempts + mine.fresh,
      "claim_token" = mine."claimToken",
      "provider" = mine.provider,
      "lapsed" = $6,
      "changed_at" = postrider.now (),
      "lease_until" = (postrider.now () + ($7::float8::float8 * interval '1 millisecond'))
    from
      mine
    where
      delivery.id = any (array[mine.id])
    returning
      postrider.delivery.*
  )
select
  claimed.id as "id",
  claimed.claim as "claim",
  claimed.send_id as "sendId",
  claimed.endings as "endings",
  claimed.resent as "resent",
  claimed.address_marks as "addressMarks",
  its_send.tenant as "tenant",
  its_send.idempotency_key as "idempotencyKey",
  its_send.recipient as "recipient",
  its_send.erased as "erased",
  its_send.inline as "inline",
  claimed.attempts - 1 as "attempts",
  floor(date_part('epoch', claimed.changed_at) * 1000 + 0.001) as "now",
  floor(date_part('epoch', its_send.published_at) * 1000 + 0.001) as "publishedAt",
  floor(date_part('epoch', its_send.due_at) * 1000 + 0.001) as "dueAt",
  floor(date_part('epoch', claimed.deadline_at) * 1000 + 0.001) as "deadlineAt",
  floor(date_part('epoch', claimed.doubt_since) * 1000 + 0.001) as "doubtSince",
  (
    select
      frozen_message.frozen
    from
      postrider.frozen_message
    where
      claimed.claim > 1
      and frozen_message.delivery_id = claimed.id
  ) as "frozen",
  floor(
    date_part(
      'epoch',
      (
        select
          frozen_message.repeat_until
        from
          postrider.frozen_message
        where
          claimed.claim > 1
          and frozen_message.delivery_id = claimed.id
      )
    ) * 1000 + 0.001
  ) as "repeatUntil",
  its_send.event_id is null as "digest",
  content.payload as "payload",
  content.version as "version",
  content.settled as "settled",
  (content.id::text || content.encrypted) as "encrypted",
  content.options ->> 'traceparent' as "traceparent",
  coalesce(
    case
      when starts_with(its_send.recipient, 'whep_') then case
        when its_send.recipient ~ '^whep_[0-9a-f]{32}$' then (
          select
            endpoint.profile
          from
            postrider.endpoint
          where
            (
              endpoint.tenant = its_send.tenant
              and endpoint.id = its_send.recipient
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
          recipient.tenant = its_send.tenant
          and recipient.id = its_send.recipient
        )
    )
  ) as "stored",
  case
    when starts_with(its_send.recipient, 'whep_') then case
      when its_send.recipient ~ '^whep_[0-9a-f]{32}$' then (
        select
          coalesce(endpoint.disabled_why, 'enabled')
        from
          postrider.endpoint
        where
          (
            endpoint.tenant = its_send.tenant
            and endpoint.id = its_send.recipient
          )
      )
    end
  end as "endpoint",
  (
    select
      tenant.settings
    from
      postrider.tenant
    where
      tenant.id = claimed.tenant
  ) as "tenantSettings",
  (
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
              stop.recipient = any (array[its_send.recipient, ''])
              and stop.tenant = any (array[its_send.tenant, ''])
            )
            and (
              (
                stop.notification in (its_send.notification, '')
                and its_send.event_id is not null
                and (
                  its_send.published_at <= stop.as_of
                  and its_send.published_at >= coalesce(stop.since, '-infinity')
                  and its_send.published_at < coalesce(stop.until, 'infinity')
                  and coalesce(
                    case
                      when stop.keys is not null then stop.keys -> encode(sha256(convert_to(its_send.idempotency_key, 'UTF8')), 'hex') = 'true'
                    end,
                    case
                      when its_send.due_at > stop.as_of then stop.scheduled
                      else stop.due
                    end
                  )
                )
                and (
                  stop.channels is null
                  or stop.channels @> to_jsonb(claimed.channel::text)
                )
                and not (
                  (
                    select
                      true
                    from
                      postrider.note
                    where
                      note.send_id = any (array[its_send.id, its_send.digest_id])
                      and (
                        note.kind in ('revived', 'replayed', 'resent')
                        or (
                          note.kind = 'fell_back'
                          and stop.channels is not null
                        )
                      )
                      and note.at > stop.as_of
                    limit
                      1
                  ) is not null
                )
              )
            ) is true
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
                and cancellation.idempotency_key = its_send.idempotency_key
                and cancellation.tenant = its_send.tenant
                and cancellation.notification = its_send.notification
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
              and cancellation.tenant = any (array[its_send.tenant, ''])
              and (
                idempotency_key = ''
                or tenant = ''
                or notification = ''
                or recipient <> ''
              )
              and (
                (
                  cancellation.idempotency_key = any (array[its_send.idempotency_key, ''])
                  and cancellation.tenant = any (array[its_send.tenant, ''])
                  and cancellation.notification = any (array[its_send.notification, ''])
                  and cancellation.recipient = any (array[its_send.recipient, ''])
                )
                and (
                  cancellation.idempotency_key <> ''
                  or (
                    its_send.published_at <= cancellation.at
                    and its_send.event_id is not null
                    and not (
                      (
                        select
                          true
                        from
                          postrider.note
                        where
                          note.send_id = any (array[its_send.id, its_send.digest_id])
                          and (
                            note.kind in ('revived', 'replayed', 'resent')
                            or (
                              note.kind = 'fell_back'
                              and false
                            )
                          )
                          and note.at > cancellation.at
                        limit
                          1
                      ) is not null
                    )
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
                cancellation.recipient = its_send.recipient
                and cancellation.tenant = its_send.tenant
              )
              and (
                idempotency_key = ''
                or tenant = ''
                or notification = ''
                or recipient <> ''
              )
              and (
                (
                  cancellation.idempotency_key = any (array[its_send.idempotency_key, ''])
                  and cancellation.tenant = any (array[its_send.tenant, ''])
                  and cancellation.notification = any (array[its_send.notification, ''])
                  and cancellation.recipient = any (array[its_send.recipient, ''])
                )
                and (
                  cancellation.idempotency_key <> ''
                  or (
                    its_send.published_at <= cancellation.at
                    and its_send.event_id is not null
                    and not (
                      (
                        select
                          true
                        from
                          postrider.note
                        where
                          note.send_id = any (array[its_send.id, its_send.digest_id])
                          and (
                            note.kind in ('revived', 'replayed', 'resent')
                            or (
                              note.kind = 'fell_back'
                              and false
                            )
                          )
                          and note.at > cancellation.at
                        limit
                          1
                      ) is not null
                    )
                  )
                )
              ) is true
            limit
              1
          )
        end,
        case
          when starts_with(its_send.recipient, 'whep_') then case
            when its_send.recipient ~ '^whep_[0-9a-f]{32}$' then case
              when (
                select
                  endpoint.id
                from
                  postrider.endpoint
                where
                  (
                    endpoint.tenant = its_send.tenant
                    and endpoint.id = its_send.recipient
                  )
              ) is null then its_send.recipient
            end
          end
        end
      )
    ) is not null
  ) as "cancelled",
  (
    case
      when its_send.replace_key is not null then (
        select
          probed.*
        from
          (
            select
              unnest(array[''::text, nullif(its_send.recipient::text, '')]) as value
          ) each_recipient,
          lateral (
            select
              replacement.recipient
            from
              postrider.replacement
            where
              (
                (
                  replacement.tenant = its_send.tenant
                  and replacement.key = its_send.replace_key
                )
                and replacement.recipient = each_recipient.value
                and replacement.latest > its_send.replace_seq
                and (
                  replacement.since > its_send.replace_seq
                  or (replacement.notification, replacement.idempotency_key) <> (its_send.notification, its_send.idempotency_key)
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
  ) is not null as "replaced",
  claimed.route_rank is not null
  and exists (
    select
    from
      postrider.delivery
    where
      delivery.send_id = claimed.send_id
      and delivery.state in ('accepted', 'delivered')
    offset
      0
  ) as "superseded",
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
              unnest(array[''::text, nullif(its_send.recipient::text, '')]) as value
          ) each_recipient,
          lateral (
            select
              *
            from
              postrider.preference
            where
              preference.tenant = its_send.tenant
              and preference.recipient = each_recipient.value
            offset
              0
          ) probed
      ) "choice"
  ) as "preferences",
  case
    when exists (
      select
      from
        postrider.address_opt_out
    ) then (
      select
        json_agg(
          json_build_object(
            'scope',
            address_opt_out.scope,
            'seq',
            address_opt_out.seq,
            'channel',
            claimed.channel,
            'enabled',
            false,
            'isDefault',
            false,
            'ofAddress',
            true,
            'replaced',
            null
          )
        )
      from
        postrider.address_opt_out
      where
        address_opt_out.mark = any (
          array(
            select
              left(hash, 16)
            from
              unnest(addresses.hashes) hash
          )
        )
        and (
          address_opt_out.tenant = ''
          or address_opt_out.tenant = its_send.tenant
        )
        and address_opt_out.recipient <> its_send.recipient
    )
  end as "addressOptOuts",
  exists (
    select
    from
      postrider.installation
    where
      installation.sandboxed
  ) as "sandboxed",
  case
    when exists (
      select
      from
        postrider.template
    ) then json_build_array(
      (
        select
          max(template.id)
        from
          postrider.template
        where
          (
            template.tenant = ''
            and template.notification = claimed.notification
          )
      ),
      (
        select
          max(template.id)
        from
          postrider.template
        where
          (
            template.tenant = claimed.tenant
            and template.notification = claimed.notification
          )
      )
    )
  end as "templateRevisions",
  (
    select
      json_agg(
        json_build_object('hash', suppression.hash, 'reason', suppression.reason, 'tenant', suppression.tenant)
      )
    from
      postrider.suppression
    where
      suppression.hash = any (addresses.hashes)
      and (
        suppression.tenant = ''
        or suppression.tenant = claimed.tenant
      )
  ) as "suppressions",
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
                unnest(array[claimed.tenant] || ''::text) as value
            ) each_tenant,
            lateral (
              select
                *
              from
                postrider.hold
              where
                hold.channel = claimed.channel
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
                unnest(array_remove(addresses.hashes, '')) as value
            ) each_address,
            lateral (
              select
                *
              from
                postrider.hold
              where
                hold.channel = claimed.channel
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
        coalesce(pause.tenant, '') collate "C" = any (array[claimed.tenant] || ''::text)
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
        json_build_object(
          'kind',
          pause.kind,
          'actor',
          pause.actor,
          'detail',
          pause.detail,
          'at',
          to_char((pause.at) at time zone 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"'),
          'endsAt',
          to_char((pause.ends_at) at time zone 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"')
        )
      from
        postrider.pause
      where
        coalesce(pause.tenant, '') collate "C" = any (array[its_send.tenant] || ''::text)
        and pause.idempotency_key is not null
        and coalesce(pause.notification = its_send.notification, true)
        and coalesce(pause.channel = claimed.channel, true)
        and (
          its_send.idempotency_key = pause.idempotency_key
          and (
            pause.canary_id is null
            or (
              select
                true
              from
                postrider.sample
              where
                sample.send_id = its_send.id
            ) is null
          )
          or (
            its_send.event_id is null
            and (
              select
                true
              from
                postrider.send "paused_item"
              where
                paused_item.digest_id = its_send.id
                and paused_item.idempotency_key = pause.idempotency_key
                and (
                  pause.canary_id is null
                  or (
                    select
                      true
                    from
                      postrider.sample
                    where
                      sample.send_id = paused_item.id
                  ) is null
                )
                and (
                  select
                    paused_item_delivery.state = 'digested'
                  from
                    postrider.delivery "paused_item_delivery"
                  where
                    (
                      paused_item_delivery.send_id = paused_item.id
                      and paused_item_delivery.channel = claimed.channel
                    )
                )
              limit
                1
            ) is not null
          )
        )
      order by
        pause.kind = 'canary'
      limit
        1
    )
  end as "keyPause"
from
  "claimed"
  cross join lateral (
    select
      *
    from
      postrider.send "its_send"
    where
      its_send.id = claimed.send_id
    limit
      1
  ) "its_send"
  left join lateral (
    (
      select
        event.id,
        event.payload,
        event.version,
        event.encrypted,
        event.settled,
        event.options
      from
        postrider.event
      where
        its_send.payload is null
        and event.id = its_send.event_id
      limit
        1
    )
    union all
    select
      its_send.event_id,
      its_send.payload,
      its_send.version,
      its_send.encrypted,
      null,
      null
    where
      its_send.payload is not null
  ) "content" on true
  cross join lateral (
    select
      array(
        select
          jsonb_array_elements_text(
            coalesce(
              its_send.inline_hashes -> claimed.channel,
              coalesce(
                case
                  when starts_with(its_send.recipient, 'whep_') then case
                    when its_send.recipient ~ '^whep_[0-9a-f]{32}$' then (
                      select
                        endpoint.hashes
                      from
                        postrider.endpoint
                      where
                        (
                          endpoint.tenant = its_send.tenant
                          and endpoint.id = its_send.recipient
                        )
                    )
                  end
                end,
                (
                  select
                    recipient.hashes
                  from
                    postrider.recipient
                  where
                    (
                      recipient.tenant = its_send.tenant
                      and recipient.id = its_send.recipient
                    )
                )
              ) -> claimed.channel
            )
          )
      ) as hashes
    limit
      1
  ) addresses;

explain execute claim_1(
  '{"00000000-0000-7000-8000-000000000001"}', -- $1 given.id
  '{1}', -- $2 given.admission
  '{}', -- $3 given.claimToken
  '{}', -- $4 given.provider
  'sending', -- $5
  'false', -- $6
  '60000' -- $7 leaseMs
);
deallocate claim_1;

rollback;
