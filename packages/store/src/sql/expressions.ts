import type { DeliveryState } from "@postrider/core";
import { and, type Column, eq, type SQL, type SQLWrapper, sql } from "drizzle-orm";
import type { PgColumn } from "drizzle-orm/pg-core";
import { delivery, type Stage, tenantErasure } from "../schema/index.ts";
import { commas, nameOf } from "./statement.ts";

/** How many rows there are, or how many meet a condition. It is an integer, because drivers return a bigint as text. */
export function countOf(condition?: SQL): SQL<number> {
  return condition ? sql`(count(*) filter (where ${condition}))::integer` : sql`count(*)::integer`;
}

export function exists(from: SQL): SQL<boolean> {
  return sql`exists (select from ${from})`;
}

export const anyDelivery = (where: SQL): SQL<boolean> => exists(sql`${delivery} where ${where}`);

export const isBeingErased = (tenant: SQLWrapper): SQL<boolean> =>
  exists(sql`${tenantErasure} where ${tenantErasure.tenant} = ${tenant}`);

/** Through `text`, because drivers disagree on whether a JSON parameter is already encoded. */
export function jsonValue(value: unknown): SQL {
  return sql`${JSON.stringify(value)}::text::jsonb`;
}

/** Reads JSON as text, because an application's driver may be set to rename the keys inside it. */
export function verbatim<C extends PgColumn>(column: C): SQL<C["_"]["data"]> {
  return sql`${column}::text`.mapWith(JSON.parse);
}

/** The list is one parameter. drizzle's `inArray` makes one for each value, and so a new statement for each length. */
export function isAny(column: Column, values: readonly string[]): SQL {
  return sql`${column} = any (${sql.param(values)}::${sql.raw(column.getSQLType() === "uuid" ? "uuid" : "text")}[])`;
}

/** For our own constants alone. They go into the text, since Postgres cannot match a partial index to a parameter. */
export function isIn(column: SQLWrapper, constants: readonly string[]): SQL<boolean> {
  return sql`${column} in (${sql.raw(constants.map((it) => `'${it}'`).join(", "))})`;
}

/** Finds deliveries through the index of their stage. */
export const inStage = (...stages: Stage[]): SQL<boolean> => isIn(delivery.stage, stages);

/** Tests the state of deliveries that were found some other way. */
export const inState = (...states: readonly DeliveryState[]): SQL<boolean> => isIn(delivery.state, states);

/** The deliveries whose ids a subquery selects and locks. As an array it runs once, and each id is an index probe. */
export const isAmong = (ids: SQL): SQL => sql`${delivery.id} = any (array(${ids}))`;

/**
 * Joins an update to the rows that it is to change. With a plain `=`, statistics taken while the table had only dead rows
 * lead Postgres to walk the whole primary key, and to compare each delivery with the whole batch.
 */
export const isDelivery = (id: SQLWrapper): SQL => sql`${delivery.id} = any (array[${id}])`;

/** Each column equals its value. A value that is undefined asks nothing. */
export function matching<Name extends string>(
  table: Record<NoInfer<Name>, PgColumn>,
  values: Partial<Record<Name, string | SQLWrapper | undefined>>,
): SQL {
  const given = Object.entries(values).filter(([, value]) => value !== undefined);
  return and(...given.map(([name, value]) => eq(table[name as Name], value))) ?? sql`true`;
}

/**
 * As `select`, with each of these columns equal to any value of its SQL array, and with one index probe for each. Before
 * version 17, Postgres may leave out of its search an `= any` on any column but an index's first. It does when most
 * tenants have few rows, and then reads all of a large tenant's for each delivery.
 */
export function probeEach(lists: readonly [PgColumn, SQLWrapper][], select: (isOne: SQL) => SQL): SQL {
  const each = (column: PgColumn): SQL => sql.raw(`each_${column.name}`);
  const sources = lists.map(([column, values]) => sql`(select unnest(${values}) as value) ${each(column)}`);
  const isOne = sql`${and(...lists.map(([column]) => sql`${column} = ${each(column)}.value`))}`;
  return sql`select probed.* from ${commas(sources)}, lateral (${select(isOne)} offset 0) probed`;
}

/** For `probeEach`: this value, and the empty one that stands for all. */
export function orAll(value: string | SQLWrapper): SQL {
  return sql`array[''::text, nullif(${value}::text, '')]`;
}

/** Finds one recipient's sends or subscriptions. The collation is that of the indexes made for this alone. */
export function isRecipient(column: Column, id: string | SQL): SQL {
  return sql`${column} collate "POSIX" = ${id}`;
}

/** An advisory lock's number. */
export function lockId(name: string | SQL): SQL {
  return sql`hashtextextended(${name}, 0)`;
}

/** Takes an advisory lock until the transaction ends, if it is free. */
export function tryLock(name: SQL): SQL<boolean> {
  return sql`pg_try_advisory_xact_lock(${lockId(name)})`;
}

/** The priorities, each as `priority`, for statements that give each its own probe of an index. */
export const EACH_PRIORITY = sql`unnest('{0,1,2}'::smallint[]) each_one (priority)`;
export const THAT_PRIORITY = sql`each_one.priority`;

/**
 * Walks the distinct values of `columns` among the rows that match, starting after `after` and wrapping round, with one
 * index probe for each value, however many rows share it. The result has those columns, and `turn`.
 * It walks backwards, to meet each value's newest rows: its oldest are dead index entries until the next vacuum.
 */
export function inTurn(
  columns: readonly [PgColumn, ...PgColumn[]],
  where: SQL | undefined,
  after: SQL,
  limit: number | SQL,
): SQL {
  const named = (prefix: string): SQL => sql.raw(columns.map(({ name }) => prefix + name).join(", "));
  const list = named("");
  const rows = sql`select ${list} from ${columns[0].table} where ${where ?? sql`true`}`;
  const last = sql`order by ${commas(columns.map((column) => sql`${nameOf(column)} desc`))} limit 1`;
  const following = (previous: SQL): SQL =>
    sql`((${rows} and (${list}) < (${previous}) ${last}) union all (${rows} ${last}) limit 1)`;
  return sql`(
    with recursive walk (${list}, ${named("first_")}, turn) as (
      select ${list}, ${list}, 1 from ${following(after)} head
      union all
      select ${named("step.")}, ${named("walk.first_")}, walk.turn + 1
      from walk cross join lateral ${following(named("walk."))} step
      where (${named("step.")}) <> (${named("walk.first_")}) and walk.turn < ${limit}
    )
    select ${list}, turn from walk)`;
}

/** As `inTurn`'s limit, for a walk that must not leave a value out. */
export const EVERY_VALUE = sql`'infinity'::float8`;

/** An SQL array of a column's few distinct values, among the rows that match. */
export function valuesOf(column: PgColumn, where?: SQL): SQL {
  return sql`array(select ${nameOf(column)} from ${inTurn([column], where, sql`''`, EVERY_VALUE)} each_one)`;
}

/**
 * True of every row. It lets an index be searched by the columns after its first, with a probe for each of the first's
 * few values. Postgres before version 18 would read the whole index.
 */
export function skippingOver(column: PgColumn): SQL {
  return sql`${column} = any (${valuesOf(column)})`;
}
