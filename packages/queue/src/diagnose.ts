import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { Cluster } from "ioredis";
import pg from "pg";
import { connectRedis, whenReady } from "./redis.ts";

/** One for each primary. INFO is asked because hosted services often turn CONFIG off. Rejects if Redis is away. */
export async function readEvictionPolicies(url: string): Promise<(string | undefined)[]> {
  const client = connectRedis(url, { maxRetriesPerRequest: 0, commandTimeout: 5000 });
  client.on("error", () => {});
  try {
    await whenReady(client);
    const nodes = client instanceof Cluster ? client.nodes("master") : [client];
    return await Promise.all(
      nodes.map(async (node) => /^maxmemory_policy:(\S+)/m.exec(await node.info("memory"))?.[1]),
    );
  } finally {
    client.disconnect();
  }
}

/** Whether a connection that listens hears another one's NOTIFY, which a pooler in transaction mode prevents. */
export async function hearsNotifications(url: string): Promise<boolean> {
  const open = (): pg.Client =>
    new pg.Client({ connectionString: url, connectionTimeoutMillis: 5000, query_timeout: 5000 }).on("error", () => {});
  const [listener, speaker] = [open(), open()];
  const channel = `postrider_doctor_${randomBytes(6).toString("hex")}`;
  try {
    await Promise.all([listener.connect(), speaker.connect()]);
    await listener.query(`listen ${channel}`);
    const heard = once(listener, "notification", { signal: AbortSignal.timeout(3000) }).then(
      () => true,
      () => false,
    );
    await speaker.query(`notify ${channel}`);
    return await heard;
  } finally {
    await listener.query(`unlisten ${channel}`).catch(() => {});
    await Promise.allSettled([listener.end(), speaker.end()]);
  }
}
