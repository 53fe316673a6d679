import postgres from "postgres";
import { createClient } from "postrider/client";
import { expect, inject } from "vitest";
import { runCli } from "../support/cli.ts";
import { mailed } from "../support/config.ts";
import { test, until } from "../support/fleet.ts";
import { createDatabase } from "../support/servers.ts";
import { json, mail } from "./support.ts";

const config = "test/pipeline/deploy-config.ts";
const refusal = (text: string) => ({ code: 1, stderr: expect.stringContaining(text) });
const subjects = ({ mailServer }) => mailServer.received.map((it) => it.subject).sort();

test("migrate --print changes nothing, and its SQL is what migrate would apply", async ({ onTestFinished }) => {
  const env = { DATABASE_URL: await createDatabase(inject("postgresUrl")), POSTRIDER_ENV: "test" };
  const sql = postgres(env.DATABASE_URL, { max: 1, prepare: false, onnotice() {} });
  onTestFinished(() => sql.end());
  const { stdout: script } = await runCli(["migrate", "--print"], { env });
  expect(await runCli(["status"], { env })).toMatchObject(refusal("has no Postrider schema. Run `postrider migrate`"));
  expect(await runCli(["migrate"], { env: { ...env, POSTRIDER_ENV: "" } })).toMatchObject(
    refusal("POSTRIDER_ENV is not set"),
  );

  await sql.unsafe(script);
  expect((await runCli(["migrate"], { env })).stdout).toMatch(
    /^The schema is up to date.\nThis database belongs to "test"/,
  );
  expect((await runCli(["migrate", "--print"], { env })).stdout).not.toContain("insert into");
});

test("of two migrations at once, one applies and both succeed", async () => {
  const env = { DATABASE_URL: await createDatabase(inject("postgresUrl")), POSTRIDER_ENV: "test" };
  const results = await Promise.all([1, 2].map(() => runCli(["migrate", "--json"], { env })));

  expect(results).toMatchObject([{ code: 0 }, { code: 0 }]);
  expect(results.filter(({ stdout }) => JSON.parse(stdout).applied.length > 0)).toHaveLength(1);
});

test("another environment is refused, and adopting its database pauses even what was queued", async ({
  startFleet,
}) => {
  const fleet = await startFleet({ setUp: "postgres", roles: ["planner"] });
  await fleet.publish(mail("queued"));
  await until("it is queued", async () => (await fleet.deliveries())[0].state === "queued");
  await fleet.roles[0].stop();
  const staging = { env: { POSTRIDER_ENV: "staging" } };
  const why = 'belongs to "test", but POSTRIDER_ENV is "staging"';
  for (const command of ["worker", "migrate"]) expect(await fleet.cli([command], staging)).toMatchObject(refusal(why));
  const client = createClient({ databaseUrl: fleet.databaseUrl, environment: "staging" });
  await expect(client.publish(mailed, mail("client")).finally(client.close)).rejects.toThrow(why);

  expect((await fleet.cli(["migrate", "--adopt", "--live"], staging)).stdout).toContain("All sending is paused");
  await fleet.start("start", staging);
  await until("the worker has handed it back", async () => (await fleet.deliveries())[0].state === "pending");
  expect(fleet.mailServer.offered).toEqual([]);
  await fleet.admin("/v1/resume", { all: true });
  expect(await fleet.drain()).toMatchObject([{ state: "accepted" }]);
});

test("the queue moves only on purpose, and what was in the old one is still sent", async ({ startFleet }) => {
  const fleet = await startFleet({ setUp: "postgres", roles: ["planner"] });
  await fleet.publish(mail("queued"));
  await until("it is queued", async () => (await fleet.deliveries())[0].state === "queued");
  await fleet.roles[0].stop();
  const withRedis = { env: { REDIS_URL: inject("redisUrl") } };
  expect(await fleet.cli(["worker"], withRedis)).toMatchObject(refusal("migrate --switch-queue"));

  expect((await fleet.cli(["migrate", "--switch-queue"], withRedis)).stdout).toContain("keeps its queue in Redis");
  await fleet.start("start", withRedis);
  expect(await fleet.drain()).toMatchObject([{ state: "accepted" }]);
  expect(fleet.mailServer.received).toHaveLength(1);
});

test("a process runs on a newer schema, unless a migration that it lacks is breaking", async ({ startFleet }) => {
  const fleet = await startFleet({ roles: [] });
  await fleet.sql("insert into postrider.migration select max(version) + 1, 'future', false from postrider.migration");
  expect(await json(fleet, "status")).toMatchObject({ environment: "test" });

  await fleet.sql("update postrider.migration set breaking = true");
  expect(await fleet.cli(["planner"])).toMatchObject(refusal("Upgrade the postrider package"));
  await fleet.sql("delete from postrider.migration where version > 1");
  expect(await fleet.cli(["planner"])).toMatchObject(refusal("schema is older"));
});

test("in a rolling deploy, new events wait for new processes and old payloads are upgraded", async ({ startFleet }) => {
  const fleet = await startFleet({ config, roles: ["planner", "worker"] });
  const [oldPlanner, oldWorker] = fleet.roles;
  await fleet.publish(
    mail("added", { notification: "added", payload: { v: "added" } }),
    mail("v2", { version: 2, payload: { name: "v2" } }),
    mail("v1", { version: 1, payload: { v: "v1" } }),
  );
  await fleet.drain("v1");
  await until("the old planner warns", () => oldPlanner.output.stdout.includes("waiting for a deploy"));
  expect(await fleet.deliveries()).toHaveLength(1);

  fleet.configure({ release: "next" });
  await oldPlanner.restart();
  const waiting = async () => (await fleet.deliveries()).filter((it) => it.reason === "awaiting_deploy");
  await until("the old worker has handed both back", async () => (await waiting()).length === 2);
  expect(await waiting()).toMatchObject([{ attempts: 0 }, { attempts: 0 }]);
  await oldWorker.restart();
  await fleet.sql("update postrider.delivery set next_attempt_at = now() where state = 'waiting'");
  await fleet.publish(mail("old", { version: 1, payload: { v: "old" } }));
  await fleet.drain();

  expect(subjects(fleet)).toEqual(["About added", "About v1", "Now about old", "Now about v2"]);
});

test("events that outlast the grace period, or failed the old schema, are replayed after the deploy", async ({
  startFleet,
}) => {
  const fleet = await startFleet({ config, options: { deployGrace: "1ms" } });
  await fleet.publish(
    mail("a", { notification: "added", payload: { v: "added" } }),
    mail("b", { version: 2, payload: { name: "v2" } }),
    mail("c", { payload: { v: 7 } }),
  );
  expect((await fleet.drain()).map((it) => it.reason)).toEqual([
    "unknown_notification",
    "unknown_version",
    "invalid_payload",
  ]);

  fleet.configure({ release: "next" });
  await fleet.roles[0].restart();
  expect(await json(fleet, "dlq replay --all --yes")).toMatchObject({ count: 3 });
  expect(await fleet.drain()).toMatchObject([1, 2, 3].map(() => ({ channel: "email", state: "accepted" })));
  expect(subjects(fleet)).toEqual(["About added", "Now about 7", "Now about v2"]);
});
