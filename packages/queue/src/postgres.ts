import { createPostgresBackend, type PostgresConnectionOptions, Queue, runMigrations, Worker } from "bullmq";
import pg from "pg";
import { type OnError, PRODUCER_OPTIONS, type QueueBackend } from "./backend.ts";

/** A schema of our own, since this backend ignores `prefix` and the application may use BullMQ too. */
const QUEUE_SCHEMA = "postrider_queue";

export function backendOn(connection: PostgresConnectionOptions, onError: OnError): QueueBackend {
  return {
    async producer(channel) {
      const queue = new Queue(channel, { connection, ...PRODUCER_OPTIONS }, createPostgresBackend);
      queue.on("error", onError);
      await queue.waitUntilReady().catch(async (error: unknown) => {
        await queue.close().catch(onError);
        throw error;
      });
      return queue;
    },
    consumer: (channel, processor, tuning) => ({
      worker: new Worker(channel, processor, { ...tuning, connection }, createPostgresBackend).on("error", onError),
    }),
    // The store's own check covers the same server.
    async ping() {},
    async close() {},
  };
}

/** A pool stops listening to a client that it has lent, and an error that nobody hears would end the process. */
class HeardClient extends pg.Client {
  constructor(config?: pg.ClientConfig) {
    super(config);
    // Its query rejects with the same error.
    this.on("error", () => {});
  }
}

export function postgresBackend(url: string, onError: OnError): QueueBackend {
  const pool = { Client: HeardClient, max: 4, connectionTimeoutMillis: 5000, query_timeout: 10_000 };
  return backendOn({ connectionString: url, schema: QUEUE_SCHEMA, ...pool }, onError);
}

export async function migratePostgresQueue(url: string): Promise<void> {
  const client = new pg.Client(url);
  await client.connect();
  try {
    await runMigrations(client, QUEUE_SCHEMA);
  } finally {
    await client.end();
  }
}
