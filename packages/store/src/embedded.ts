import { setImmediate } from "node:timers/promises";
import type { PGlite } from "@electric-sql/pglite";
import type { SQL } from "drizzle-orm";
import { camelCaseRows, compile, type Db } from "./db.ts";

export interface EmbeddedDb extends Db {
  pglite: PGlite;
}

function queryOn(connection: Pick<PGlite, "query">): Db["query"] {
  return async <Row>(statement: SQL) => {
    const { sql, params } = compile(statement);
    return camelCaseRows<Row>((await connection.query<object>(sql, params)).rows);
  };
}

/** Postgres in this process and in memory, for `dev`, the demo and the testing kit. */
export async function openEmbedded(): Promise<EmbeddedDb> {
  const pglite = await (await import("@electric-sql/pglite")).PGlite.create();
  const transaction: Db["transaction"] = async (work) => {
    // PGlite answers without returning to the event loop, so a busy caller would starve sockets and timers.
    await setImmediate();
    return pglite.transaction((tx) => work({ query: queryOn(tx), script: async (text) => void (await tx.exec(text)) }));
  };
  return {
    pglite,
    query: queryOn(pglite),
    transaction,
    together: <Row>(statements: readonly SQL[]) =>
      transaction(async (tx) => {
        let rows: Row[] = [];
        for (const statement of statements) rows = await tx.query<Row>(statement);
        return rows;
      }),
    close: () => pglite.close(),
  };
}
