// JavaScript's white space and Unicode's default-ignorable characters, for which Postgres has no classes.
const SPACE = String.raw`\t-\r \u00a0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000`;
const INVISIBLE = String.raw`\u00ad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufff8\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff`;

/** `postrider.publish` for this release. Only its last migration that changes the function includes it. */
export const publishFunction = String.raw`
-- Runs as its owner, so that a publisher needs no right on any table.
create or replace function postrider.publish(event jsonb) returns uuid
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
  -- Version 7: ids that rise with time keep the events' index compact, however large it grows.
  new_id uuid := lpad(to_hex((date_part('epoch', clock_timestamp()) * 1000)::bigint), 12, '0') || '7' || substr(gen_random_uuid()::text, 16);
  recipients jsonb;
  field text;
  problem text;
  bytes integer;
  sends integer;
  answers_null boolean;
  place bigint;
begin
  if jsonb_typeof(event) is distinct from 'object' then
    raise invalid_parameter_value using message = 'postrider.publish: the event must be a JSON object',
      hint = 'If your driver encodes JSON itself, pass the object and not its text.';
  end if;
  if event ?| '{topic,sendAt,sendAtLocal,dedupeKey,dedupeWindow,replaceKey,traceparent}' then
    foreach field in array '{to,topic,sendAt,sendAtLocal,dedupeKey,dedupeWindow,replaceKey,traceparent}'::text[] loop
      if jsonb_typeof(event -> field) = 'string' and event ->> field !~ '[^${SPACE}${INVISIBLE}]' then
        event := event - field;
      end if;
    end loop;
  end if;
  recipients := nullif(event -> 'to', 'null');
  if jsonb_typeof(recipients) <> 'array' then
    recipients := jsonb_build_array(recipients);
  end if;
  bytes := octet_length(event::text);

  problem := case
    when event - '{notification,idempotencyKey,payload,to,topic,endpoints,tags,except,tenant,channels,sendAt,sendAtLocal,version,dedupeKey,dedupeWindow,replaceKey,canary,traceparent}'::text[] <> '{}'
      then 'unknown field; the fields are notification, idempotencyKey, payload, to, topic, endpoints, tags, except, tenant, channels, sendAt, sendAtLocal, version, dedupeKey, dedupeWindow, replaceKey and canary, and this event has '
        || left(jsonb_path_query_array(event, '$.keyvalue().key')::text, 400)
    when not postrider.is_text(event -> 'notification', 100) or event ->> 'notification' !~ '^[A-Za-z0-9][A-Za-z0-9_.:-]*$'
      then 'notification: must be the id of a notification'
    when not postrider.is_text(event -> 'idempotencyKey', 256)
      then 'idempotencyKey: is required, and must be text of 1 to 256 characters'
    when event ->> 'tenant' is not null and not postrider.is_text(event -> 'tenant', 128)
      then 'tenant: must be text of 1 to 128 characters'
    when jsonb_typeof(event -> 'endpoints') not in ('boolean', 'null') then 'endpoints: must be true or false'
    when event -> 'endpoints' = 'true' and (recipients is not null or event ->> 'topic' is not null)
      then 'endpoints: takes the place of "to" and "topic"; leave those out'
    when (recipients is null) = (event ->> 'topic' is null) and event -> 'endpoints' is distinct from 'true'
      then 'to: give either "to" or "topic", and not both'
    when jsonb_array_length(recipients) > 1000
      then 'to: must list at most 1000 recipients; use a topic for more'
    when event ->> 'version' is not null
      and (jsonb_typeof(event -> 'version') <> 'number' or event ->> 'version' !~ '^([1-9]\d{0,5}|1000000)$')
      then 'version: must be a whole number from 1'
    when event @? 'strict $.payload.**{32} ? (@.type() == "object" || @.type() == "array")'
      then 'payload: is nested more than 32 levels deep; flatten it'
    when event @? 'strict $.**{40}' then 'to: is nested more than 32 levels deep; flatten it'
  end;
  -- Postgres sets an expression up anew in each transaction, so the checks that few events need stand apart.
  if problem is null and (bytes > 256 * 1024 or event ?| '{topic,tags,except,channels,sendAt,sendAtLocal,dedupeKey,dedupeWindow,replaceKey,canary,traceparent}') then
    problem := case
      when event ->> 'topic' is not null and not postrider.is_text(event -> 'topic', 256)
        then 'topic: must be text of 1 to 256 characters'
      when event ->> 'channels' is not null and (jsonb_typeof(event -> 'channels') <> 'array' or event -> 'channels' = '[]'
        or not (select jsonb_agg(name) from postrider.known_channel) @> (event -> 'channels'))
        then 'channels: must list some of ' || (select string_agg(name, ', ' order by name) from postrider.known_channel)
          || '; a channel of your own joins them when postrider migrate, or any role, runs with its config'
      when event ->> 'sendAt' is not null and not postrider.is_pasted_instant(event ->> 'sendAt')
        then 'sendAt: must be a time with its zone, such as "2027-03-01T09:00:00Z"'
      when event ->> 'sendAtLocal' is not null and postrider.is_local_time(event ->> 'sendAtLocal') is not true
        then 'sendAtLocal: must be a date and a time with no zone, such as "2027-03-01T09:00"; for one moment everywhere, use sendAt'
      when event ->> 'sendAt' is not null and event ->> 'sendAtLocal' is not null
        then 'sendAtLocal: give either "sendAt" or "sendAtLocal", and not both'
      when event ->> 'except' is not null and case when jsonb_typeof(event -> 'except') <> 'array' then true
        else jsonb_array_length(event -> 'except') > 1000
          or exists (select from jsonb_array_elements(event -> 'except') id where not postrider.is_text(id, 256)) end
        then 'except: must list at most 1000 recipients'' ids, such as ["ana"]'
      when event ->> 'tags' is not null and case when jsonb_typeof(event -> 'tags') <> 'array' then true
        else jsonb_array_length(event -> 'tags') > 100
          or exists (select from jsonb_array_elements(event -> 'tags') tag where not postrider.is_text(tag, 128)) end
        then 'tags: must list at most 100 tags of 1 to 128 characters, such as ["project:7"]'
      when (event ->> 'dedupeKey' is null) <> (event ->> 'dedupeWindow' is null)
        then 'dedupeWindow: dedupeKey and dedupeWindow (such as "1h") go together; give both or neither'
      when event ->> 'dedupeKey' is not null and not postrider.is_text(event -> 'dedupeKey', 256)
        then 'dedupeKey: must be text of 1 to 256 characters'
      when event ->> 'dedupeWindow' is not null and not postrider.is_window(event ->> 'dedupeWindow')
        then 'dedupeWindow: must be a duration such as "30s", "5m" or "7d", and at most 30 days'
      when event ->> 'replaceKey' is not null and not postrider.is_text(event -> 'replaceKey', 256)
        then 'replaceKey: must be text of 1 to 256 characters'
      when event ->> 'canary' is not null and case when jsonb_typeof(event -> 'canary') <> 'object' then true
        else (event -> 'canary') - '{size,wait}'::text[] <> '{}' or ((event #> '{canary,size}')::text ~ '^([1-9]\d{0,4}|100000)$'
          and postrider.is_window(event #>> '{canary,wait}')) is not true end
        then 'canary: must be like { "size": 1000, "wait": "15m" }, with a size of at most 100000'
      when event ->> 'canary' is not null and event ->> 'sendAtLocal' is not null
        then 'canary: cannot go with sendAtLocal, since early zones would wait for the sample in late ones; use sendAt'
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
    elsif coalesce(recipients -> i ->> 'id', recipients ->> i) ~ '^whep_[0-9a-f]{32}$' or recipients -> i -> 'webhook' ? 'endpointId' then
      problem := format('to[%s]: is a tenant''s endpoint; reach it with endpoints: true', i);
    end if;
  end loop;

  if problem is null and event ->> 'tenant' is null then
    -- The library sets this for one call. It throws the error itself, so that the caller's transaction stays usable.
    answers_null := current_setting('postrider.null_if_tenant_required', true) = 'on';
    if answers_null then
      perform set_config('postrider.null_if_tenant_required', '', true);
    end if;
    if exists (select from postrider.running_config where require_tenant) then
      if answers_null then
        perform set_config('postrider.settled', '', true);
        return null;
      end if;
      problem := 'tenant: is required, because the config sets requireTenant';
    end if;
  end if;
  if problem is not null then
    raise invalid_parameter_value using message = 'postrider.publish: ' || problem;
  end if;

  -- The library sets this for one call, to what the notification's schema made of the payload.
  if current_setting('postrider.settled', true) <> '' then
    event := event || jsonb_build_object('settled', current_setting('postrider.settled'));
    bytes := bytes + octet_length(current_setting('postrider.settled'));
    perform set_config('postrider.settled', '', true);
  end if;

  -- In the publisher's own commit, so that what it replaces cannot go however late the planner is.
  if event ->> 'replaceKey' is not null then
    place := nextval('postrider.replace_seq');
    insert into postrider.replacement as earlier (tenant, recipient, key, notification, idempotency_key, since, latest)
    select coalesce(event ->> 'tenant', 'default'), id, event ->> 'replaceKey', event ->> 'notification', event ->> 'idempotencyKey', 0, place
    from (select coalesce(one ->> 'id', one #>> '{}') from jsonb_array_elements(coalesce(recipients, '[""]')) one
      except select jsonb_array_elements_text(nullif(event -> 'except', 'null'))) named (id) order by id
    on conflict (tenant, recipient, key) do update set
      since = case when (earlier.notification, earlier.idempotency_key) = (excluded.notification, excluded.idempotency_key)
        then earlier.since else excluded.latest end,
      notification = excluded.notification, idempotency_key = excluded.idempotency_key, latest = excluded.latest, at = excluded.at
    where excluded.latest > earlier.latest;
    event := event || jsonb_build_object('replaceSeq', place);
  end if;

  sends := coalesce(jsonb_array_length(recipients), 25);
  if event -> 'endpoints' = 'true' then
    sends := (select count(*) from postrider.endpoint where tenant = coalesce(event ->> 'tenant', 'default'));
  end if;

  -- The envelope does not repeat the columns, except to show that the default tenant was named.
  insert into postrider.outbox (id, version, weight, notification, tenant, envelope)
  values (new_id, coalesce((event ->> 'version')::integer, 0),
    greatest(1, sends, bytes / 8192),
    event ->> 'notification', coalesce(event ->> 'tenant', 'default'),
    event - case when event ->> 'tenant' = 'default' then '{notification}' else '{notification,tenant}' end::text[]);
  return new_id;
end
$$;`;
