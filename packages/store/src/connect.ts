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

export function connect(url: string, { name, connections = 8, timeoutSeconds = 0 }: ConnectOptions): Db {
  if (!/^postgres(ql)?:\/\//.test(url)) {
    throw new PostriderError(
      "invalid_config",
      "The database URL must look like postgres://user:password@host:5432/database",
    );
  }
  const pool = postgres(url, {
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
  const queryOn =
    (connection: Connection) =>
    async <Row>(statement: SQL): Promise<Row[]> =>
      [...(await pending(connection, statement))] as Row[];
  return {
    query: queryOn(pool),
    // Each statement must see what committed before it, whatever the database's default isolation.
    transaction: <T>(work: Parameters<Db["transaction"]>[0]) =>
      pool
        .begin("isolation level read committed", async (tx) => ({
          result: await work({ query: queryOn(tx), script: async (text) => void (await tx.unsafe(text)) }),
        }))
        .then(({ result }) => result as T),
    async together<Row>(statements: readonly SQL[]): Promise<Row[]> {
      const results = await pool.batch(statements.map((statement) => pending(pool, statement)));
      return [...(results.at(-1) ?? [])] as Row[];
    },
    close: () => pool.end({ timeout: 2 }),
  };
}
