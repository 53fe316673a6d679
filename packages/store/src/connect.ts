import { PostriderError } from "@postrider/core";
import type { SQL } from "drizzle-orm";
import postgres from "postgres";
import { camelCase, compile, type Db } from "./db.ts";

export interface ConnectOptions {
  /** Shown in `pg_stat_activity`. */
  name: string;
  connections?: number;
  /** Gives up on a server that has gone silent. Leave it out for work that may rightly take long. */
  timeoutSeconds?: number;
}

type Connection = Pick<postgres.Sql, "unsafe">;

function pending(connection: Connection, statement: SQL): postgres.PendingQuery<postgres.Row[]> {
  const { sql, params } = compile(statement);
  return connection.unsafe(sql, params as never[]);
}

async function rowsOf<Row>(connection: Connection, statement: SQL): Promise<Row[]> {
  return [...(await pending(connection, statement))] as Row[];
}

function wentSilent(error: unknown): boolean {
  return (error as { cause?: { code?: unknown } } | undefined)?.cause?.code === "CANCEL_UNANSWERED";
}

export function connect(url: string, { name, connections = 8, timeoutSeconds = 0 }: ConnectOptions): Db {
  if (!/^postgres(ql)?:\/\//.test(url)) {
    throw new PostriderError(
      "invalid_config",
      "The database URL must look like postgres://user:password@host:5432/database",
    );
  }
  const open = (): postgres.Sql =>
    postgres(url, {
      max: connections,
      // PgBouncer in transaction mode cannot keep a prepared statement, nor take any other start-up setting.
      prepare: false,
      connection: { application_name: `postrider ${name}` },
      // A statement that waits for a lock must not hold up others behind it on the same connection.
      max_pipeline: 1,
      connect_timeout: 5,
      query_timeout: timeoutSeconds,
      queue_timeout: timeoutSeconds,
      cancel_timeout: 2,
      backoff: (attempt) => Math.min(2, 0.1 * 2 ** attempt),
      idle_timeout: 60,
      onnotice: () => {},
      transform: { column: { from: camelCase } },
    });
  let pool = open();

  /**
   * A failover leaves every pooled connection silent, and each would cost a whole timeout to find out. So the first
   * that does not even answer a cancel takes the rest with it.
   */
  async function onPool<T>(use: (current: postgres.Sql) => Promise<T>): Promise<T> {
    const used = pool;
    try {
      return await use(used);
    } catch (error) {
      if (used === pool && wentSilent(error)) {
        pool = open();
        void used.end({ timeout: 2 });
      }
      throw error;
    }
  }

  return {
    query: (statement) => onPool((current) => rowsOf(current, statement)),
    async transaction(work) {
      // Each statement must see what committed before it, whatever the database's default isolation.
      const { result } = await onPool((current) =>
        current.begin("isolation level read committed", async (tx) => ({
          result: await work({
            query: (statement) => rowsOf(tx, statement),
            script: async (text) => void (await tx.unsafe(text)),
          }),
        })),
      );
      return result;
    },
    async together<Row>(statements: readonly SQL[]): Promise<Row[]> {
      const results = await onPool((current) => current.batch(statements.map((it) => pending(current, it))));
      return [...(results.at(-1) ?? [])] as Row[];
    },
    close: () => pool.end({ timeout: 2 }),
  };
}
