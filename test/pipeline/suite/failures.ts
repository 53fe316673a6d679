import { expect, test } from "vitest";
import type { Fleet } from "../../support/fleet.ts";
import { json, mail, mailFor, range } from "../support.ts";

export function failures(fleet: Fleet) {
  const replay = async (selection: object) => (await fleet.admin("/v1/dlq/replay", selection)).body;

  test("23 of 68 that get SMTP 452 until their attempts run out are dead, and a replay sends just those", async () => {
    const full = new Set(range(23).map((n) => `full-${n * 3}@example.com`));
    fleet.mailServer.script.rcpt = (address) => (full.has(address) ? "452 4.2.2 Mailbox full" : undefined);
    await fleet.publish(...range(68).map((n) => mail(`full-${n}`, { tenant: "full" })));
    const dead = (await fleet.drain("full-%")).filter((it) => it.state === "dead");

    expect(mailFor(fleet, "full-")).toHaveLength(45);
    expect(dead).toMatchObject(
      range(23).map(() => ({
        reason: "attempts_exhausted",
        attempts: 3,
        detail: expect.stringContaining("Mailbox full"),
      })),
    );

    fleet.mailServer.script = {};
    expect(await json(fleet, "dlq replay --tenant full --yes")).toMatchObject({ count: 23 });
    await fleet.drain("full-%");
    expect(
      mailFor(fleet, "full-")
        .slice(45)
        .map((it) => it.to)
        .sort(),
    ).toEqual([...full].sort());
  });

  test("a dead letter can be replayed each time that it dies, and two replays at once give one attempt", async () => {
    let calls = 0;
    fleet.mailServer.script.data = () => (++calls < 4 ? "554 5.6.0 Refused" : undefined);
    await fleet.publish(mail("stubborn"));
    const ids = (await fleet.drain("stubborn")).map((it) => it.id);
    await replay({ ids });
    expect(await fleet.drain("stubborn")).toMatchObject([{ state: "dead", reason: "rejected" }]);
    expect(calls).toBe(2);

    const { asOf } = await replay({ ids, dryRun: true });
    const [one, other] = await Promise.all([replay({ ids, asOf }), replay({ ids, asOf })]);
    await fleet.drain("stubborn");
    expect([one.count + other.count, calls]).toEqual([1, 3]);

    await replay({ ids });
    expect(await fleet.drain("stubborn")).toMatchObject([{ id: ids[0], state: "accepted" }]);
    expect(mailFor(fleet, "stubborn")).toHaveLength(1);
  });

  test("bad events become dead letters that say why, and the event behind them goes out", async () => {
    await fleet.publish(
      mail("bad-1", { payload: { v: 7 } }),
      mail("bad-2", { to: "nobody" }),
      mail("bad-3", { notification: "unheard_of" }),
      mail("bad-4", { version: 9 }),
      mail("bad-5", { channels: ["sms"] }),
      mail("bad-6", { to: { id: "typo", email: "not an address" } }),
      mail("bad-7"),
    );

    expect(await fleet.drain("bad-%")).toMatchObject([
      { state: "dead", reason: "invalid_payload", detail: expect.stringContaining("payload.v") },
      ...["unroutable", "unknown_notification", "unknown_version", "invalid_event", "invalid_recipient"].map(
        (reason) => ({ state: "dead", reason }),
      ),
      { state: "accepted" },
    ]);
    expect(mailFor(fleet, "bad-")).toHaveLength(1);
  });

  test("an unroutable send goes out on replay once its recipient has an address", async () => {
    await fleet.publish(mail("moved", { to: "moved", tenant: "moved", payload: { v: "kept" } }));
    await fleet.drain("moved");
    await replay({ tenant: "moved" });
    expect(await fleet.drain("moved")).toMatchObject([{ state: "dead", reason: "unroutable" }]);

    await fleet.client.recipients.setMany({
      tenant: "moved",
      recipients: [{ id: "moved", email: "moved@example.com" }],
    });
    await replay({ tenant: "moved" });
    expect(await fleet.drain("moved")).toMatchObject([{ state: "accepted" }]);
    expect(mailFor(fleet, "moved")).toMatchObject([{ subject: "About kept" }]);
  });

  test("a repeat with a mended payload revives a send that reached nobody", async () => {
    await fleet.publish(mail("mended", { payload: { v: 7 } }));
    await fleet.drain("mended");
    await fleet.publish(mail("mended", { payload: { v: "7" } }));

    expect(await fleet.drain("mended")).toMatchObject([{ state: "accepted" }]);
    expect(mailFor(fleet, "mended")).toMatchObject([{ subject: "About 7" }]);
  });
}
