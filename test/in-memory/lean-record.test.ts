import { jsonFingerprint } from "@postrider/core";
import { beforeAll, expect, test } from "vitest";
import {
  acceptIfStillSending,
  EMBEDDED_KEYS,
  queryableOn,
  settleIfStillOwned,
} from "../../packages/store/src/index.ts";
import { BUSY, define, person, sharedHarness } from "../support/harness.ts";

const mail = define("mail");
const world = sharedHarness({ notifications: [mail], requireTenant: true });
const saying = (v: string, more = {}) => ({ payload: { v, group: "" }, ...more });
const raw = (key: string, more = {}) => ({ notification: "mail", idempotencyKey: key, to: person(key), ...more });

beforeAll(async () => {
  await world.sql("create table public.born (tenant text, state text)");
  await world.sql(`create function public.note_birth() returns trigger language plpgsql as
    $$ begin insert into public.born values (new.tenant, new.state); return null; end $$`);
  await world.sql(
    "create trigger born after insert on postrider.delivery for each row execute function public.note_birth()",
  );
});

async function storedAs(tenant = world.tenant) {
  const rows = await world.sql("select state, count(*)::integer from public.born where tenant = $1 group by 1", [
    tenant,
  ]);
  return Object.fromEntries(rows.map(({ state, count }) => [state, count]));
}

test("a delivery that has room is stored as queued, and those beyond the room wait their turn", async () => {
  await world.publishRaw(...Array.from({ length: 130 }, (_, index) => raw(`k${index}`)));

  const { queued, ready } = await storedAs();
  expect(queued).toBeGreaterThanOrEqual(100);
  expect(queued + (ready ?? 0)).toBe(130);
  expect(new Set(world.sentKeys()).size).toBe(130);
  expect(world.sent()).toHaveLength(130);
});

test("a paused tenant's delivery is not queued, and its backlog does not keep a neighbour's from it", async () => {
  const paused = world.tenant;
  await world.call("pause");
  await world.send(mail, "first", person("ana"));
  const neighbour = world.newTenant();
  await world.publishRaw(raw("second", { tenant: paused }), raw("free"));

  expect([await storedAs(paused), await storedAs(neighbour)]).toEqual([{ ready: 2 }, { queued: 1 }]);
  expect(world.sentKeys()).toEqual(["free"]);
});

test("a lone send keeps its payload, and sends that share one leave it with their event", async () => {
  await world.send(mail, "lone", person("ana"), saying("only-mine"));
  await world.send(mail, "shared", [person("ana"), person("bo")], saying("all-ours"));

  expect([await world.tablesHolding("only-mine"), await world.tablesHolding("all-ours")]).toEqual([
    ["send"],
    ["event"],
  ]);
  expect(world.sent().map(({ subject }) => subject)).toEqual(["only-mine", "all-ours", "all-ours"]);
  await world.advance("8d");
  expect([await world.tablesHolding("only-mine"), await world.tablesHolding("all-ours")]).toEqual([[], []]);
});

test("a repeat is compared with a payload's hash as format 1 stored it", async () => {
  const differs = async (v: string) => {
    const event = { tenant: world.tenant, idempotencyKey: "k", to: person("ana"), ...saying(v) };
    return (await world.harness.send(mail, event)).recipients[0].payloadDiffers;
  };
  await differs("1");
  const whole = jsonFingerprint(saying("1").payload);
  await world.sql("update postrider.send set payload_hash = $1 where tenant = $2", [whole, world.tenant]);

  expect([await differs("1"), await differs("2")]).toEqual([false, true]);
});

test("requireTenant tells a tenant that is named default from one that is left out", async () => {
  await world.publishRaw(raw("named", { tenant: "default" }));
  await expect(world.publishRaw(raw("unnamed", { tenant: null }))).rejects.toThrow("the config sets requireTenant");
  // Before the first planner has run, the function cannot know, and the planner refuses it.
  await world.sql("delete from postrider.running_config");
  await world.publishRaw(raw("unnamed", { tenant: null }), raw("own"));
  const states = await world.sql(
    "select state from postrider.deliveries where idempotency_key in ('named', 'own', 'unnamed') order by idempotency_key",
  );
  expect(states.map(({ state }) => state)).toEqual(["accepted", "accepted", "dead"]);
});

const attemptsOf = (id: string) =>
  world.sql(
    "select claim, outcome, duration_ms is not null as timed from postrider.attempt where delivery_id = $1 order by 1",
    [id],
  );

test("each call is one attempt, whether its delivery or a row of its own records it", async () => {
  const answers = [BUSY];
  world.respond = ({ idempotencyKey }) => (idempotencyKey === "retried" ? answers.pop() : undefined);
  for (const key of ["plain", "retried"]) await world.send(mail, key, person("ana"));
  await world.advance("1m");
  const [plain, retried] = ["plain", "retried"].map((key) => world.sent().find((it) => it.idempotencyKey === key).id);

  expect(await attemptsOf(plain)).toEqual([{ claim: 1, outcome: "accepted", timed: true }]);
  expect((await attemptsOf(retried)).map(({ outcome }) => outcome)).toEqual(["retry", "accepted"]);
  expect((await world.story("plain")).filter((text) => text.startsWith("Attempt"))).toHaveLength(1);

  // As a worker does when the acknowledgement of the first write was lost.
  const db = queryableOn(world.sql, EMBEDDED_KEYS);
  const calls = [{ part: 0, provider: "email", outcome: "accepted", durationMs: 1 }];
  const again = {
    id: plain,
    claim: 1,
    claimedAt: 0,
    state: "accepted",
    reason: null,
    attempts: 1,
    doubt: false,
    calls,
  };
  expect([await acceptIfStillSending(db, [again]), await settleIfStillOwned(db, [again])]).toEqual([[], []]);
  expect(await attemptsOf(plain)).toHaveLength(1);
});
