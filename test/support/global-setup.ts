import type { TestProject } from "vitest/node";
import { startPostgres, startRedis } from "./servers.ts";

declare module "vitest" {
  interface ProvidedContext {
    postgresUrl: string;
    redisUrl: string;
  }
}

/** One Postgres and one Redis for the whole run. Each test has a database, and so a Redis prefix, of its own. */
export default async function setup({ provide }: TestProject) {
  const [postgres, redis] = await Promise.all([startPostgres({ fsync: "off" }), startRedis()]);
  provide("postgresUrl", postgres.url);
  provide("redisUrl", redis.url);
  return async () => void (await Promise.all([postgres.stop(), redis.stop()]));
}
