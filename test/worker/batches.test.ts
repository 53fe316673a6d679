import { randomBytes } from "node:crypto";
import { MINUTE } from "@postrider/core";
import postgres from "postgres";
import { beforeEach, describe, expect, onTestFinished, test } from "vitest";
import { event, events, latch, outageFleet, until } from "../support/provider-fleet.ts";
import type { Call } from "../support/receivers.ts";

const { fleet, answer, allReach, states, reaches, advance, gates } = outageFleet({
  config: "test/worker/batches-config.ts",
  roles: ["planner", "worker email"],
  env: { POSTRIDER_ENCRYPTION_KEY: randomBytes(32).toString("base64") },
});

const emailsIn = (call) => [JSON.parse(call.body)].flat();
const keyOfEmail = (email) => (email.To ?? email.to[0]).split("@")[0];
/** The idempotency keys of the events whose emails a request carries. */
const keysIn = (call) => emailsIn(call).map(keyOfEmail);
const posts = () => fleet.httpServer.received.filter(({ method }) => method === "POST");
const batches = () => posts().filter(({ path }) => path.endsWith("/batch"));
const callsWith = (key) => posts().filter((call) => keysIn(call).includes(key));
const isBad = (email) => keyOfEmail(email).includes("bad");

/** Every email that the provider has sent on. */
let sent: string[];
let replies: Map<string, object>;

/** Answers as Resend and Postmark do. Resend replays its answer to a key that it knows. */
function take(call) {
  const key = call.headers["idempotency-key"];
  if (replies.has(key)) return replies.get(key);
  if (call.method === "GET") return { status: 200, body: { Messages: [] } };
  const emails = emailsIn(call);
  sent.push(...emails.filter((it) => !isBad(it)).map(keyOfEmail));
  const id = (email) => `id-of-${keyOfEmail(email)}`;
  const isBatch = call.path.endsWith("/batch");
  if (call.path.startsWith("/postmark")) {
    const results = emails.map((it) =>
      isBad(it) ? { ErrorCode: 406, Message: "Inactive" } : { ErrorCode: 0, MessageID: id(it) },
    );
    return isBatch ? { status: 200, body: results } : { status: results[0].ErrorCode ? 422 : 200, body: results[0] };
  }
  const message = "Invalid `to` field.";
  const errors = emails.flatMap((it, index) => (isBad(it) ? { index, message } : []));
  const data = emails.filter((it) => !isBad(it)).map((it) => ({ id: id(it) }));
  const alone = data[0] ? { status: 200, body: data[0] } : { status: 422, body: { name: "validation_error", message } };
  const reply = isBatch ? { status: 200, body: { data, errors } } : alone;
  if (key) replies.set(key, reply);
  return reply;
}

beforeEach(() => {
  sent = [];
  replies = new Map();
  answer(take);
});

const keysOf = (published) => published.map(({ idempotencyKey }) => idempotencyKey).sort();

/** Gives the first request of three or more to `instead`, and resolves with that request. */
function onFirstBatch(instead) {
  return new Promise<Call>((resolve) => {
    let met = false;
    answer((call) => {
      if (met || call.method !== "POST" || emailsIn(call).length < 3) return take(call);
      met = true;
      resolve(call);
      return instead(call);
    });
  });
}

async function ended(key: string) {
  const isOver = ({ state }) => !["pending", "queued", "sending"].includes(state);
  await until(`${key} has ended`, async () => (await fleet.deliveries(key)).every(isOver));
  return fleet.deliveries(key);
}

const takeAndHangUp = (call) => take(call) && "hang up";

describe.each(["mail", "postmark"])("%s", (notification) => {
  test("deliveries share requests, each with its own record, and a bad one fails no other", async () => {
    const good = events(150, notification, `${notification}-good`);
    await fleet.publish(...good.slice(0, 70), event(notification, `${notification}-bad`), ...good.slice(70));
    await allReach(`${notification}-%`, { accepted: 150, dead: 1 });

    expect(sent.sort()).toEqual(keysOf(good));
    expect(posts().length).toBeLessThan(50);
    await reaches(`${notification}-bad`, { state: "dead", reason: "rejected", attempts: 1 });
    for (const { idempotency_key, ...delivery } of await fleet.deliveries(`${notification}-good%`))
      expect(delivery).toMatchObject({ attempts: 1, provider_message_id: `id-of-${idempotency_key}` });
    expect(await gates()).toEqual([]);
  });
});

test("a lone delivery, one with attachments, a large one and those of `batch: false` use the plain call", async () => {
  await fleet.publish(event("mail", "plain-lone"));
  await allReach("plain-lone", { accepted: 1 });
  const large = event("mail", "plain-large", { payload: { size: 700_000 } });
  const others = events(60, "mail", "plain-other");
  await fleet.publish(...others.slice(0, 30), large, ...others.slice(30));
  await fleet.publish(...events(3, "invoice", "plain-invoice"), ...events(5, "unbatched", "plain-unbatched"));
  await allReach("plain-%", { accepted: 70 });

  expect(sent).toHaveLength(70);
  const shared = batches().flatMap(keysIn);
  expect(shared.length).toBeGreaterThan(0);
  expect(shared.filter((key) => !key.startsWith("plain-other"))).toEqual([]);
});

test("each member has its own condition", async () => {
  const wanted = events(30, "conditional", "when-yes");
  const unwanted = events(30, "conditional", "when-no", { payload: { wanted: false } });
  await fleet.publish(...wanted.flatMap((it, index) => [it, unwanted[index]]));
  await allReach("when-%", { accepted: 30, skipped: 30 });

  expect(sent.sort()).toEqual(keysOf(wanted));
  expect(batches().length).toBeGreaterThan(0);
});

test("a member that is cancelled while it waits for its slot is left out", async () => {
  await fleet.publish(event("mail", "booked"));
  await allReach("booked", { accepted: 1 });
  const nextSlotIn = (ms) =>
    fleet.sql(`update postrider.rate set next_slot = date_part('epoch', postrider.now()) * 1000 + ${ms}`);
  await nextSlotIn(MINUTE);
  await fleet.publish(...events(10, "mail", "waits"));
  await allReach("waits-%", { pending: 10 });
  await nextSlotIn(1200);
  await until("they wait in the worker", async () => {
    const { queued, accepted } = await states("waits-%");
    return queued === 10 || accepted;
  });
  await fleet.client.cancel({ idempotencyKey: "waits-3", notification: "mail" });
  const { state } = (await fleet.deliveries("waits-3"))[0];
  await ended("waits-%");

  // On a machine that stalls, the slot may have come before the cancel.
  expect(sent.includes("waits-3")).toBe(state !== "skipped");
  expect(sent.filter((key) => key.startsWith("waits") && key !== "waits-3")).toHaveLength(9);
});

test("urgent work goes ahead of a campaign's backlog", async () => {
  await fleet.publish(...events(2000, "mail", "campaign"));
  await until("the campaign has begun", () => batches().length > 1);
  await fleet.publish(event("code", "urgent"));
  await reaches("urgent", { state: "accepted" });

  expect(sent.indexOf("urgent")).toBeLessThan(1500);
});

test("a request that is refused as a whole is divided until the message at fault is alone", async () => {
  const tooLarge = { status: 422, body: { name: "validation_error", message: "whole-poison@to.example is odd" } };
  answer((call) => (keysIn(call).includes("whole-poison") ? tooLarge : take(call)));
  const good = events(60, "mail", "whole-good");
  await fleet.publish(...good.slice(0, 30), event("mail", "whole-poison"), ...good.slice(30));
  await allReach("whole-%", { accepted: 60, dead: 1 });

  expect(sent.sort()).toEqual(keysOf(good));
  expect(keysIn(callsWith("whole-poison").at(-1))).toEqual(["whole-poison"]);
  expect((await fleet.deliveries("whole-%")).map(({ attempts }) => attempts)).toEqual(Array(61).fill(1));
  const told = await fleet.sql("select distinct delivery_id from postrider.attempt where detail like '%is odd%'");
  expect(told).toEqual([{ delivery_id: (await fleet.deliveries("whole-poison"))[0].id }]);
});

test("a member that cannot be stored before the call fails alone", async () => {
  const check = "check (batch_key is null or delivery_id <> postrider.unstorable())";
  await fleet.sql(`create function postrider.unstorable() returns uuid language sql
    as $$ select id from postrider.deliveries where idempotency_key = 'store-unstorable' $$`);
  await fleet.sql(`alter table postrider.frozen_message add constraint refused ${check}`);
  const good = events(40, "mail", "store-good");
  await fleet.publish(...good.slice(0, 20), event("mail", "store-unstorable"), ...good.slice(20));
  await allReach("store-good%", { accepted: 40 });
  await fleet.sql("alter table postrider.frozen_message drop constraint refused");
  await ended("store-%");

  expect((await fleet.deliveries("store-good%")).map(({ attempts }) => attempts)).toEqual(Array(40).fill(1));
  expect(sent.filter((key) => key.includes("good")).sort()).toEqual(keysOf(good));
});

test("one tenant's unverified domain holds that sender, and its neighbours in the batch go", async () => {
  const refusal = { status: 403, body: { name: "validation_error", message: "The domain is not verified." } };
  answer((call) => (call.body.includes("@unverified.example") ? refusal : take(call)));
  const good = events(40, "mail", "domain-good", { tenant: "healthy" });
  const wrong = events(3, "mail", "domain-wrong", { tenant: "careless", payload: { from: "a@unverified.example" } });
  await fleet.publish(...good, ...wrong);
  await allReach("domain-good%", { accepted: 40 });
  await until("the sender is held", async () => (await gates()).length);

  expect(sent.sort()).toEqual(keysOf(good));
  expect(await fleet.sql("select tenant, kind from postrider.hold")).toEqual([
    { tenant: "careless", kind: "misconfigured" },
  ]);
});

test("a batch that is known not to be taken goes again, and is one failure and not an outage", async () => {
  const first = onFirstBatch(() => ({ status: 503, body: { name: "service_unavailable", message: "Later" } }));
  const published = events(40, "mail", "again");
  await fleet.publish(...published);
  await allReach("again-%", { accepted: 40 });

  expect(sent.sort()).toEqual(keysOf(published));
  const key = (await first).headers["idempotency-key"];
  expect(posts().filter(({ headers }) => headers["idempotency-key"] === key)).toHaveLength(1);
  expect(fleet.logs()).not.toContain("circuit_open");
});

test("with no rateLimit, a new tenant whose mail draws 500 shares no request with one that is being answered", async () => {
  const isFailing = (key) => key.startsWith("apart-failing");
  answer((call) => (keysIn(call).some(isFailing) ? 500 : take(call)));
  await fleet.publish(event("unlimited", "apart-first", { tenant: "healthy" }));
  await allReach("apart-first", { accepted: 1 });
  const healthy = events(60, "unlimited", "apart-healthy", { tenant: "healthy" });
  await fleet.publish(...events(60, "unlimited", "apart-failing", { tenant: "failing" }), ...healthy);
  await allReach("apart-healthy%", { accepted: 60 });

  expect(batches().length).toBeGreaterThan(0);
  for (const { idempotencyKey } of healthy) expect(callsWith(idempotencyKey)).toHaveLength(1);
});

test("with no rateLimit, a few go singly, and once the provider throttles batches go at a pace that it takes", async () => {
  await fleet.publish(...events(20, "unlimited", "free"));
  await allReach("free-%", { accepted: 20 });
  expect(batches()).toEqual([]);

  const takenAt = [];
  answer((call) => {
    if (Date.now() - (takenAt.at(-2) ?? 0) < 1000)
      return { status: 429, headers: { "retry-after": "1" }, body: { name: "rate_limit_exceeded" } };
    takenAt.push(Date.now());
    return take(call);
  });
  await fleet.publish(...events(150, "unlimited", "slowed"));
  await allReach("slowed-%", { accepted: 150 });
  expect(sent).toHaveLength(170);
  expect(takenAt.length).toBeLessThan(30);
});

test("a tenant's own account has batches of its own", async () => {
  const options = {
    apiKey: "theirs",
    from: "own@example.com",
    baseUrl: `${fleet.httpServer.url}/own`,
    rateLimit: { max: 10, per: "1s" },
  };
  await fleet.client.tenants.setProvider({ tenant: "owner", channel: "email", provider: "resend", options });
  let lost = false;
  answer((call) => {
    const loses = !lost && call.path === "/own/emails/batch";
    lost ||= loses;
    return loses ? takeAndHangUp(call) : take(call);
  });
  await fleet.publish(...events(40, "mail", "acct-own", { tenant: "owner" }), ...events(40, "mail", "acct-ours"));
  await allReach("acct-%", { accepted: 80 });

  expect([lost, sent.length]).toEqual([true, 80]);
  for (const call of posts())
    for (const key of keysIn(call)) expect(key.startsWith("acct-own")).toBe(call.path.startsWith("/own/"));
});

describe("in doubt", () => {
  /** Every request that carried a member of this one is this one again. */
  function expectOnlyWholeRepeats(first, times) {
    const related = posts().filter((call) => keysIn(call).some((key) => keysIn(first).includes(key)));
    const seen = ({ path, headers, body }) => [path, headers["idempotency-key"], body];
    expect(related.map(seen)).toEqual(Array(times).fill(seen(first)));
  }

  test.each([
    ["took it", takeAndHangUp],
    ["never had it", () => "hang up"],
    ["hid behind a gateway's page", (call) => take(call) && { status: 503, body: "<html>Unavailable</html>" }],
  ])("a batch whose reply was lost is repeated whole, if Resend %s", async (name, lose) => {
    const first = onFirstBatch(lose);
    const prefix = name.split(" ")[0];
    const published = events(40, "mail", prefix);
    await fleet.publish(
      ...published.slice(0, 20),
      event("mail", `${prefix}-20`, { tenant: "other" }),
      ...published.slice(21),
    );
    await allReach(`${prefix}-%`, { accepted: 40 });

    expectOnlyWholeRepeats(await first, 2);
    expect(sent.sort()).toEqual(keysOf(published));
    const [key] = keysIn(await first);
    await reaches(key, { attempts: 2, provider_message_id: `id-of-${key}` });
    expect(
      await fleet.sql("select from postrider.frozen_message where batch_key::text = $1", [
        (await first).headers["idempotency-key"],
      ]),
    ).toEqual([]);
  });

  test("the members of a batch wait for it on one connection, so other mail goes meanwhile", async () => {
    const holder = postgres(fleet.databaseUrl, { max: 1 });
    onTestFinished(() => holder.end());
    const waiting = () =>
      holder`select from pg_stat_activity where datname = current_database() and wait_event = 'advisory'`;
    const first = onFirstBatch(async (call) => {
      await holder`select pg_advisory_lock(hashtextextended(${`postrider.batch/${call.headers["idempotency-key"]}`}, 0))`;
      return takeAndHangUp(call);
    });
    await fleet.publish(...events(40, "mail", "locked"));
    await until("the batch is being gathered", async () => (await waiting()).length);
    await fleet.publish(event("postmark", "meanwhile"));
    await reaches("meanwhile", { state: "accepted" });
    expect(await waiting()).toHaveLength(1);

    await holder`select pg_advisory_unlock_all()`;
    await allReach("locked-%", { accepted: 40 });
    expectOnlyWholeRepeats(await first, 2);
  });

  test("a batch waits out a throttle whole, and is its probe", async () => {
    let repeats = 0;
    const first = onFirstBatch((call) => {
      answer((next) =>
        next.body === call.body && repeats++ === 0 ? { status: 429, headers: { "retry-after": "600" } } : take(next),
      );
      return takeAndHangUp(call);
    });
    await fleet.publish(...events(20, "mail", "throttled"));
    await until("Resend is held", async () => (await gates()).length && !(await states("throttled-%")).sending);
    await advance(11 * MINUTE);
    await allReach("throttled-%", { accepted: 20 });

    expectOnlyWholeRepeats(await first, 3);
    expect(sent).toHaveLength(20);
  });

  test("a member of a batch that was refused goes alone after a crash in its next claim, and the others go too", async () => {
    const first = onFirstBatch(() => ({ status: 429, headers: { "retry-after": "600" } }));
    const published = events(20, "mail", "lapsed");
    await fleet.publish(...published);
    const [key] = keysIn(await first);
    await reaches(key, { state: "pending", reason: "throttled" });
    // As a worker leaves it that dies between the claim and storing the message.
    const [{ id }] = await fleet.deliveries(key);
    const steps = [
      "state = 'ready'",
      "state = 'queued', reason = null",
      "state = 'sending', claim = claim + 1, lease_until = postrider.now()",
    ];
    await fleet.sql(
      `do $$ begin ${steps.map((it) => `update postrider.delivery set ${it} where id = '${id}';`).join(" ")} end $$`,
    );
    await until("the claim has lapsed", async () => !(await states("lapsed-%")).sending);
    await advance(11 * MINUTE);
    await allReach("lapsed-%", { accepted: 20 });

    expect(sent.filter((it) => it.startsWith("lapsed")).sort()).toEqual(keysOf(published));
    expect(keysIn(callsWith(key).at(-1))).toEqual([key]);
  });

  test("it is repeated although its members' conditions are more than a worker asks at once", async () => {
    let largest = 0;
    answer((call) => {
      const size = emailsIn(call).length;
      if (size <= largest) return take(call);
      largest = size;
      return takeAndHangUp(call);
    });
    await fleet.publish(...events(90, "slow_twice", "asked"));
    await allReach("asked-%", { accepted: 90 });

    expect(sent).toHaveLength(90);
  });

  test("after a killed worker it has the same bytes, though the template has changed", async () => {
    const first = onFirstBatch((call) => take(call) && "silence");
    await fleet.publish(...events(30, "mail", "killed"));
    const members = keysIn(await first).length;
    await allReach("killed-%", members < 30 ? { sending: members, accepted: 30 - members } : { sending: 30 });
    fleet.configure({ subject: "Reworded" });
    fleet.roles[1] = await fleet.roles[1].restart("SIGKILL");
    await advance(MINUTE);
    await allReach("killed-%", { accepted: 30 });

    expectOnlyWholeRepeats(await first, 2);
    expect(sent).toHaveLength(30);
  });

  /** Loses a batch that Resend never had, and does something meanwhile. Returns that request. */
  async function lose(published, meanwhile) {
    const done = latch();
    const first = onFirstBatch(() => done.opened.then(() => "hang up"));
    await fleet.publish(...published);
    await meanwhile(keysIn(await first));
    done.open();
    return first;
  }

  const allDay = { timeZone: "UTC", quietHours: { start: "00:00", end: "23:59" } };
  test.each([
    ["tenant is paused", (key) => fleet.admin("/v1/pause", { tenant: key })],
    ["quiet hours begin", (key) => fleet.client.recipients.set({ tenant: key, id: key, ...allDay })],
    ["recipient opts out", (key) => fleet.client.preferences.set({ tenant: key, recipient: key, enabled: false })],
    ["event is cancelled", (key) => fleet.client.cancel({ tenant: key, idempotencyKey: key, notification: "mail" })],
  ])("a prompt repeat is the same call, though one member's %s meanwhile", async (name, change) => {
    const prefix = `prompt${name.split(" ")[0]}`;
    const published = events(20, "mail", prefix).map((it) => ({ ...it, tenant: it.idempotencyKey }));
    const first = await lose(published, ([key]) => change(key));
    await allReach(`${prefix}-%`, { accepted: 20 });

    expectOnlyWholeRepeats(first, 2);
    expect(sent.sort()).toEqual(keysOf(published));
  });

  test("an opt-out stops it if its minute ends between the gathering and the claim", async () => {
    // Only a gathering admits a queued delivery anew.
    await fleet.sql(`create function end_minute() returns trigger language plpgsql
      as 'begin update postrider.frozen_message set repeat_until = postrider.now(); return null; end'`);
    onTestFinished(() => fleet.sql("drop function end_minute cascade"));
    await fleet.sql(`create trigger end_minute after update on postrider.delivery for each row
      when (old.state = 'queued' and new.state = 'queued' and new.admission > old.admission) execute function end_minute()`);
    const optOut = ([recipient]) => fleet.client.preferences.set({ recipient, enabled: false });
    const first = await lose(events(20, "mail", "overdue"), optOut);
    await ended("overdue-%");

    expectOnlyWholeRepeats(first, 1);
    await reaches(keysIn(first)[0], { state: "uncertain", reason: "opted_out" });
  });

  test("not even a prompt repeat carries someone who has been erased", async () => {
    const first = await lose(events(20, "mail", "erased"), ([id]) => fleet.client.recipients.erase({ id }));
    const uncertain = (await ended("erased-%")).filter(({ state }) => state === "uncertain");

    expect(uncertain.map((it) => it.idempotency_key).sort()).toEqual(keysIn(first).slice(1).sort());
    expectOnlyWholeRepeats(first, 1);
  });

  /** Cancels one member of a lost batch, whose repeat is then too late to be prompt. Returns its key and the others'. */
  async function loseAndCancel(notification, prefix) {
    const first = await lose(events(20, notification, prefix), async ([idempotencyKey]) => {
      await fleet.client.cancel({ idempotencyKey, notification });
      await fleet.sql("update postrider.frozen_message set repeat_until = postrider.now()");
    });
    const [gone, ...others] = keysIn(first);
    await ended(`${prefix}-%`);
    return { first, gone, others };
  }

  test("after its minute it is not repeated once a member is cancelled, and an operator can resend the others", async () => {
    const { first, gone, others } = await loseAndCancel("mail", "broken");

    expectOnlyWholeRepeats(first, 1);
    await reaches(gone, { state: "uncertain", reason: "cancelled" });
    const detail = expect.stringContaining("its batch can no longer be repeated whole");
    for (const key of others) await reaches(key, { state: "uncertain", reason: "unknown_outcome", detail });

    const ids = await Promise.all(others.map(async (key) => (await fleet.deliveries(key))[0].id));
    await fleet.admin("/v1/uncertain/resend", { ids });
    await allReach("broken-%", { accepted: 19, uncertain: 1 });
    expect([sent.length, sent.includes(gone)]).toEqual([19, false]);
  });

  test('under onUncertain: "resend", the others then go one by one', async () => {
    const { gone, others } = await loseAndCancel("repeatable", "policy");

    expect(await states("policy-%")).toEqual({ accepted: 19, uncertain: 1 });
    expect([sent.length, sent.includes(gone)]).toEqual([19, false]);
    for (const key of others) expect(keysIn(callsWith(key).at(-1))).toEqual([key]);
  });

  test("Postmark's batch is not repeated, and its members are uncertain", async () => {
    const first = onFirstBatch(takeAndHangUp);
    await fleet.publish(...events(20, "postmark", "unsure"));
    const members = keysIn(await first);
    const uncertain = (await ended("unsure-%")).filter(({ state }) => state === "uncertain");

    expect(uncertain.map((it) => it.idempotency_key).sort()).toEqual(members.sort());
    expectOnlyWholeRepeats(await first, 1);
    expect(sent).toHaveLength(20);
  });
});
