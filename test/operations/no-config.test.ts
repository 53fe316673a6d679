import postgres from "postgres";
import { publish } from "postrider/client";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { sharedFleet } from "../support/fleet.ts";
import { notice } from "./no-config-config.ts";

const fleet = sharedFleet({ config: "test/operations/no-config-config.ts" });
beforeAll(() => fleet.configIsRecorded());

const REQUIRED = "tenant: is required, because the config sets requireTenant";
const event = (idempotencyKey: string) => ({ idempotencyKey, to: "ana", payload: {} });

describe("a client with no config is held to the running one", () => {
  test.each([
    ["an opt-out", ({ preferences }) => preferences.set({ recipient: "ana", enabled: false })],
    ["an erasure", ({ recipients }) => recipients.erase({ id: "ana" })],
    ["a cancel", ({ cancel }) => cancel({ notification: "notice", idempotencyKey: "k" })],
    ["an event", (client) => client.publish(notice, event("unnamed"))],
  ])("%s that names no tenant is refused", async (_, call) => {
    await expect(call(fleet.client)).rejects.toThrow(REQUIRED);
  });

  test("a misspelt category or notification is refused", async () => {
    const choose = (scope) =>
      fleet.client.preferences.set({ tenant: "acme", recipient: "bo", enabled: false, ...scope });
    await expect(choose({ category: "socail" })).rejects.toThrow("use one of social");
    await expect(choose({ notification: "notise" })).rejects.toThrow("use one of notice");
    expect(await choose({ category: "social" })).toEqual({ enabled: false });
  });

  test("publish refuses an event with no tenant, and leaves the transaction usable", async () => {
    const sql = postgres(fleet.databaseUrl, { max: 1 });
    onTestFinished(() => sql.end());
    await sql.begin(async (tx) => {
      await expect(publish(tx, notice, event("unnamed"))).rejects.toMatchObject({
        code: "invalid_input",
        message: REQUIRED,
      });
      await publish(tx, notice, { tenant: "acme", ...event("named") });
      // The library's way of refusing must not outlast its call, or this would be lost in silence.
      const raw = JSON.stringify({ notification: "notice", ...event("raw") });
      const inSql = tx.savepoint((inner) => inner`select postrider.publish(${raw}::text::jsonb)`);
      await expect(inSql).rejects.toMatchObject({ code: "22023", message: `postrider.publish: ${REQUIRED}` });
    });
    expect(await fleet.drain()).toMatchObject([{ idempotency_key: "named", state: "accepted" }]);
  });
});
