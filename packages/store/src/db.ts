import { type Query, type SQL, sql } from "drizzle-orm";
import { PgDialect } from "drizzle-orm/pg-core";

/** Rows come back with their column names in camel case. */
export interface Queryable {
  query<Row>(statement: SQL): Promise<Row[]>;
}

export interface Transaction extends Queryable {
  /** Several statements with no parameters. */
  script(text: string): Promise<void>;
}

export interface Db extends Queryable {
  transaction<T>(work: (tx: Transaction) => Promise<T>): Promise<T>;
  /** Runs the statements in one commit, and returns the last one's rows. */
  together<Row>(statements: readonly SQL[]): Promise<Row[]>;
  close(): Promise<void>;
}

const dialect = new PgDialect();

const compiled = new WeakMap<SQL, Query>();

export function compile(statement: SQL): Query {
  const query = compiled.get(statement) ?? dialect.sqlToQuery(statement);
  compiled.set(statement, query);
  return query;
}

export function camelCase(name: string): string {
  return name.replace(/_(.)/g, (_match, letter: string) => letter.toUpperCase());
}

export function camelCaseRows<Row>(rows: readonly object[]): Row[] {
  return rows.map(
    (row) => Object.fromEntries(Object.entries(row).map(([name, value]) => [camelCase(name), value])) as Row,
  );
}

/** For a statement that always returns one row. */
export async function queryOne<Row>(db: Queryable, statement: SQL): Promise<Row> {
  const [row] = await db.query<Row>(statement);
  if (!row) throw new Error("A statement that always returns a row returned none");
  return row;
}

/**
 * The queue-like tables swing between empty and huge faster than their statistics, and a plan made for the wrong
 * size reads a whole table on every batch. Plain index scans are right at any size, and unlike bitmap scans they
 * mark dead entries, so the next scan skips them. The timeout frees the locks of a process that froze.
 */
const BY_INDEX = sql`select set_config('enable_seqscan', 'off', true), set_config('enable_bitmapscan', 'off', true),
  set_config('enable_mergejoin', 'off', true), set_config('enable_hashjoin', 'off', true), set_config('jit', 'off', true),
  set_config('plan_cache_mode', 'force_generic_plan', true),
  set_config('idle_in_transaction_session_timeout', '10s', true)`;

const FORGET_PLANS = sql`discard plans`;

/** A prepared plan is kept until the table is next analysed, by when that table can have grown a thousandfold. */
function preamble(): SQL[] {
  return Math.random() < 1 / 100 ? [FORGET_PLANS, BY_INDEX] : [BY_INDEX];
}

export function queryByIndex<Row>(db: Db, statement: SQL): Promise<Row[]> {
  return db.together<Row>([...preamble(), statement]);
}

export function transactionByIndex<T>(db: Db, work: (tx: Queryable) => Promise<T>): Promise<T> {
  return db.transaction(async (tx) => {
    for (const statement of preamble()) await tx.query(statement);
    return work(tx);
  });
}

/** Whether the statement's own data is at fault, so that running it again cannot help. */
export function isDataError(error: unknown): boolean {
  return /^((22|23|54)[0-9A-Z]{3}|NUL_CHARACTER)$/.test(String((error as { code?: unknown } | undefined)?.code));
}

export async function ping(db: Queryable): Promise<void> {
  await db.query(sql`select 1`);
}
