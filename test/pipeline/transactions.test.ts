import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { drizzle as drizzleOnPg } from "drizzle-orm/node-postgres";
import { drizzle as drizzleOnPostgres } from "drizzle-orm/postgres-js";
import pg from "pg";
import postgres from "postgres";
import { publish } from "postrider/client";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { ROOT } from "../support/cli.ts";
import { hooked } from "../support/config.ts";
import { sharedFleet } from "../support/fleet.ts";
import { hook } from "./support.ts";

const fleet = sharedFleet();
let sql: postgres.Sql;
let pool: pg.Pool;
beforeAll(() => {
  sql = postgres(fleet.databaseUrl, { prepare: false, transform: postgres.camel });
  pool = new pg.Pool({ connectionString: fleet.databaseUrl });
  return () => Promise.all([sql.end(), pool.end()]);
});

/** drizzle replaces the serialisers of the postgres.js pool that it is given, so it gets one of its own. */
let forDrizzle: postgres.Sql | undefined;
afterAll(() => forDrizzle?.end());

const TRANSACTIONS = {
  "postgres.js": (work) => sql.begin(work),
  "drizzle-postgres.js"(work) {
    forDrizzle ??= postgres(fleet.databaseUrl, { prepare: false });
    return drizzleOnPostgres(forDrizzle).transaction(work);
  },
  "drizzle-node-postgres": (work) => drizzleOnPg(pool).transaction(work),
  async "node-postgres"(work) {
    const client = await pool.connect();
    await client.query("begin");
    try {
      await work(client);
      await client.query("commit");
    } finally {
      await client.query("rollback");
      client.release();
    }
  },
};

const event = (key: string, v = "10.5") => ({ idempotencyKey: key, to: hook(fleet, key).to, payload: { v } });
const heard = (key: string) => fleet.httpServer.to(`/${key}`).map(({ body }) => JSON.parse(body).data);
const passThrough = (key: string) => fleet.publish(hook(fleet, key)).then(() => fleet.drain(key));

describe.each(Object.entries(TRANSACTIONS))("in a transaction of %s", (name, transaction) => {
  test("nothing is sent before the commit, and an event that commits after a later one still goes", async () => {
    await transaction(async (tx) => {
      expect(await publish(tx, hooked, event(`${name}-early`))).toMatch(/^[\da-f-]{36}$/);
      expect(await passThrough(`${name}-later`)).toMatchObject([{ state: "accepted" }]);
      expect(heard(`${name}-early`)).toEqual([]);
    });
    await fleet.drain();

    expect(heard(`${name}-early`)).toEqual([{ v: "10.5" }]);
  });

  test("a rollback sends nothing", async () => {
    const rolledBack = transaction(async (tx) => {
      await publish(tx, hooked, event(`${name}-undone`));
      throw new Error("out of stock");
    });
    await expect(rolledBack).rejects.toThrow("out of stock");
    await passThrough(`${name}-next`);

    expect(await fleet.drain(`${name}-undone`)).toEqual([]);
    expect(heard(`${name}-undone`)).toEqual([]);
  });

  test("a bad event throws before any SQL, so the transaction lives", async () => {
    await transaction(async (tx) => {
      await expect(publish(tx, hooked, event("nul", "a\0b"))).rejects.toThrow(/^payload\.v: holds a NUL/);
      await expect(publish(tx, hooked, event("number", 7))).rejects.toThrow(/^payload\.v: /);
      await publish(tx, hooked, event(`${name}-alive`));
    });
    await fleet.drain();

    expect(heard(`${name}-alive`)).toHaveLength(1);
  });
});

test("two open transactions publish the same key without waiting for each other, and it goes once", async () => {
  await sql.begin(async (outer) => {
    await publish(outer, hooked, event("shared"));
    await sql.begin((inner) => publish(inner, hooked, event("shared")));
  });
  await fleet.drain();

  expect(heard("shared")).toHaveLength(1);
});

test("a role publishes with the two documented grants, and can read nothing", async () => {
  const role = `publisher_${randomBytes(4).toString("hex")}`;
  const asRole = (work) => sql.begin((tx) => tx.unsafe(`set local role ${role}`).then(() => work(tx)));
  await sql.unsafe(`create role ${role}; grant usage on schema postrider to ${role}`);
  await expect(asRole((tx) => publish(tx, hooked, event("granted")))).rejects.toThrow("permission denied for function");

  await sql.unsafe(`grant execute on function postrider.publish to ${role}`);
  await asRole((tx) => publish(tx, hooked, event("granted")));
  await expect(asRole((tx) => tx`select from postrider.outbox`)).rejects.toThrow("permission denied");
  await fleet.drain();
  expect(heard("granted")).toHaveLength(1);
});

test("something that is not a connection is refused by name", async () => {
  await expect(publish(undefined, hooked, event("none"))).rejects.toThrow("tx: must be a drizzle");
});

test("postrider/client loads no provider, queue, server or PGlite", () => {
  const hooks = `import { writeSync } from "node:fs";
    export const load = (url, context, next) => (writeSync(1, url + "\\n"), next(url, context));`;
  const program = `import { register } from "node:module";
    register("data:text/javascript,${encodeURIComponent(hooks)}");
    await import("postrider/client");`;
  const loaded = execFileSync(process.execPath, ["--input-type=module", "-e", program], {
    cwd: ROOT,
    encoding: "utf8",
  });

  expect(loaded).toContain("dist/packages/client/src/publish.js");
  const heavy =
    /dist\/packages\/(providers|queue|worker|planner)|node_modules\/(@electric-sql|bullmq|ioredis|nodemailer|undici|fastify)\//;
  expect(loaded.split("\n").filter((url) => heavy.test(url))).toEqual([]);
});
