// A relay and a worker with a full record, and one statement for each row. Statements are prepared, the relay takes
// its rows in batches and pipelines each batch in one transaction, and the worker has 20 connections.
import { setTimeout } from "node:timers/promises";
import { Queue, Worker } from "bullmq";
import { Redis } from "ioredis";
import postgres from "postgres";
import { compete, options, post } from "./contender.mjs";

const sql = postgres(options.databaseUrl, { max: 20, onnotice: () => {} });
const connection = new Redis(options.redisUrl, { maxRetriesPerRequest: null, enableAutoPipelining: true });
const queue = new Queue("textbook", { connection, streams: { events: { maxLen: 100 } } });

await sql.unsafe(`
  create table outbox (id bigserial primary key, key text not null, recipient text not null, payload jsonb not null);
  create table delivery (id bigint primary key, key text not null, recipient text not null, payload jsonb not null,
    state text not null, attempts integer not null default 0, changed_at timestamptz not null default now(), unique (key, recipient));
  create table attempt (delivery_id bigint, number integer, outcome text not null, at timestamptz not null default now(),
    primary key (delivery_id, number));`);

async function relayBatch(tx) {
  const rows = await tx`select * from outbox order by id limit 500 for update skip locked`;
  await Promise.all(
    rows.flatMap(({ id, key, recipient, payload }) => [
      tx`insert into delivery (id, key, recipient, payload, state) values (${id}, ${key}, ${recipient}, ${tx.json(payload)}, 'queued') on conflict do nothing`,
      tx`delete from outbox where id = ${id}`,
    ]),
  );
  return rows.map(({ id }) => ({ name: "d", data: { id } }));
}

async function send({ data: { id } }) {
  const [claimed] = await sql`update delivery set state = 'sending', attempts = attempts + 1, changed_at = now()
    where id = ${id} and state = 'queued' returning payload, attempts`;
  if (!claimed) return;
  await post(id, claimed.payload);
  await sql`with noted as (insert into attempt (delivery_id, number, outcome) values (${id}, ${claimed.attempts}, 'accepted'))
    update delivery set state = 'accepted', changed_at = now() where id = ${id}`;
}

let worker;
let relaying;
compete({
  load: (count) => sql`insert into outbox (key, recipient, payload)
    select 'order-' || ${count}::int || '-' || n, 'user-' || n, jsonb_build_object('orderId', 'A-' || n, 'total', n % 500)
    from generate_series(1, ${count}::int) n`,
  start() {
    worker = new Worker("textbook", send, {
      connection,
      concurrency: options.concurrency,
      removeOnComplete: { count: 0 },
    });
    relaying = (async () => {
      while (!worker.closing) {
        const jobs = await sql.begin(relayBatch);
        await (jobs.length > 0 ? queue.addBulk(jobs) : setTimeout(40));
      }
    })();
  },
  stop: () => Promise.all([worker.close(), relaying]),
});
