import { sql } from "drizzle-orm";
import { type Queryable, queryOne } from "../db.ts";

export interface LongTransaction {
  pid: number;
  application: string;
  ageMs: number;
}

/** The oldest first. A role sees other roles' transactions only with `pg_read_all_stats`. */
export function listLongTransactions(db: Queryable, longerThanMs: number): Promise<LongTransaction[]> {
  return db.query(sql`
    select pid, application_name as application, date_part('epoch', now() - xact_start) * 1000 as age_ms
    from pg_stat_activity
    where datname = current_database() and backend_type = 'client backend' and pid <> pg_backend_pid()
      and (backend_xid is not null or backend_xmin is not null)
      and xact_start < now() - ${longerThanMs}::float8 * interval '1 millisecond'
    order by xact_start limit 5`);
}

export type Durability = Record<"fsync" | "synchronousCommit" | "autovacuum", string>;

export function readDurability(db: Queryable): Promise<Durability> {
  return queryOne(
    db,
    sql`select current_setting('fsync') as fsync, current_setting('synchronous_commit') as synchronous_commit,
      current_setting('autovacuum') as autovacuum`,
  );
}
