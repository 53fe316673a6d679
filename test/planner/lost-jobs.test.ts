import { expect } from "vitest";
import { sweepLostJobs } from "../../packages/planner/src/maintenance/sweep.ts";
import { connect } from "../../packages/store/src/index.ts";
import { mail } from "../pipeline/support.ts";
import { test, until } from "../support/fleet.ts";

test("an unclaimed admission gets its job again once, as soon as the queue takes it", async ({
  startFleet,
  onTestFinished,
}) => {
  const fleet = await startFleet({ roles: ["planner"] });
  const db = connect(fleet.databaseUrl, { name: "test" });
  onTestFinished(db.close);
  await fleet.publish(mail("unclaimed"));
  await until("it is queued", async () => (await fleet.deliveries())[0]?.state === "queued");

  const [added, remembered] = [[], new Set<string>()];
  async function sweep(admission: number, add = async (_channel, jobs) => added.push(...jobs)) {
    await fleet.sql("update postrider.delivery set admission = $1, changed_at = now() - interval '6s'", [admission]);
    await sweepLostJobs({ db, queue: { add } }, remembered);
  }
  await expect(sweep(1, () => Promise.reject(new Error("Redis is away")))).rejects.toThrow("Redis is away");
  for (const admission of [1, 1, 2, 2]) await sweep(admission);

  expect(added.map(({ admission }) => admission)).toEqual([1, 2]);
  expect(remembered.size).toBe(1);
});
