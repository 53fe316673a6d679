import { join } from "node:path";
import { Redis } from "ioredis";
import postgres from "postgres";
import type { Client } from "postrider/client";
import { ROOT } from "../../support/cli.ts";
import { freePort, startPostgres, startRedis } from "../../support/servers.ts";
import { createMember, type Member } from "./member.ts";
import { SECRET, startReceivers } from "./receivers.ts";

export const TIMEOUT_MS = 5000;
export const LEASE_MS = TIMEOUT_MS + 10_000;
/** More than one batch of a fan-out. */
const PEOPLE = 600;

const APPLICATION = `create schema app;
  create table app.event (key text primary key, tenant text not null, notification text not null,
    recipients text[] not null, unwanted text[] not null, sure boolean not null);
  create table app.endpoint (id text primary key, name text not null, tenant text not null, owed text[] not null);
  create table app.stop (reason text not null, subject text primary key, done_at timestamptz);
  create table app.control as select 1 as release, false as hurry, '{}'::text[] as wanted`;

/** A stored batch is deleted as it is settled, and one whose worker died before the call is in no other book. */
const BATCH_LOG = `create table app.batched (seq bigserial, key uuid not null, id uuid not null);
  create function app.log_batch() returns trigger language plpgsql as $$
    begin insert into app.batched (key, id) values (new.batch_key, new.delivery_id); return null; end $$;
  create trigger log_batch after insert or update on postrider.frozen_message
    for each row when (new.batch_key is not null) execute function app.log_batch()`;

export interface RigOptions {
  seed?: number;
  queue?: "redis" | "postgres";
  encrypted?: boolean;
  /** The folder whose `dist` is run. */
  root?: string;
}

/** Servers of its own that may be crashed, receivers, and a migrated database with recipients. No role runs yet. */
export async function startRig({ seed = 0, queue = "redis", encrypted = false, root = ROOT }: RigOptions = {}) {
  // The processes crash and the machine does not, so what Postgres has written is safe without fsync.
  const [database, redis, receivers] = await Promise.all([
    startPostgres({ fsync: "off" }),
    startRedis(),
    startReceivers(),
  ]);
  const sql = postgres(database.url, { max: 3, prepare: false, backoff: () => 0.1, onnotice() {} });
  const redisAdmin = new Redis(redis.url, { retryStrategy: () => 100, maxRetriesPerRequest: null });
  redisAdmin.on("error", () => {});
  const ingestPort = await freePort();
  const cli = join(root, "dist/apps/cli/src/main.js");
  const members: Member[] = [];
  const exits: string[] = [];
  const deployed = { release: 1 };
  const needs = new Set<string[]>();
  const encryptionKey = encrypted ? Buffer.alloc(32, 9).toString("base64") : undefined;
  const env = () => ({
    ...(encryptionKey && { POSTRIDER_ENCRYPTION_KEY: encryptionKey }),
    POSTRIDER_ENV: "faults",
    POSTRIDER_PUBLISH_TOKEN: "a-token-for-the-fault-suite",
    POSTRIDER_ADMIN_TOKEN: "an-operator-of-the-fault-suite",
    HTTP_URL: receivers.httpUrl,
    SMTP_URL: receivers.smtpUrl,
    INGEST_URL: `http://127.0.0.1:${ingestPort}`,
    TIMEOUT_MS: String(TIMEOUT_MS),
    RELEASE: String(deployed.release),
    PEOPLE: String(PEOPLE),
    SEED: String(seed),
  });

  async function add(name: string, args: string[]) {
    const stores = { databaseUrl: database.url, redisUrl: queue === "redis" ? redis.url : undefined };
    const member = await createMember({ name, args, env, ...stores, onExit: (report) => exits.push(report) });
    members.push(member);
    return member;
  }
  const role = (name: string, ...args: string[]) => add(name, [cli, ...args]);

  async function command(...args: string[]) {
    const member = await role("command", ...args);
    if ((await member.run()) !== 0) throw new Error(`postrider ${args.join(" ")} failed:\n${member.log()}`);
    return member.log();
  }

  async function withClient(work: (client: Client) => Promise<unknown>) {
    const { createClient } = await import(join(root, "dist/entry/client.js"));
    const client = createClient({ databaseUrl: database.url, environment: "faults", encryptionKey });
    await work(client).finally(() => client.close());
  }

  await command("migrate");
  await sql.unsafe(`${APPLICATION}; ${BATCH_LOG}`);
  const ids = Array.from({ length: PEOPLE }, (_, index) => `p${index}`);
  const hook = (id: string) => ({ url: receivers.urlOf(`hooks/${id}`), secret: SECRET });
  await withClient(async (client) => {
    await client.recipients.setMany({
      recipients: ids.map((id) => ({ id, email: `${id}@example.com`, webhook: hook(id) })),
    });
    await client.topics.subscribe({ topic: "all", recipients: ids });
  });

  return {
    ...{ database, redis, redisAdmin, sql, receivers, members, exits, deployed, encrypted, role, command, withClient },
    ingest: () => role("ingest", "ingest", "--host", "127.0.0.1", "--port", String(ingestPort)),
    publisher: (name: string) => add(name, ["publisher.mjs"]),
    /** For the report of a failure. The bad neighbours are always in trouble, and would fill it. */
    status: () => command("status").then((text) => text.replace(/^.*\bbad-.*\n/gm, ""), String),
    wanted: () => [...new Set([...needs].flat())],
    /** While `work` runs, the publishers add these notifications to whatever else they send. */
    withTraffic<Result>(notifications: string[], work: () => Promise<Result>) {
      const mine = [...notifications];
      needs.add(mine);
      return work().finally(() => needs.delete(mine));
    },
    /** Events and deliveries that have not reached an end, other than the bad neighbours'. */
    async backlog() {
      // An event for endpoints weighs as much as a page of a topic, though it has only a few.
      const [{ count }] = await sql`select (
        (select coalesce(sum(case when tenant = 'default' then weight else 1 end), 0) from postrider.outbox where tenant not like 'bad-%')
        + (select count(*) from postrider.delivery where tenant not like 'bad-%' and stage in ('later', 'ready', 'in_flight')))::integer as count`;
      return count as number;
    },
    async stop() {
      await Promise.all(members.map((member) => member.close()));
      redisAdmin.disconnect();
      receivers.close();
      await sql.end({ timeout: 1 });
      await Promise.all([database.stop(), redis.stop()]);
    },
  };
}

export type Rig = Awaited<ReturnType<typeof startRig>>;
