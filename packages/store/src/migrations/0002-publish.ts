/**
 * Checks what the planner needs in order to store a send, and leaves the rest to it, where a fault is a dead letter
 * and not an aborted business transaction. It only appends: no shared lock, no NOTIFY, no key that can collide.
 */
export const publish = String.raw`
create function postrider.is_text(value jsonb, longest integer) returns boolean language sql immutable as
$$ select coalesce(jsonb_typeof(value) = 'string' and char_length(value #>> '{}') between 1 and longest, false) $$;

-- The limits are on compact JSON. Postgres writes a space after each colon and comma, and spells out 1e-9.
create function postrider.is_larger(value jsonb, bytes integer) returns boolean language sql immutable as $$
  select octet_length(json) > bytes and (octet_length(json) > 64::bigint * bytes
    or octet_length(regexp_replace(json, '("(?:[^"\\]|\\.)*")| |\m0\.0{6,}', '\1', 'g')) > bytes)
  from (select value::text as json offset 0) written $$;

create function postrider.is_instant(value text) returns boolean language sql immutable as $$
  select case when value ~ '^[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])T([01][0-9]|2[0-3])(:[0-5][0-9]){2}(\.[0-9]+)?(Z|[+-]([01][0-9]|2[0-3]):[0-5][0-9])$'
    -- The calendar repeats every 400 years, and Postgres has no year 0.
    then extract(day from make_date(400 + left(value, 4)::integer, substr(value, 6, 2)::integer, 1) + (substr(value, 9, 2)::integer - 1))
      = substr(value, 9, 2)::integer
    else false end $$;

create function postrider.is_window(value text) returns boolean language sql immutable as $$
  select coalesce(round(part[1]::numeric * ('{"ms":1,"s":1e3,"m":6e4,"h":36e5,"d":864e5}'::jsonb -> part[2])::numeric)
    between 1 and 30 * 864e5, false)
  from regexp_match(value, '^([0-9]{1,9}(?:\.[0-9]{1,3})?)(ms|s|m|h|d)$') part $$;

-- Runs as its owner, so that a publisher needs no right on any table.
create function postrider.publish(event jsonb) returns uuid
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
  -- Version 7: ids that rise with time keep the events' index compact, however large it grows.
  new_id uuid := lpad(to_hex((date_part('epoch', clock_timestamp()) * 1000)::bigint), 12, '0') || '7' || substr(gen_random_uuid()::text, 16);
  recipients jsonb := nullif(event -> 'to', 'null');
  problem text;
  bytes integer;
begin
  if jsonb_typeof(event) is distinct from 'object' then
    raise invalid_parameter_value using message = 'postrider.publish: the event must be a JSON object',
      hint = 'If your driver encodes JSON itself, pass the object and not its text.';
  end if;
  if jsonb_typeof(recipients) <> 'array' then
    recipients := jsonb_build_array(recipients);
  end if;
  bytes := octet_length(event::text);

  problem := case
    when event - '{notification,idempotencyKey,payload,to,topic,tenant,channels,sendAt,version,dedupeKey,dedupeWindow,traceparent}'::text[] <> '{}'
      then 'unknown field; the fields are notification, idempotencyKey, payload, to, topic, tenant, channels, sendAt, version, dedupeKey and dedupeWindow, and this event has '
        || left(jsonb_path_query_array(event, '$.keyvalue().key')::text, 400)
    when not postrider.is_text(event -> 'notification', 100) or event ->> 'notification' !~ '^[A-Za-z0-9][A-Za-z0-9_.:-]*$'
      then 'notification: must be the id of a notification'
    when not postrider.is_text(event -> 'idempotencyKey', 256)
      then 'idempotencyKey: is required, and must be text of 1 to 256 characters'
    when event ->> 'tenant' is not null and not postrider.is_text(event -> 'tenant', 128)
      then 'tenant: must be text of 1 to 128 characters'
    when (recipients is null) = (event ->> 'topic' is null) then 'to: give either "to" or "topic", and not both'
    when jsonb_array_length(recipients) not between 1 and 1000
      then 'to: must list 1 to 1000 recipients; use a topic for more'
    when event ->> 'version' is not null
      and (jsonb_typeof(event -> 'version') <> 'number' or event ->> 'version' !~ '^([1-9]\d{0,5}|1000000)$')
      then 'version: must be a whole number from 1'
    when event @? 'strict $.payload.**{32} ? (@.type() == "object" || @.type() == "array")'
      then 'payload: is nested more than 32 levels deep; flatten it'
    when event @? 'strict $.**{40}' then 'to: is nested more than 32 levels deep; flatten it'
  end;
  -- Postgres sets an expression up anew in each transaction, so the checks that few events need stand apart.
  if problem is null and (bytes > 256 * 1024 or event ?| '{topic,channels,sendAt,dedupeKey,dedupeWindow,traceparent}') then
    problem := case
      when recipients is null and not postrider.is_text(event -> 'topic', 256)
        then 'topic: must be text of 1 to 256 characters'
      when event ->> 'channels' is not null and (jsonb_typeof(event -> 'channels') <> 'array' or event -> 'channels' = '[]'
        or not '["email","sms","push","slack","webhook","inbox"]' @> (event -> 'channels'))
        then 'channels: must list some of email, sms, push, slack, webhook and inbox'
      when event ->> 'sendAt' is not null and not postrider.is_instant(event ->> 'sendAt')
        then 'sendAt: must be a time with its zone, such as "2027-03-01T09:00:00Z"'
      when (event ->> 'dedupeKey' is null) <> (event ->> 'dedupeWindow' is null)
        then 'dedupeWindow: dedupeKey and dedupeWindow (such as "1h") go together; give both or neither'
      when event ->> 'dedupeKey' is not null and not postrider.is_text(event -> 'dedupeKey', 256)
        then 'dedupeKey: must be text of 1 to 256 characters'
      when event ->> 'dedupeWindow' is not null and not postrider.is_window(event ->> 'dedupeWindow')
        then 'dedupeWindow: must be a duration such as "30s", "5m" or "7d", and at most 30 days'
      when event ->> 'traceparent' is not null and not postrider.is_text(event -> 'traceparent', 256)
        then 'traceparent: must be text of 1 to 256 characters'
      when bytes > 256 * 1024 and postrider.is_larger(event -> 'payload', 256 * 1024)
        then 'payload: is over the limit of 256 KiB; send an id or a link in place of the bulky part'
      when bytes > 10 * 1024 * 1024 and (bytes > 32 * 1024 * 1024 or postrider.is_larger(event - 'payload', 10 * 1024 * 1024))
        then 'to: is over the limit of 10 MiB; store the recipients and name them by id'
    end;
  end if;

  for i in 0 .. coalesce(jsonb_array_length(recipients), 0) - 1 loop
    exit when problem is not null;
    if not postrider.is_text(coalesce(recipients -> i -> 'id', recipients -> i), 256) then
      problem := format('to[%s]: must be an id of 1 to 256 characters, or an object with such an id', i);
    end if;
  end loop;

  if problem is not null then
    raise invalid_parameter_value using message = 'postrider.publish: ' || problem;
  end if;

  insert into postrider.outbox (id, version, weight, notification, tenant, envelope)
  values (new_id, coalesce((event ->> 'version')::integer, 0),
    greatest(coalesce(jsonb_array_length(recipients), 25), bytes / 8192),
    event ->> 'notification', coalesce(event ->> 'tenant', 'default'), event);
  return new_id;
end
$$;

-- Otherwise any role that may use the schema, if only to read the view, could send messages.
revoke execute on function postrider.publish from public;`;
