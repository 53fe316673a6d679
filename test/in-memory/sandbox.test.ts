import { describe, expect, test } from "vitest";
import { define, email, person, sharedHarness, sms } from "../support/harness.ts";

const copied = define("copied", { channels: { email: { ...email, cc: ["boss@customer.test", "qa@example.com"] } } });
const code = define("code", { sensitive: true, route: "first", channels: { sms, email } });
const summary = define("summary", { digest: { window: "1h" }, channels: { email, inbox: { title: "{{ v }}" } } });
const pushed = define("pushed", { channels: { push: { title: "Hello" } } });
const hooked = define("hooked", { channels: { webhook: {} } });

const allow = ["*@example.com", "+44 7700 900*", "https://staging.example/*", "tester-*"];
const world = sharedHarness({ sandbox: { allow }, notifications: [copied, code, summary, pushed, hooked] });
const customer = { id: "customer", email: "ana@customer.test" };

describe("the sandbox", () => {
  test("skips an address that it does not allow, as explain says, and keeps the message for the dashboard", async () => {
    const event = { tenant: world.tenant, idempotencyKey: "k", to: customer, payload: {} };
    expect((await world.harness.explain(copied, event)).deliveries).toMatchObject([{ reason: "sandboxed" }]);
    await world.send(copied, "k", customer);

    expect(await world.outcomes("k")).toEqual(["email skipped sandboxed"]);
    expect(world.sent()).toEqual([]);
    expect((await world.call("deliveries/list", { reason: "sandboxed" })).items).toMatchObject([
      { address: customer.email },
    ]);
  });

  test("leaves out the copies and the devices that it does not allow", async () => {
    const push = ["tester-1", "customer-1"].map((token) => ({ service: "custom", token }));
    await world.send(copied, "mail", person("ana"));
    await world.send(pushed, "push", { id: "ana", push });
    expect(world.sent()).toMatchObject([{ cc: ["qa@example.com"] }, { to: { token: "tester-1" } }]);
  });

  test("sends a code by the first channel that it allows", async () => {
    await world.send(code, "real-phone", person("ana", { phone: "+4915112345678" }));
    await world.send(code, "test-phone", { ...customer, phone: "+447700900123" });
    expect(world.sent().map((it) => it.to)).toEqual(["ana@example.com", "+447700900123"]);
  });

  test("stops a digest whose address has changed since it was planned, and not its inbox item", async () => {
    await world.call("recipients/set", person("ana"));
    await world.send(summary, "k", "ana");
    await world.call("recipients/set", { id: "ana", email: customer.email });
    await world.advance("1h");
    expect(world.sent()).toMatchObject([{ channel: "inbox" }]);
  });

  test("judges a tenant's endpoint by its URL, through its own provider too", async () => {
    await world.call("tenants/set-provider", { channel: "webhook", provider: "webhook" });
    for (const url of ["https://staging.example/hooks", "https://customer.example/hooks"])
      await world.call("endpoints/create", { url });
    await world.send(hooked, "k", undefined, { endpoints: true });
    expect(world.sent()).toMatchObject([{ to: "https://staging.example/hooks", provider: "tenant:webhook" }]);
  });
});
