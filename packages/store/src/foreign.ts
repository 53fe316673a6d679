import { PostriderError } from "@postrider/core";
import type { SQL } from "drizzle-orm";
import { camelCaseRows, compile, type Queryable } from "./db.ts";

/** A transaction or connection of drizzle, postgres.js or node-postgres. */
export type Connection =
  | { execute(statement: never): unknown }
  | { unsafe(text: string, params: never): unknown }
  | { query(text: string, params: never): unknown };

type Result = object[] | { rows: object[] };

function run(connection: Connection, statement: SQL): unknown {
  const driver = (connection ?? {}) as Partial<Record<"execute" | "unsafe" | "query", (...args: unknown[]) => unknown>>;
  if (typeof driver.execute === "function") return driver.execute(statement);
  const { sql, params } = compile(statement);
  // Prepared only if the application's own `prepare` setting allows it, as its other queries are.
  if (typeof driver.unsafe === "function") return driver.unsafe(sql, params, { prepare: true });
  if (typeof driver.query === "function") return driver.query(sql, params);
  throw new PostriderError(
    "invalid_input",
    "tx: must be a drizzle, postgres.js or node-postgres transaction or connection",
  );
}

/** Drivers disagree on how times and 64-bit integers come back, so statements run here return neither. */
export function fromConnection(connection: Connection): Queryable {
  return {
    async query<Row>(statement: SQL): Promise<Row[]> {
      const result = (await run(connection, statement)) as Result;
      return camelCaseRows<Row>(Array.isArray(result) ? [...result] : result.rows);
    },
  };
}
