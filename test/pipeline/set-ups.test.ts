import { describe, expect, test } from "vitest";
import { SET_UPS, sharedFleet } from "../support/fleet.ts";

describe.each(SET_UPS)("%s", (setUp) => {
  const fleet = sharedFleet({ setUp, roles: ["planner", "worker email", "worker webhook", "ingest"] });

  test("an event reaches the mail server and the endpoint", async () => {
    const to = { id: "ana", email: "ana@example.com", webhook: fleet.httpServer.endpoint("/ana") };
    await fleet.publish({ notification: "both", idempotencyKey: "first", to });
    expect(await fleet.drain()).toMatchObject([{ state: "accepted" }, { state: "accepted" }]);
    expect(fleet.mailServer.received).toMatchObject([{ subject: "About hello" }]);
    expect(fleet.httpServer.received).toHaveLength(1);
    expect((await fleet.cli(["timeline", "first"])).stdout).toContain("both to ana");
    expect((await fleet.admin("/v1/dlq/list")).body.items).toEqual([]);
  });
});
