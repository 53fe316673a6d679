import postgres from "postgres";
import type { Keyring } from "../../../packages/core/src/index.ts";
import { type Db, type Driver, dbOn } from "../../../packages/store/src/index.ts";

export type ByTable = Record<string, number>;

export interface Statement {
  text: string;
  read: ByTable;
  changed: ByTable;
  returned: number;
}

export interface Transaction {
  statements: Statement[];
  /** Advisory locks that it held alone, and locks on whole tables that would keep a writer waiting. */
  locks: string[];
}

interface Relation {
  oid: number;
  table: string;
  kind: "heap" | "btree" | "gin";
}

type Counters = Record<"scans" | "returned" | "fetched" | "pages" | "written" | "deleted", number>;

const RELATIONS = `select c.oid::integer, t.relname as table, am.amname as kind
  from pg_class c join pg_am am on am.oid = c.relam left join pg_index i on i.indexrelid = c.oid
  join pg_class t on t.oid = coalesce(i.indrelid, c.oid) where c.relnamespace = 'postrider'::regnamespace`;

const COUNTERS = `select pg_stat_get_xact_numscans(id)::integer as scans,
    pg_stat_get_xact_tuples_returned(id)::integer as returned, pg_stat_get_xact_tuples_fetched(id)::integer as fetched,
    pg_stat_get_xact_blocks_fetched(id)::integer as pages, pg_stat_get_xact_tuples_deleted(id)::integer as deleted,
    (pg_stat_get_xact_tuples_inserted(id) + pg_stat_get_xact_tuples_updated(id))::integer as written
  from unnest($1::text::oid[]) id`;

const LOCKS = `select coalesce(relation::regclass::text, locktype) as name from pg_locks where pid = pg_backend_pid()
  and locktype in ('advisory', 'relation') and mode not in ('AccessShareLock', 'RowShareLock', 'RowExclusiveLock')
  and (locktype, mode) <> ('advisory', 'ShareLock')`;

// A condition on a later column of an index passes over entries that no counter of rows sees. So the pages that a
// statement reads beyond those on the way down to a row count too, each as the fewest entries that a page holds.
const PAGES_ON_THE_WAY_DOWN = 4;
/** Postgres looks at the ends of an index when it plans a statement. */
const DESCENTS_IN_PLANNING = 3;
const ENTRIES_ON_A_PAGE = 40;

function account(relations: Relation[], before: Counters[], after: Counters[]): Pick<Statement, "read" | "changed"> {
  const [read, changed, written]: ByTable[] = [{}, {}, {}];
  for (const [place, { table, kind }] of relations.entries()) {
    const rise = (name: keyof Counters): number => after[place][name] - before[place][name];
    if (kind === "heap") {
      written[table] = rise("written");
      changed[table] = rise("written") + rise("deleted");
      read[table] = rise("returned") + rise("fetched");
    } else {
      const descents = rise("scans") + written[table] + DESCENTS_IN_PLANNING;
      const walked = kind === "btree" ? rise("pages") - PAGES_ON_THE_WAY_DOWN * descents : 0;
      read[table] += Math.max(rise("fetched"), walked * ENTRIES_ON_A_PAGE);
    }
  }
  return { read, changed };
}

export interface Meter {
  db: Db;
  /** The transactions that began while the work ran. A statement by itself is one too. */
  record(work: () => Promise<unknown>): Promise<Transaction[]>;
}

/** A store that asks Postgres after each statement what its transaction has read and changed so far. */
export async function connectMeter(url: string, keys: Keyring): Promise<Meter> {
  // A parallel worker's reads are not counted in its leader's transaction.
  const connection = { max_parallel_workers_per_gather: 0 };
  const pool = postgres(url, { max: 8, max_pipeline: 1, connection, onnotice() {} });
  const relations = await pool.unsafe<Relation[]>(`${RELATIONS} order by i.indexrelid nulls first`);
  const oids = `{${relations.map(({ oid }) => oid)}}`;
  let recorded: Transaction[] | undefined;

  async function transaction<T>(work: (run: Driver, script: (text: string) => Promise<unknown>) => Promise<T>) {
    const { result } = await pool.begin(async (tx) => {
      const ask = async (text: string, params: unknown[] = []) => [
        ...(await tx.unsafe(text, params as never[], { prepare: true, simple: false })),
      ];
      const into = recorded;
      if (!into) return { result: await work(ask, (text) => tx.unsafe(text)) };
      const statements: Statement[] = [];
      // They do not start at zero, since they include what the session has not yet reported.
      let counters = await ask(COUNTERS, [oids]);
      const run: Driver = async (text, params) => {
        const rows = await ask(text, params);
        const now = await ask(COUNTERS, [oids]);
        statements.push({ text, returned: rows.length, ...account(relations, counters, now) });
        counters = now;
        return rows;
      };
      const result = await work(run, (text) => tx.unsafe(text));
      into.push({ statements, locks: (await ask(LOCKS)).map(({ name }) => name) });
      return { result };
    });
    return result as T;
  }

  const runAfter = (preamble: readonly string[], text: string, params: unknown[]) =>
    transaction(async (run) => {
      for (const setting of preamble) await run(setting, []);
      return run(text, params);
    });
  const run: Driver = (text, params) => runAfter([], text, params);
  return {
    db: dbOn({ run, runAfter, transaction, close: () => pool.end({ timeout: 2 }) }, keys),
    async record(work) {
      const transactions: Transaction[] = [];
      recorded = transactions;
      await work().finally(() => {
        recorded = undefined;
      });
      return transactions;
    },
  };
}

export function total(statements: Statement[], counter: "read" | "changed"): ByTable {
  const sums: ByTable = {};
  for (const statement of statements)
    for (const [table, rows] of Object.entries(statement[counter])) sums[table] = (sums[table] ?? 0) + rows;
  return sums;
}
