import { z } from "postrider";
import { describe, expect, test } from "vitest";
import { messages, perform } from "../../packages/operations/src/index.ts";
import { joinTransaction } from "../../packages/store/src/index.ts";
import {
  BUSY,
  define,
  dumpTables,
  email,
  NO_ANSWER,
  PHONE,
  person,
  REJECTED,
  sharedHarness,
  sms,
} from "../support/harness.ts";

const mailed = define("mailed");
const weekly = define("weekly", { category: "news", digest: { window: "10d" } });
const everything = define("everything", {
  channels: { email, sms, inbox: sms },
  frequencyCap: { max: 9, per: "1h" },
  dedupeByTitle: { title: "{{ v }}" },
  digest: { window: "1h", channels: ["email"] },
});
const quoting = z.string().refine((v) => !v.endsWith("?"), { error: (issue) => `${issue.input} is no code` });
const login = define("login", {
  sensitive: true,
  payload: z.object({ v: quoting }),
  channels: { email: { ...email, subject: ({ v }) => (v.endsWith("!") ? JSON.parse(v) : "Your code") } },
});

const world = sharedHarness({ notifications: [mailed, weekly, everything, login] });
const ana = person("ana");
const saying = (v: string, more = {}) => ({ payload: { v }, ...more });
const DAY = 86_400_000;
const quotingTheMessage = (message) => ({ ...REJECTED, detail: `refused: ${message.text}` });

describe("by default", () => {
  test("content goes after 7 days and the record after 30, when a repeat is a new send", async () => {
    await world.send(mailed, "k", person("ana", { name: "inline-name" }), saying("seven-days"));
    await world.advance("167h");
    expect(await world.tablesHolding("seven-days")).toEqual(["event"]);
    await world.advance("1h");
    expect([await world.tablesHolding("seven-days"), await world.tablesHolding("inline-name")]).toEqual([[], []]);

    await world.advance("22d");
    await world.send(mailed, "k", ana);
    expect(world.sent()).toHaveLength(1);
    await world.advance("1d");
    expect(await world.deliveries()).toEqual([]);
    await world.send(mailed, "k", ana);
    expect(world.sent()).toHaveLength(2);
  });

  test("an address is found for as long as its send is kept, and an inline one is shown only while content is", async () => {
    await world.call("recipients/set", { id: "mover", email: "former@example.com" });
    await world.send(mailed, "stored", "mover");
    await world.send(everything, "inline", person("passer-by", { phone: PHONE }), { channels: ["sms"] });
    await world.call("recipients/set", { id: "mover", email: "present@example.com" });
    const addresses = async (text: string) =>
      (await world.call("search", { text })).items.map(({ deliveries }) => deliveries[0].address);
    expect([await addresses("former@example.com"), await addresses(PHONE)]).toEqual([["former@example.com"], [PHONE]]);

    await world.advance("8d");
    await world.send(mailed, "later", "mover");
    expect(await addresses("former@example.com")).toEqual(["present@example.com", "former@example.com"]);
    expect(await addresses(PHONE)).toEqual([null]);
    const [{ id }] = await world.deliveries();
    const context = { db: joinTransaction(world.harness.tx), actor: "an operator", emit() {} };
    expect(await perform(context, messages.show, { id })).toMatchObject({ withheld: "erased", content: null });

    await world.advance("23d");
    expect([await world.tablesHolding("former@"), await world.tablesHolding("passer-by")]).toEqual([[], []]);
    expect(await addresses("present@example.com")).toEqual(["present@example.com"]);
  });

  test("dead and uncertain deliveries keep their content and their key for 90 days", async () => {
    world.respond = ({ recipient }) => (recipient === "unsure" ? NO_ANSWER : REJECTED);
    await world.send(mailed, "k", [ana, person("unsure"), person("left")], saying("ninety-days"));
    world.respond = () => undefined;
    await world.advance("89d");
    await world.send(mailed, "k", person("unsure"));
    await world.call("dlq/replay", { ids: [(await world.deliveries())[0].id] });
    await world.advance("1d");
    expect(world.sent()).toMatchObject([{ recipient: "ana", subject: "ninety-days" }]);
    expect(await world.outcomes("k")).toEqual(["email accepted"]);
  });

  test("nothing unfinished is removed, and a digest's items are kept until it has gone", async () => {
    await world.send(mailed, "scheduled", ana, saying("far-off", { sendAt: world.later(100 * DAY) }));
    await world.send(weekly, "item", ana, saying("collected"));
    for (const days of ["8d", "8d"]) await world.advance(days);
    expect(await world.tablesHolding("collected")).toEqual(["event"]);
    await world.advance("84d");
    expect(world.sent().map((it) => it.subject)).toEqual(["collected", "far-off"]);
    expect(await world.tablesHolding("collected")).toEqual([]);
  });

  test("a digest is on record for as long as a dead letter keeps one of its items, but its content is not", async () => {
    world.respond = ({ channel }) => (channel === "sms" ? REJECTED : undefined);
    const to = person("ana", { phone: PHONE });
    await world.send(everything, "kept", to, saying("dead-by-sms", { channels: ["email", "sms"] }));
    await world.send(everything, "removed", to, saying("only-mailed", { channels: ["email"] }));
    await world.advance("1h");
    await world.advance("89d");
    expect(await world.tablesHolding("only-mailed")).toEqual([]);
    const answer = await world.call("cancel", { notification: "everything", idempotencyKey: "kept" });
    expect(answer).toMatchObject({ alreadySent: 1 });
    await world.advance("2d");
    expect(await world.deliveries()).toEqual([]);
  });

  test("a send that ends long before its sendAt is erased 7 days after it ends", async () => {
    const farOff = saying("never-sent", { sendAt: world.later(100 * DAY) });
    await world.send(mailed, "cancelled", ana, farOff);
    await world.call("cancel", { notification: "mailed", idempotencyKey: "cancelled" });
    await world.call("preferences/set", { recipient: "ana", enabled: false });
    await world.send(mailed, "opted out", ana, farOff);
    await world.advance("7d");
    expect(await world.tablesHolding("never-sent")).toEqual([]);
  });

  test("a provider's words go with the content, from a discarded delivery too", async () => {
    world.respond = quotingTheMessage;
    await world.send(mailed, "k", ana, saying("quoted-back"));
    await world.call("dlq/discard");
    await world.advance("7d");
    expect(await world.tablesHolding("quoted-back")).toEqual([]);
  });

  test("under steady load, every table but usage stops growing", async () => {
    const sizes = [];
    world.respond = ({ recipient }) => ({ dead: REJECTED, unsure: NO_ANSWER })[recipient];
    for (let round = 0; round < 3; round++) {
      const event = {
        notification: "everything",
        idempotencyKey: `k${round}`,
        dedupeKey: `d${round}`,
        dedupeWindow: "1d",
      };
      const to = ["ana", "dead", "unsure"].map((id) => person(id, { phone: PHONE }));
      await world.call("cancel", { notification: "everything", idempotencyKey: `cancelled${round}` });
      const keys = [`k${round}`, `k${round}`, `duplicate${round}`, `cancelled${round}`];
      await world.publishRaw(...keys.map((idempotencyKey) => ({ ...event, to, idempotencyKey })));
      await world.send(mailed, `replacing${round}`, ana, { replaceKey: `r${round}` });
      await world.sql(
        `with thread as (insert into postrider.thread (key, tenant, opener) values (gen_random_uuid(), $1, gen_random_uuid())),
          test as (insert into postrider.test_send (id) values (gen_random_uuid()))
        insert into postrider.receipt (delivery_id, provider, channel, tenant, tickets, reached, due_at)
        select id, 'retired', channel, tenant, '{}', false, postrider.now() from postrider.delivery where tenant = $1 on conflict do nothing`,
        [world.tenant],
      );
      await world.advance("50d");
      // Heartbeats follow the real clock, so their rows come and go as the harness's clock jumps. Usage is kept for good.
      const tables = Object.entries(await dumpTables(world.sql)).filter(
        ([name]) => !["process", "usage"].includes(name),
      );
      sizes.push(Object.fromEntries(tables.map(([name, rows]) => [name, rows.length])));
    }
    expect(sizes[1].delivery).toBeGreaterThan(0);
    const { audit, ...others } = sizes[2];
    for (const [table, rows] of Object.entries(others)) expect(rows, table).toBeLessThanOrEqual(sizes[1][table]);
    // The audit log is kept for a year, which three rounds do not fill.
    await world.advance("365d");
    expect([audit > 0, (await dumpTables(world.sql)).audit]).toEqual([true, []]);
  });

  test("a replaceKey is remembered while anything that it replaced is kept, and then goes", async () => {
    world.respond = () => REJECTED;
    await world.send(mailed, "old", ana, { replaceKey: "invoice-7" });
    world.respond = () => undefined;
    await world.send(mailed, "new", ana, { replaceKey: "invoice-7" });
    await world.advance("60d");
    expect(await world.tablesHolding("invoice-7")).toContain("replacement");
    for (const time of ["31d", "1h"]) await world.advance(time);
    expect(await world.tablesHolding("invoice-7")).toEqual([]);
  });

  test("a repeat does not replace its own send, however long that has waited", async () => {
    const [replaceKey, sendAt] = ["renewal-3", world.later(40 * DAY)];
    await world.send(mailed, "k", ana, saying("first", { replaceKey, sendAt }));
    await world.advance("31d");
    await world.send(mailed, "k", ana, saying("repeat", { replaceKey }));
    expect(world.sent()).toEqual([]);
    await world.advance("9d");
    expect(world.sent()).toMatchObject([{ subject: "first" }]);
  });
});

describe("a sensitive notification", () => {
  test("is erased as soon as it has gone, and still keeps its key", async () => {
    await world.send(login, "k", ana, saying("code-481516"));
    await world.advance("1s");
    expect(await world.tablesHolding("code-481516")).toEqual([]);
    await world.send(login, "k", ana, saying("code-481516"));
    expect(world.sent()).toMatchObject([{ text: "It is code-481516" }]);
  });

  test("is quoted in no error, whether the schema, a template or the provider fails, and is never shown", async () => {
    world.respond = quotingTheMessage;
    const event = (v: string, index: number) => ({
      notification: "login",
      idempotencyKey: `k${index}`,
      to: ana,
      payload: { v },
    });
    await world.publishRaw(...["pin-2342?", "pin-2342!", "pin-2342"].map(event));
    const dead = await world.deliveries();
    expect(dead.map((it) => it.reason)).toEqual(["invalid_payload", "render_failed", "rejected"]);
    expect(dead[0].detail).toBe("payload.v: does not match the schema");
    expect(await world.tablesHolding("pin-2342")).toEqual(["event"]);
    for (const { id } of dead) expect(await world.call("dlq/show", { id })).toMatchObject({ payload: null });

    await world.call("dlq/discard");
    await world.advance("1s");
    expect(await world.tablesHolding("pin-2342")).toEqual([]);
  });
});

test("erase leaves the person in no table, stops what waits, and keeps only a hashed suppression", async () => {
  const zelda = person("zelda", { name: "zelda's name", phone: PHONE });
  await world.call("recipients/set", zelda);
  await world.call("preferences/set", { recipient: "zelda", category: "news", enabled: false });
  await world.call("topics/subscribe", { topic: "news", recipients: ["zelda"] });
  world.respond = ({ channel, to }) => (channel === "sms" ? { ...BUSY, detail: `zelda at ${to}` } : undefined);
  for (const _ of "12") await world.send(everything, "k", "zelda", saying("for zelda"));
  world.respond = () => ({ kind: "invalid_recipient", code: "550", detail: "no zelda here" });
  await world.send(mailed, "bounced", { id: "zelda", email: "zelda.old@example.com" });
  await world.send(mailed, "shared", [zelda, ana], { sendAt: world.later(1000), replaceKey: "shared" });
  const daily = {
    notification: "mailed",
    at: new Date(world.later(DAY / 2)).toISOString().slice(11, 16),
    payload: { v: "hello" },
  };
  await world.call("schedules/set", { ...daily, id: "for-zelda", to: "zelda", payload: { v: "for zelda" } });
  await world.call("schedules/set", { ...daily, id: "shared", to: [zelda, ana] });
  await world.publishRaw({ notification: "not_deployed", idempotencyKey: "unplanned", to: [zelda, "ana"] });
  world.respond = () => undefined;

  expect(await world.call("recipients/erase", { id: "zelda" })).toMatchObject({ hadProfile: true, cancelled: 4 });
  expect(await world.tablesHolding("zelda")).toEqual([]);
  expect((await world.call("schedules/list")).items).toMatchObject([{ id: "shared", to: ["ana"] }]);
  await world.advance("2h");
  expect(world.sent()).toMatchObject([{ channel: "inbox" }, { recipient: "ana" }]);
  await world.send(mailed, "again", { id: "new", email: "zelda.old@example.com" });
  expect(await world.outcomes("again")).toEqual(["email skipped suppressed"]);
});
