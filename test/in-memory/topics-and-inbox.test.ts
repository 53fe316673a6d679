import { describe, expect, test } from "vitest";
import { readConfig } from "../../packages/core/src/index.ts";
import { messages, perform, tokens } from "../../packages/operations/src/index.ts";
import { joinTransaction } from "../../packages/store/src/index.ts";
import { define, sharedHarness, sms } from "../support/harness.ts";

const noted = define("noted", { channels: { inbox: { title: "{{ v }}", ...sms } } });
const withData = (id: string, data: unknown, more = {}) =>
  define(id, { channels: { inbox: { title: id, data } }, ...more });
const liked = withData("liked", { by: ["{{ v }}"], count: 2, seen: null }, { category: "social" });
const tagged = withData("tagged", ({ v }) => (v ? { long: v.repeat(1000) } : undefined), { category: "social" });
const code = withData("code", { code: "{{ v }}" }, { sensitive: true });
const config = { notifications: [noted, liked, tagged, code], retention: { inbox: "2d" } };
const world = sharedHarness(config);

function show(id: string) {
  const context = {
    db: joinTransaction(world.harness.tx),
    settings: readConfig(config),
    actor: "an operator",
    emit() {},
  };
  return perform(context, messages.show, { id });
}

describe("topics", () => {
  const toNews = { to: undefined, topic: "news" };

  test("a topic reaches each subscriber once over several batches, and a repeat reaches only newcomers", async () => {
    const recipients = Array.from({ length: 30 }, (_, index) => `r${index}`);
    await world.call("topics/subscribe", { topic: "news", recipients });
    await world.call("topics/unsubscribe", { topic: "news", recipients: ["r0"] });
    await world.send(noted, "k", undefined, toNews);
    expect(world.sent()).toHaveLength(29);
    await world.call("topics/subscribe", { topic: "news", recipients });
    await world.send(noted, "k", undefined, toNews);
    expect(
      world
        .sent()
        .map((it) => it.recipient)
        .sort(),
    ).toEqual(recipients.sort());
  });

  test("a topic with no subscribers leaves its reason", async () => {
    await world.send(noted, "k", undefined, toNews);
    expect(await world.outcomes("k")).toEqual(["inbox skipped no_subscribers"]);
  });
});

describe("the inbox", () => {
  const item = (v: string) => world.send(noted, v, "ana", { payload: { v } });
  const inbox = (name: string, input = {}) => world.call(`inbox/${name}`, { recipient: "ana", ...input });
  const titles = async (input = {}) => (await inbox("list", input)).items.map((it) => it.title);

  test("it lists newest first by a cursor that new items do not disturb", async () => {
    for (const v of "abc") await item(v);
    const { items, cursor } = await inbox("list", { limit: 2 });
    await item("d");
    expect(items).toMatchObject([{ title: "c", readAt: null }, { title: "b" }]);
    expect(await inbox("list", { limit: 2, cursor })).toMatchObject({ items: [{ title: "a" }], cursor: null });
    await expect(inbox("list", { cursor: "page-2" })).rejects.toThrow(/cursor.*previous page/);
  });

  test("only its owner can mark an item read or archive it", async () => {
    for (const v of "abc") await item(v);
    const [c, b] = (await inbox("list")).items;
    expect(await inbox("mark-read", { recipient: "bo", ids: [c.id] })).toEqual({ changed: 0 });
    await inbox("mark-read", { ids: [c.id] });
    await inbox("archive", { ids: [b.id] });

    expect(await inbox("unread-count")).toEqual({ unread: 1 });
    expect(await titles()).toEqual(["c", "a"]);
    expect(await titles({ show: "unread" })).toEqual(["a"]);
    expect(await titles({ show: "archived" })).toEqual(["b"]);
    await inbox("mark-read", { ids: "all" });
    expect(await inbox("unread-count")).toEqual({ unread: 0 });
  });

  test("an item has its category and its data, in which a user's text stays one value", async () => {
    const v = '"}, "admin": true, {{ x }} <b>';
    await world.send(liked, "liked", "ana", { payload: { v } });
    await world.send(tagged, "none", "ana", { payload: { v: "" } });
    await item("plain");
    const data = { by: [v], count: 2, seen: null };
    const { items } = await inbox("list");
    expect(items.map((it) => [it.notification, it.category, it.data])).toEqual([
      ["noted", null, null],
      ["tagged", "social", null],
      ["liked", "social", data],
    ]);
    expect(await show(items[2].id)).toMatchObject({
      content: { data },
    });
  });

  test("data over 16 KiB is a dead letter that says so, and data that is no object is refused at once", async () => {
    await world.send(tagged, "fits", "ana", { payload: { v: "x".repeat(16) } });
    await world.send(tagged, "over", "ana", { payload: { v: "x".repeat(17) } });
    expect(await world.outcomes("fits")).toEqual(["inbox accepted"]);
    expect(await world.outcomes("over")).toEqual(["inbox dead render_failed"]);
    expect((await world.deliveries()).find((it) => it.state === "dead").detail).toContain("at most 16 KiB");
    for (const data of ["{{ v }}", ["a"]]) expect(() => withData("bad", data)).toThrow(/inbox\.data: /);
  });

  test("a sensitive item's data is for the application alone", async () => {
    await world.send(code, "code", "ana", { payload: { v: "918273" } });
    const { items } = await world.harness.inbox.list({ tenant: world.tenant, recipient: "ana" });
    expect(items).toMatchObject([{ data: { code: "918273" } }]);
    expect((await inbox("list")).items).toMatchObject([{ title: null, data: null }]);
    expect(JSON.stringify(await show(items[0].id))).not.toContain("918273");
  });

  test("every call filters by notification and category, and an item from the release takes the config's category", async () => {
    for (const it of [liked, tagged, noted]) await world.send(it, "k", "ana", { payload: { v: it.id } });
    await world.sql(
      `insert into postrider.inbox_item (id, tenant, recipient, notification, title, created_at, changed_in)
      values (gen_random_uuid(), $1, 'ana', 'liked', 'old', postrider.now() - interval '1 hour', null)`,
      [world.tenant],
    );
    expect(await titles({ category: "social" })).toEqual(["tagged", "liked", "old"]);
    expect(await titles({ category: "social", notification: "noted" })).toEqual([]);
    expect(await inbox("unread-count", { notification: "liked" })).toEqual({ unread: 2 });
    expect(await inbox("archive", { ids: "all", notification: "tagged" })).toEqual({ changed: 1 });
    expect(await inbox("mark-read", { ids: "all", category: "social" })).toEqual({ changed: 3 });
    expect(await titles({ show: "unread" })).toEqual(["noted"]);
  });

  test("tokens follow the harness's clock, take one row however many there are, and leave nothing behind", async () => {
    const who = { tenant: world.tenant, recipient: "holder-of-tokens" };
    const create = (expiresIn?) => world.harness.tokens.create({ ...who, expiresIn });
    const keys = () => world.sql("select xmin::text, id from postrider.token_key where tenant = $1", [world.tenant]);
    expect((await create()).expiresAt).toBe(world.later(3_600_000));
    const first = await keys();
    await world.send(noted, "k", who.recipient);
    await world.advance("1h");
    expect((await create("1d")).expiresAt).toBe(world.later(86_400_000));
    expect(await keys()).toEqual(first);
    await expect(create("31d")).rejects.toThrow("expiresIn: must be at most 30d");

    await create("30d");
    await world.advance("29d");
    expect(await keys()).toMatchObject([{ id: first[0].id }]);
    await world.advance("9d");
    expect(await world.tablesHolding(who.recipient)).toEqual([]);
  });

  test("with no publicUrl, the harness's link leads to a portal of its own", async () => {
    const { url, token } = await world.harness.tokens.create({ tenant: world.tenant, portal: true });
    expect((await fetch(url)).headers.get("content-security-policy")).toContain("frame-ancestors 'none'");
    const headers = { authorization: `Bearer ${token}` };
    const listed = await fetch(new URL("../v1/portal/endpoints/list", url), { headers });
    expect(await listed.json()).toEqual({ items: [], cursor: null });
  });

  test("any other caller with no publicUrl is told what to set", async () => {
    const context = { db: joinTransaction(world.harness.tx), actor: "the test", caller: "application", emit() {} };
    await expect(perform(context, tokens.create, { portal: true })).rejects.toThrow("Set publicUrl in the config");
  });
});
