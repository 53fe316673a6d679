import { expect } from "vitest";
import { test, until } from "../support/fleet.ts";

const HOURLY = { max: 1, per: "1h" };
const secret = `whsec_${Buffer.alloc(32, 1).toString("base64")}`;

test("a provider's, a channel's and an endpoint's limit each hold at once when they are raised", async ({
  startFleet,
}) => {
  const fleet = await startFleet({ config: "test/worker/raised-limits-config.ts", options: { limit: HOURLY } });
  await fleet.configIsRecorded();
  const hookAt = (rateLimit) => ({ id: "ana", webhook: { url: `${fleet.httpServer.url}/hook`, secret, rateLimit } });
  await fleet.client.recipients.set({
    ...hookAt(HOURLY),
    email: "ana@example.com",
    slack: `${fleet.httpServer.url}/slack`,
  });
  const publish = (idempotencyKey: string) => fleet.publish({ notification: "everywhere", idempotencyKey, to: "ana" });
  const heard = () =>
    [fleet.mailServer.received, fleet.httpServer.to("/slack"), fleet.httpServer.to("/hook")].map((it) => it.length);

  await publish("first");
  await fleet.drain("first");
  await publish("second");
  await until("it is planned", async () => (await fleet.deliveries("second")).length);
  await expect
    .poll(async () =>
      (await fleet.admin("/v1/timeline?key=second")).body.sends[0].deliveries.map((it) => it.summary.split(".")[0]),
    )
    .toEqual([
      "Due, and waiting for smtp's rate limit of 1 in 1h",
      "Due, and waiting for the tenant's rate limit of 1 in 1h",
      "Due, and waiting for the endpoint's rate limit",
    ]);
  expect(heard()).toEqual([1, 1, 1]);

  await fleet.client.recipients.set(hookAt(undefined));
  await expect.poll(heard).toEqual([1, 1, 2]);

  fleet.configure({ limit: { max: 100, per: "1s" } });
  await fleet.roles[0].restart();
  await expect.poll(heard).toEqual([2, 2, 2]);
});
