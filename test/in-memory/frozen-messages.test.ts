import { resend } from "postrider";
import { expect, test } from "vitest";
import { define, NO_ANSWER, person, REJECTED, sharedHarness } from "../support/harness.ts";

const mailed = define("mailed");
const providers = [resend({ apiKey: "re_1", from: "shop@example.com" })];
const world = sharedHarness({ notifications: [mailed], channels: { email: { providers, retry: { attempts: 2 } } } });

test.each([
  ["dlq/discard", REJECTED],
  ["uncertain/mark-sent", NO_ANSWER],
])("%s drops the copy that was kept for a resend, and leaves the others'", async (operation, outcome) => {
  world.respond = () => outcome;
  await world.send(mailed, "k", [person("ana"), person("bo")]);
  await world.advance("10s");
  const [resolved, other] = (await world.deliveries()).map(({ id }) => id);
  await world.call(operation, { ids: [resolved] });
  const kept = await world.sql("select delivery_id from postrider.frozen_message where delivery_id in ($1, $2)", [
    resolved,
    other,
  ]);
  expect(kept).toEqual([{ delivery_id: other }]);
});

test("a request whose reply was lost is repeated at once and at no charge, though its budget is used up", async () => {
  await world.harness.tenants.set({ id: world.tenant, budgets: { email: { max: 1, per: "30d" } } });
  const answers = [NO_ANSWER];
  world.respond = () => answers.shift();
  await world.send(mailed, "paid", person("ana"));
  await world.send(mailed, "unpaid", person("bo"));
  await world.advance("10s");
  expect([await world.outcomes("paid"), await world.outcomes("unpaid")]).toEqual([
    ["email accepted"],
    ["email pending over_budget"],
  ]);
  const { items } = await world.call("budgets/list", { channel: "email", tenant: world.tenant });
  expect(items).toMatchObject([{ used: 1 }]);
});
