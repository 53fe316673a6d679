// An application. What it commits to `app.event` and `app.stop` is the truth that the checker starts from.
import { setTimeout } from "node:timers/promises";
import postgres from "postgres";
import { createClient, publish } from "postrider/client";
import { notificationsOf } from "./notifications.mjs";
import { seeded } from "./random.mjs";

const { DATABASE_URL, INGEST_URL, POSTRIDER_PUBLISH_TOKEN, NAME, LIFE, SEED, PEOPLE } = process.env;
const random = seeded(`${SEED}/${NAME}/${LIFE}`);
const sql = postgres(DATABASE_URL, { max: 6, prepare: false, query_timeout: 5, cancel_timeout: 1, connect_timeout: 2 });
const client = createClient({ databaseUrl: DATABASE_URL });
const notifications = notificationsOf(10);
const everyone = Array.from({ length: Number(PEOPLE) }, (_, index) => `p${index}`);
const FOR_ENDPOINTS = ["order.paid", "order.shipped", "refund.issued"];
const STEPS = 4;
const ROLL_BACK = new Error("rolled back on purpose");

// The sleeps in this file are an application's own pace: between events, in a slow transaction and before a retry.

/** As a careful application does, it repeats whatever may not have committed. */
async function insist(work) {
  for (;;) {
    try {
      return await work();
    } catch (error) {
      if (error === ROLL_BACK) return;
      console.log(String(error));
      await setTimeout(250);
    }
  }
}

console.log('{"msg":"started"}');
const endpoints = await insist(async () => {
  const rows = await sql`select * from app.endpoint order by name`;
  if (rows.length === 0) throw new Error("there are no endpoints yet");
  return rows;
});

function record(db, notification, { idempotencyKey, tenant = "default", to = everyone, payload, ...event }, sure) {
  const owed = endpoints.filter((it) => it.tenant === tenant && it.owed.includes(notification)).map(({ id }) => id);
  return db`insert into app.event values (${idempotencyKey}, ${tenant}, ${notification},
      ${event.endpoints ? owed : to}::text[], ${payload.paid ?? []}::text[], ${sure})
    on conflict (key) do update set sure = excluded.sure`;
}

function inTransaction(notification, event, beforeCommit) {
  return insist(() =>
    sql.begin(async (tx) => {
      await publish(tx, notifications[notification], event);
      await record(tx, notification, event, true);
      await beforeCommit?.();
    }),
  );
}

/** Between the two records this process may die, and then nobody knows whether the event was committed. */
async function overHttp(notification, event) {
  await insist(() => record(sql, notification, event, false));
  await insist(async () => {
    const response = await fetch(`${INGEST_URL}/v1/events`, {
      method: "POST",
      headers: { authorization: `Bearer ${POSTRIDER_PUBLISH_TOKEN}`, "content-type": "application/json" },
      body: JSON.stringify({ notification, ...event }),
      signal: AbortSignal.timeout(5000),
    });
    const body = await response.text();
    if (response.status !== 202) throw new Error(body);
  });
  await insist(() => record(sql, notification, event, true));
}

/** `done_at` is read after the commit, so any claim later than it must have seen the stop. */
async function stop(reason, subject, act) {
  await insist(() => sql`insert into app.stop values (${reason}, ${subject}) on conflict do nothing`);
  await insist(act);
  await insist(
    () => sql`update app.stop set done_at = clock_timestamp() where subject = ${subject} and done_at is null`,
  );
}

function eventFor(notification, key) {
  const event = { idempotencyKey: key, payload: { key } };
  if (notification === "news") return { ...event, topic: "all" };
  if (FOR_ENDPOINTS.includes(notification)) return { ...event, tenant: random.pick(endpoints).tenant, endpoints: true };
  const isDigest = notification === "activity";
  if (notification === "statement") event.tenant = "owner";
  if (notification === "voucher") event.tenant = "frugal";
  const first = random.below(isDigest || event.tenant ? 10 : everyone.length - 8);
  const to = everyone.slice(first, first + (isDigest ? 2 : 8));
  if (notification === "reminder") event.payload.paid = to.filter(() => random.chance(0.3));
  return { ...event, to };
}

/** Every third event is a small one: for a tenant's endpoints, or by Postmark alone. */
function notificationFor(number, release) {
  if (number % 75 === 15) return "news";
  if (number % 15 === 4 && process.env.POSTRIDER_ENCRYPTION_KEY) return "statement";
  if (number % 30 === 7) return "voucher";
  if (number % 15 === 2) return "sequence";
  if (number % 3 === 2) return random.pick([...FOR_ENDPOINTS, "invoice"]);
  return random.pick(["receipt", "payout", "reminder", `feature_${release}`, "activity"]);
}

/** Each step is committed before the next is published, which is what gives them an order. */
async function sequence(of) {
  const { tenant } = random.pick(endpoints);
  const stumbling = random.below(2 * STEPS);
  const steps = Array.from({ length: STEPS }, () => random.pick(["order.paid", "order.shipped"]));
  for (const [number, notification] of steps.entries()) {
    const key = `${of}-${number}${number === stumbling ? "-stumble" : ""}`;
    const payload = { key, step: { of, number } };
    await inTransaction(notification, { idempotencyKey: key, tenant, endpoints: true, payload });
  }
}

async function story(number, notification) {
  if (notification === "sequence") return sequence(`${NAME}-${LIFE}-${number}`);
  const isDigest = notification === "activity";
  const key = `${NAME}-${LIFE}-${number}${!isDigest && random.chance(0.05) ? "-refuse" : ""}`;
  const event = eventFor(notification, key);
  const { tenant, to = everyone } = event;
  const [way, after, pause] = [random.below(20), random.below(25), random.below(1500)];

  if (way < 2) return inTransaction(notification, event, () => Promise.reject(ROLL_BACK));
  if (way < 5) await overHttp(notification, event);
  else if (way < 7) await Promise.all([inTransaction(notification, event), inTransaction(notification, event)]);
  else await inTransaction(notification, event, way === 7 ? () => setTimeout(pause) : undefined);

  if (after > 3 || isDigest) return;
  await setTimeout(pause / 3);
  if (after === 0) return inTransaction(notification, event);
  if (after < 3 || event.endpoints)
    return stop("cancelled", key, () => client.cancel({ tenant, notification, idempotencyKey: key }));
  const choice = { tenant, recipient: to[0], notification, enabled: false };
  return stop("opted_out", `${to[0]}/${notification}`, () => client.preferences.set(choice));
}

let stopping = false;
process.on("SIGTERM", () => {
  stopping = true;
});
const open = new Set();
// The usual traffic has its own count. With two wanted events before each, it would otherwise be all of one third of the kinds.
for (let number = 0, usual = 0; !stopping && performance.now() < 900_000; ) {
  const [{ release, hurry, wanted }] = await insist(() => sql`select * from app.control`);
  for (let count = 0; count < Math.max(wanted.length + 1, hurry ? 3 : 1) && open.size < 60; count++) {
    const notification = wanted[count] ?? notificationFor(usual++, release);
    const running = story(number++, notification).finally(() => open.delete(running));
    open.add(running);
  }
  await setTimeout(hurry ? 250 : 1000);
}
await Promise.all(open);
process.exit();
