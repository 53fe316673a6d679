import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { define, person, sharedHarness } from "../support/harness.ts";

const sale = define("sale", { kind: "promotional", category: "offers" });
const receipt = define("receipt");
const code = define("code", { required: true });
const world = sharedHarness({ notifications: [sale, receipt, code], publicUrl: "https://notify.example.com" });

let keys = 0;
/** The notifications that reach this person now. */
async function reaching(id: string) {
  const key = `k${++keys}`;
  for (const it of [sale, receipt, code]) await world.publish(it, key, person(id));
  await world.harness.drain();
  return world
    .sent()
    .flatMap((it) => (it.idempotencyKey === key ? it.notification : []))
    .sort();
}

const set = (choice: object) => world.harness.preferences.set({ tenant: world.tenant, ...choice });
const setMany = (items: object[], more = {}) =>
  world.harness.preferences.setMany({ tenant: world.tenant, items, ...more });
const list = async (recipient: string) => (await world.call("preferences/list", { recipient })).preferences;

describe("preferences.setMany", () => {
  const promotions = (enabled: boolean | null) => ({
    recipient: "ana",
    kind: "promotional",
    channel: "email",
    enabled,
  });
  const importing = (enabled: boolean) => setMany([promotions(enabled)], { imported: true });

  test("stores what setting each in turn would", async () => {
    const scope = fc.constantFrom({}, { kind: "promotional" }, { category: "offers" }, { notification: "sale" });
    const rest = fc.record({
      recipient: fc.constantFrom("ana", "bo"),
      channel: fc.constantFrom("email", undefined),
      enabled: fc.constantFrom(true, false, null),
      override: fc.boolean(),
    });
    const choices = fc.array(
      fc.tuple(scope, rest).map(([a, b]) => ({ ...a, ...b })),
      { minLength: 6, maxLength: 12 },
    );
    // The numbers are drawn from one sequence, so only their order is the same.
    const place = "case when seq > 0 then rank() over (partition by recipient order by seq)::integer end as place";
    const columns = `recipient, scope, channel, enabled, by_recipient, ${place}, replaced - 'seq' as replaced`;
    const stored = () =>
      world.sql(`select ${columns} from postrider.preference where tenant = $1 order by 1, 2, 3`, [world.tenant]);
    await fc.assert(
      fc.asyncProperty(choices, async (items) => {
        world.newTenant();
        for (const item of items) await set(item);
        const expected = await stored();
        world.newTenant();
        expect(await setMany(items)).toEqual({ stored: items.length });
        expect(await stored()).toEqual(expected);
      }),
      { seed: 1, numRuns: 20 },
    );
  });

  test.each([
    [{ category: "ofers" }, /"ofers" is not in the config/],
    [{ channel: "emial" }, /channel: must be one of/],
    [{ category: "offers", kind: "promotional" }, /items.*1.*not both/],
  ])("refuses %o, and stores none of the rest", async (bad, message) => {
    await expect(setMany([promotions(false), { recipient: "bo", enabled: false, ...bad }])).rejects.toThrow(message);
    expect(await list("ana")).toEqual([]);
  });

  test("an imported opt-out overrides an earlier opt-in, and an imported opt-in changes nothing", async () => {
    await set({ recipient: "ana", category: "offers", enabled: true, override: true });
    expect(await importing(false)).toEqual({ stored: 1 });
    expect(await list("ana")).toMatchObject([{ scope: "category:offers" }, { scope: "promotional", enabled: false }]);
    expect(await importing(true)).toEqual({ stored: 0 });
    expect(await reaching("ana")).toEqual(["code", "receipt"]);
  });

  test.each([
    ["subscribes to the category", { recipient: "ana", category: "offers", enabled: true, override: true }],
    ["turns promotions on", promotions(true)],
    ["takes the opt-out back", promotions(null)],
  ])("someone who then %s stays subscribed, until the source says yes and then no again", async (_, choice) => {
    await importing(false);
    await set(choice);
    expect(await importing(false)).toEqual({ stored: 0 });
    expect(await reaching("ana")).toContain("sale");
    await importing(true);
    expect(await importing(false)).toEqual({ stored: 1 });
    expect(await reaching("ana")).not.toContain("sale");
  });
});

describe("suppressions.add", () => {
  const item = (id: string, reason: string, more = {}) => ({
    channel: "email",
    address: `${id}@example.com`,
    reason,
    ...more,
  });
  const add = (...items: object[]) => world.harness.suppressions.add({ tenant: world.tenant, items });

  test("a tenant's bounce stops all its mail and a complaint its optional mail, and neither stops another tenant's", async () => {
    const pasted = { address: " Cy <CY@Example.com>" };
    expect(await add(item("cy", "hard_bounce", pasted), item("di", "complaint"))).toEqual({ added: 2 });
    expect([await reaching("cy"), await reaching("di")]).toEqual([[], ["code"]]);
    world.newTenant();
    expect(await reaching("cy")).toHaveLength(3);
  });

  test("with no tenant a bounce holds in all of them, and a complaint does not", async () => {
    await world.harness.suppressions.add({ items: [item("ed", "hard_bounce"), item("flo", "complaint")] });
    expect([await reaching("ed"), await reaching("flo")]).toEqual([[], ["code", "receipt", "sale"]]);
  });

  test("the strongest reason stays, within a call and across calls", async () => {
    expect(await add(item("gil", "complaint"))).toEqual({ added: 1 });
    expect(await add(item("gil", "hard_bounce"), item("gil", "complaint"))).toEqual({ added: 1 });
    expect(await add(item("gil", "complaint"))).toEqual({ added: 0 });
    expect((await world.call("suppressions/list")).items).toMatchObject([{ reason: "hard_bounce", address: null }]);
  });

  test("an address is shown until its recipient is erased, and stays suppressed", async () => {
    await add(item("hal", "hard_bounce", { recipient: "hal" }));
    expect(await world.tablesHolding("hal@example.com")).toEqual(["suppression"]);
    await world.call("recipients/erase", { id: "hal" });
    expect(await world.tablesHolding("hal@example.com")).toEqual([]);
    expect(await reaching("hal")).toEqual([]);
  });

  test.each([
    [{ address: "nobody" }, /items.*1.*address: must be one email address/],
    [{ channel: "inbox" }, /inbox has no address that is text/],
    [{ reason: "disabled" }, /reason/],
  ])("refuses %o, and stores none of the rest", async (bad, message) => {
    await expect(add(item("ivy", "complaint"), item("jo", "complaint", bad))).rejects.toThrow(message);
    expect((await world.call("suppressions/list")).items).toEqual([]);
  });
});

test("an operator's use of either is audited, without the addresses", async () => {
  await world.call("preferences/set-many", { items: ["a", "b"].map((recipient) => ({ recipient, enabled: false })) });
  await world.call("suppressions/add", { items: [{ channel: "sms", address: "+44 7700 900123", reason: "stop" }] });
  expect(
    await world.sql(
      "select action, affected, selection from postrider.audit where selection ->> 'tenant' = $1 order by 1",
      [world.tenant],
    ),
  ).toEqual([
    { action: "set preferences", affected: 2, selection: { tenant: world.tenant } },
    { action: "suppressed addresses", affected: 1, selection: { tenant: world.tenant } },
  ]);
});
