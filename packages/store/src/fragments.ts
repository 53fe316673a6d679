import { type SQL, sql } from "drizzle-orm";

/** Through `text`, because drivers disagree on whether a JSON parameter is already encoded. */
export function jsonb(value: unknown): SQL {
  return sql`${JSON.stringify(value)}::text::jsonb`;
}

/** As one parameter: drizzle would expand a bare array into a list of them. */
export function array(values: readonly (string | number)[], type: "text" | "uuid" | "integer" | "bigint"): SQL {
  return sql`${sql.param(values)}::${sql.raw(type)}[]`;
}

/** A time as epoch milliseconds. */
export function epochMs(time: string): SQL {
  return sql.raw(`floor(date_part('epoch', ${time}) * 1000 + 0.001)`);
}

/** How far ahead of the database's clock a time is, in milliseconds. */
export function msUntil(time: string): SQL {
  return sql.raw(`(date_part('epoch', ${time} - postrider.now()) * 1000)`);
}

export function ago(ms: number): SQL {
  return sql`(postrider.now() - ${ms}::float8 * interval '1 millisecond')`;
}

export function ahead(ms: number): SQL {
  return ago(-ms);
}

/**
 * Walks the distinct values of `columns`, starting after `after` and wrapping round, with one index probe for each,
 * however many rows share a value. `source` is a table with a where clause. The result has the columns and `turn`.
 * It walks backwards, to meet each value's newest rows: its oldest are dead index entries until the next vacuum.
 */
export function inTurn(columns: readonly string[], source: SQL, after: SQL, limit: number): SQL {
  const named = (prefix: string): SQL => sql.raw(columns.map((column) => prefix + column).join(", "));
  const list = named("");
  const order = sql.raw(columns.map((column) => `${column} desc`).join(", "));
  const following = (previous: SQL): SQL => sql`(
    (select ${list} from ${source} and (${list}) < (${previous}) order by ${order} limit 1)
    union all (select ${list} from ${source} order by ${order} limit 1) limit 1)`;
  return sql`(
    with recursive walk(${list}, ${named("first_")}, turn) as (
      select ${list}, ${list}, 1 from ${following(after)} head
      union all
      select ${named("step.")}, ${named("walk.first_")}, walk.turn + 1
      from walk cross join lateral ${following(named("walk."))} step
      where (${named("step.")}) <> (${named("walk.first_")}) and walk.turn < ${limit}
    ) select ${list}, turn from walk)`;
}

/** The columns of a `DeliveryRef`, given delivery `d` and its send `s`. */
export const DELIVERY_REF = sql.raw(
  "d.id as delivery_id, d.tenant, d.notification, s.idempotency_key, s.recipient, d.channel, d.reason, d.provider",
);

/** Assignments that end delivery `d` without hiding that it was, or may have been, taken. */
export function ending(state: "dead" | "skipped", reason: string): SQL {
  return sql`state = (case when d.reached then 'accepted' when d.doubt_since is not null then 'uncertain'
      else ${state} end)::postrider.state,
    reason = case when not d.reached then ${reason} end,
    doubt_since = case when not d.reached then d.doubt_since end,
    next_attempt_at = null, changed_at = postrider.now()`;
}

/** The send `s` of delivery `d`, by an index probe whatever the planner believes of the tables' sizes. */
export const WITH_SEND = sql.raw("cross join lateral (select * from postrider.send where id = d.send_id offset 0) s");

/** A time as ISO 8601 text, which every driver returns alike. */
export function iso(time: string): SQL {
  return sql.raw(`to_char((${time}) at time zone 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"')`);
}

/** Finds one recipient's sends or subscriptions. The collation is that of the indexes made for this alone. */
export function ofRecipient(id: string): SQL {
  return sql`recipient collate "POSIX" = ${id}`;
}

/** All of the conditions that are given. */
export function all(...conditions: (SQL | undefined | false | "")[]): SQL {
  return sql.join([sql`true`, ...conditions.filter((it): it is SQL => Boolean(it))], sql` and `);
}

/** `column = value`, or no condition for a filter that was left out. */
export function is(column: string, value: string | undefined): SQL | undefined {
  return value === undefined ? undefined : sql`${sql.raw(column)} = ${value}`;
}
