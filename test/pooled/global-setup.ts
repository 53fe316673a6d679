import { Redis } from "ioredis";
import type { TestProject } from "vitest/node";
import { startPgBouncer } from "../support/pgbouncer.ts";
import { freePort, startPostgres, startRedis } from "../support/servers.ts";
import { until } from "../support/until.ts";

const NODES = 3;
const SLOTS = 16_384;

async function startCluster() {
  const nodes = [];
  for (let index = 0; index < NODES; index++) {
    const bus = await freePort();
    const server = await startRedis(["--cluster-enabled", "yes", "--cluster-port", String(bus)]);
    const client = new Redis(server.url);
    const [first, next] = [index, index + 1].map((edge) => Math.floor((edge * SLOTS) / NODES));
    await client.call("cluster", "addslotsrange", first, next - 1);
    await nodes[0]?.client.call("cluster", "meet", "127.0.0.1", server.port, bus);
    nodes.push({ ...server, client });
  }
  for (const { client } of nodes) {
    await until("the cluster has formed", async () => (await client.cluster("INFO")).includes("cluster_state:ok"));
    client.disconnect();
  }
  return nodes;
}

export default async function setup({ provide }: TestProject) {
  const [postgres, nodes] = await Promise.all([startPostgres({ fsync: "off" }), startCluster()]);
  const pooler = await startPgBouncer(postgres.port);
  provide("postgresUrl", pooler.url);
  provide("redisUrl", nodes[0].url.replace("redis:", "redis+cluster:"));
  // The queue in Postgres needs LISTEN, which a pooler in transaction mode cannot carry.
  provide("setUps", ["fleet"]);
  return async () => void (await Promise.all([pooler, postgres, ...nodes].map((server) => server.stop())));
}
