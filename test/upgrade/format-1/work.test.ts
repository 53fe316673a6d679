import { describe, expect, test } from "vitest";
import { until } from "../../support/until.ts";
import { advanceClock, DAY, HOUR, MINUTE, readClock } from "../support/clock.ts";
import { emailOf, event, keyed, PHONES } from "../support/events.ts";
import { FORMAT_1 } from "../support/formats.ts";
import { AWAITING_A_PLANNER, QUEUED } from "../support/ledger.ts";
import { BUSY, REJECTED } from "../support/providers.ts";
import { upgraded } from "../support/upgraded.ts";
import { readRows } from "../support/view.ts";

// The tests follow one fleet through time, so they run in order. Between them they account for every call.
describe.each(FORMAT_1.backends)("the work of format 1, with the queue in %s, after migrate", (backend) => {
  // One of the two is encrypted first, and must do just the same.
  const { before, site, ledger, moveTo } = upgraded(FORMAT_1, backend, { encrypted: backend === "postgres" });
  const oldRow = (name: string) => before.rows.find(({ recipient }) => recipient === name) ?? expect.unreachable(name);
  const oldCall = (name: string) => before.heard.findLast(({ to }) => to === emailOf(name)) ?? expect.unreachable(name);
  const kindsIn = async (key: string): Promise<string[]> =>
    (await site.api(`timeline?key=${key}`)).sends.flatMap(({ entries }) => entries.map(({ kind }) => kind));

  test("a worker takes the jobs that the release left in the queue", async () => {
    await site.start("worker");
    const calls = await ledger.expectCalls(QUEUED, { planner: false });
    expect(calls.queued.to).toBe("https://hooks.example.com/queued");
  });

  test("a planner takes up the outbox, the fan-out, the replay, the fallback and what was ready", async () => {
    await Promise.all([site.start("planner"), site.start("ingest")]);
    const calls = await ledger.expectCalls(AWAITING_A_PLANNER);
    expect(calls.replanning.deliveryId).toBe(oldRow("replanning").id);
    expect(await kindsIn("fan-out")).not.toContain("repeated");
    await site.reaches("cancelled-unplanned", "skipped cancelled");
  });

  test("nothing else has moved", async () => {
    // The delivery behind a held address keeps coming round to look.
    const resting = ({ recipient }) => !/^(fan-\d+|queued|replanning|falling|behind-address)$/.test(recipient);
    const now = new Map((await readRows(site.sql)).map((row) => [row.id, row]));
    expect(before.rows.filter(resting).map(({ id }) => now.get(id))).toEqual(before.rows.filter(resting));
  });

  test("a call that was in flight lapses into doubt, and is not simply made again", async () => {
    await moveTo(2 * MINUTE);
    await site.reaches("sending", "uncertain lease_expired");
    await site.reaches("sending-frozen", "pending retrying");
    await ledger.expectCalls([]);
  });

  test("fallbackAfter wakes each channel that stands by in its turn", async () => {
    site.providers.answer(PHONES.hurried, BUSY);
    await moveTo(4 * MINUTE);
    await ledger.expectCalls(["hurried by sms"]);
    await advanceClock(site.sql, 3 * MINUTE);
    await ledger.expectCalls([]);
    await advanceClock(site.sql, MINUTE);
    await ledger.expectCalls(["hurried by push"]);
  });

  describe("when the retries are due", () => {
    let calls: Awaited<ReturnType<typeof ledger.expectCalls>>;

    test("each is made once, by the provider that doubt ties it to", async () => {
      site.providers.answer(emailOf("last-attempt"), BUSY);
      site.providers.answer(emailOf("standby"), REJECTED);
      await moveTo(50 * MINUTE);
      calls = await ledger.expectCalls([
        ...["frozen", "reworded", "pinned", "lapsed-frozen", "sending-frozen"].map((name) => `${name} by resend`),
        ...["last-attempt by mail", "half-pushed by push", "standby by mail", "standby by sms"],
      ]);
    });

    test("a frozen message has the same bytes and key", () => {
      // Both would differ if they were made afresh: one's key is not its id, and the other's recipient was renamed.
      expect(oldCall("frozen").key).not.toBe(oldRow("frozen").id);
      expect(oldCall("pinned").body).toContain('"Dear Cy"');
      for (const name of ["frozen", "pinned", "lapsed-frozen", "sending-frozen"])
        expect(calls[name], name).toMatchObject(oldCall(name));
    });

    test("a message that changed after a known failure gets a new key", () => {
      expect(calls.reworded.body).toContain('"Dear Bob"');
      expect(calls.reworded.key).toBe(`${oldRow("reworded").id}-2`);
    });

    test("a push goes only to the device that is owed", async () => {
      expect(calls["half-pushed"].to).toBe("owed-device");
      await site.reaches("half-pushed", "accepted");
    });

    test("a push that one device has counts as accepted, though an opt-out stops the rest", async () => {
      await site.reaches("half-wanted", "accepted");
    });

    test("spent attempts, deadlines and a channel that got through still count", async () => {
      await site.reaches("last-attempt", "dead attempts_exhausted");
      await site.reaches("expiring", "dead expired");
      await site.reaches("hurried", "skipped superseded", "skipped superseded", "accepted");
    });

    test("the timeline tells both halves of the story", async () => {
      expect(await kindsIn("frozen")).toEqual(["published", "attempt", "attempt", "attempt", "accepted"]);
    });
  });

  test("the holds last their hour, and then let everything behind them go", async () => {
    expect((await site.api("status")).gates).toHaveLength(4);
    await moveTo(61 * MINUTE);
    const isHeld = ({ recipient }) => /^(held|behind)-/.test(recipient);
    // One that finds a probe under way sleeps for up to a minute, which the clock skips.
    await until("the held work has gone", async () => {
      const left = (await readRows(site.sql)).filter((row) => isHeld(row) && row.state !== "accepted");
      const sleepMs =
        Math.min(...left.map((row) => Date.parse(row.next_attempt_at ?? ""))) - (await readClock(site.sql));
      if (sleepMs > 0 && sleepMs <= MINUTE) await advanceClock(site.sql, sleepMs);
      return left.length === 0;
    });
    await ledger.expectCalls([
      ...["held-account by bulk", "behind-account by bulk", "held-sender by mail", "behind-sender by mail"],
      ...["held-address by mail", "behind-address by mail", "behind-endpoint by webhook"],
      ...[1, 2, 3, 4, 5].map((number) => `held-endpoint-${number} by webhook`),
    ]);
    expect((await site.api("status")).gates).toEqual([]);
  });

  test("a pause lasts until it is lifted", async () => {
    expect((await site.cli("resume", "--tenant", "dormant", "--channel", "email")).lifted).toHaveLength(1);
    await ledger.expectCalls(["paused by mail"]);
  });

  test("scheduled work goes at its time, unless it was cancelled, opted out of or suppressed meanwhile", async () => {
    await moveTo(91 * MINUTE);
    await ledger.expectCalls(["scheduled by mail"]);
    await site.reaches("opted-out-since", "skipped opted_out");
    await site.reaches("suppressed-since", "skipped suppressed");
  });

  test("quiet hours end", async () => {
    await moveTo(101 * MINUTE);
    await ledger.expectCalls(["quiet by mail"]);
    expect(await kindsIn("quiet")).toEqual(["published", "held", "attempt", "accepted"]);
  });

  test("an open digest takes a new item, and leaves with the old ones that were not cancelled", async () => {
    await site.publish(event("comment", "collecting", keyed("third")));
    await until("the item is planned", async () => (await site.rowsOf("collecting")).length === 5);
    await moveTo(121 * MINUTE);
    const { collecting } = await ledger.expectCalls(["collecting by mail"]);
    expect(JSON.parse(collecting.body).content.subject).toBe("first, second, third");
  });

  test("a replay grants the notification's own deadline again", async () => {
    await site.cli("dlq", "replay", oldRow("dead").id, "--yes");
    const { dead } = await ledger.expectCalls(["dead by mail"]);
    expect(JSON.parse(dead.body).content).toEqual(JSON.parse(oldCall("dead").body).content);
    const [{ entries }] = (await site.api("timeline?key=dead")).sends;
    const replayedAt = Date.parse(entries.find(({ kind }) => kind === "replayed").at);
    const [{ deadline_at }] = await site.rowsOf("dead");
    expect((Date.parse(deadline_at) - replayedAt) / HOUR).toBeCloseTo(6, 3);
  });

  test("what is uncertain goes again only when an operator asks", async () => {
    await site.cli("uncertain", "resend", oldRow("uncertain").id, oldRow("lapsed").id, "--yes");
    await ledger.expectCalls(["uncertain by mail", "lapsed by mail"]);
  });

  test("nothing more is ever sent, and retention clears the old sends in its own time", async () => {
    const payloadOf = async (name: string) => (await site.api(`dlq/show?id=${oldRow(name).id}`)).payload;
    await moveTo(6 * DAY);
    await ledger.expectCalls([]);
    expect(await payloadOf("accepted")).toEqual({ v: "accepted" });

    await moveTo(8 * DAY);
    await until("its content is erased", async () => (await payloadOf("accepted")) === null);
    expect(await payloadOf("invalid")).toEqual({ v: 7 });

    await moveTo(31 * DAY);
    const failures = ["expiring", "falling", "gone", "invalid", "last-attempt", "sending", "standby", "unregistered"];
    const old = new Set(before.rows.map(({ id }) => id));
    const kept = async () => (await readRows(site.sql)).filter(({ id }) => old.has(id)).map((row) => row.recipient);
    await expect.poll(async () => [...new Set(await kept())].sort()).toEqual(failures);
    await ledger.expectCalls([]);
  });
});
