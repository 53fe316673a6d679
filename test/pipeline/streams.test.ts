import fc from "fast-check";
import postgres from "postgres";
import { afterAll, beforeAll, expect, test } from "vitest";
import { sharedFleet, until } from "../support/fleet.ts";
import { INBOX_NOTIFICATIONS, newReader } from "../support/inbox.ts";

// What takes more than one connection or process. suite/live-inbox.ts has what holds on every set-up.

const fleet = sharedFleet({ roles: ["start", "ingest"], options: { notifications: INBOX_NOTIFICATIONS } });
let pool: postgres.Sql;
beforeAll(() => {
  pool = postgres(fleet.databaseUrl, { max: 4, prepare: false });
});
afterAll(() => pool?.end({ timeout: 1 }));

async function begin() {
  const tx = await pool.reserve();
  await tx`begin`;
  return { tx, end: (verb: string) => tx.unsafe(verb).finally(() => tx.release()) };
}

test("a transaction that stays open delays nothing, and is heard when it commits, on each process and after a reconnect", async () => {
  const ana = await newReader(fleet);
  const [early, undone] = [await ana.gets("early"), await ana.gets("undone")];
  const [late, rolledBack] = [await begin(), await begin()];
  await fleet.client.inbox.markRead({ ...ana.who, ids: [early.id] }, late);
  await fleet.client.inbox.markRead({ ...ana.who, ids: [undone.id] }, rolledBack);
  const [one, other, away] = await Promise.all([0, 1, 0].map((n) => ana.listen(undefined, fleet.roles[n].ingestUrl)));

  await ana.gets("overtaking");
  for (const tab of [one, other, away]) await tab.counts(3);
  const id = away.close();
  await rolledBack.end("rollback");
  await late.end("commit");

  const back = await ana.listen(id, fleet.roles[1].ingestUrl);
  for (const tab of [one, other, back]) expect(await tab.hears("early")).toMatchObject({ readAt: expect.any(String) });
  expect([one, other, back].map((tab) => tab.titles())).toEqual([
    ["overtaking", "early"],
    ["overtaking", "early"],
    ["early"],
  ]);
});

test("in whatever order transactions commit, and after whichever event a reader is cut off, it misses nothing", async () => {
  const steps = fc.array(
    fc.record({ writer: fc.nat(2), commits: fc.boolean(), cutAt: fc.option(fc.nat(), { freq: 2 }) }),
    {
      minLength: 12,
      maxLength: 12,
    },
  );
  async function play(plan, run: number) {
    const ana = await newReader(fleet);
    const [written, heard] = [new Set(), new Set()];
    const open = new Map();
    let tab = await ana.listen();
    for (const [step, { writer, commits, cutAt }] of plan.entries()) {
      if (!open.has(writer)) open.set(writer, await begin());
      const title = `${run}-${step}`;
      await open.get(writer).tx`insert into postrider.inbox_item (id, tenant, recipient, notification, title)
        values (gen_random_uuid(), ${ana.who.tenant}, ${ana.who.recipient}, 'noted', ${title})`;
      written.add(title);
      if (commits)
        await open
          .get(writer)
          .end("commit")
          .then(() => open.delete(writer));
      if (cutAt === null) continue;
      await until("it is greeted", () => tab.events.length);
      tab.close();
      const taken = tab.events.slice(0, 1 + (cutAt % tab.events.length));
      for (const { name, data } of taken) if (name === "item") heard.add(data.title);
      tab = await ana.listen(taken.at(-1).id, fleet.roles[step % 2].ingestUrl);
      expect(tab.of("reset")).toEqual([]);
    }
    for (const { end } of open.values()) await end("commit");
    await until("all is heard", () => new Set([...heard, ...tab.titles()]).size === written.size);
    expect(new Set([...heard, ...tab.titles()])).toEqual(written);
  }
  for (const [run, plan] of fc.sample(steps, { seed: 14, numRuns: 3 }).entries()) await play(plan, run);
});

test("marking 10,000 items read, a large item and an id that is not ours each give a reset", async () => {
  const ana = await newReader(fleet);
  await ana.fill(10_000);
  const tab = await ana.listen();
  expect((await ana.call("inbox/mark-read", { ids: "all" })).body).toEqual({ changed: 10_000 });
  await tab.counts(0);
  // It commits in ten steps, and the stream may look between any two.
  expect(tab.events.map(({ name }) => name).join()).toMatch(/^unread(,reset,unread){1,10}$/);
  const seen = tab.events.length;
  await ana.fill(1, "large", 200_000);
  await tab.counts(1);
  expect(tab.events.slice(seen).map(({ name }) => name)).toEqual(["reset", "unread"]);

  const lost = await ana.listen("100:200:");
  await until("it is told", () => lost.events.length >= 3);
  expect(lost.events.map(({ name }) => name)).toEqual(["unread", "reset", "unread"]);
  await ana.gets("after");
  for (const it of [tab, lost]) await it.hears("after");
});

test("an item that commits among a campaign's is heard, and the campaign is not", async () => {
  const [ana, bo] = [await newReader(fleet), await newReader(fleet)];
  const [hers, his] = [await ana.listen(), await bo.listen()];
  await fleet.sql(
    `insert into postrider.inbox_item (id, tenant, recipient, notification, title)
    select gen_random_uuid(), 'acme', case when n = 2500 then $1 else 'crowd-' || n end, 'noted', 'sale'
    from generate_series(1, 5000) n`,
    [ana.who.recipient],
  );
  await hers.hears("sale");
  await bo.gets("own");
  await his.counts(1);
  expect(his.events.map(({ name }) => name)).toEqual(["unread", "item", "unread"]);
});

test("a process that is stopped ends its streams cleanly, and another takes over where they were", async () => {
  const ana = await newReader(fleet);
  const leaving = fleet.roles[1];
  const tab = await ana.listen(undefined, leaving.ingestUrl);
  expect(await leaving.stop()).toMatchObject({ code: 0 });
  await tab.ends();
  expect(tab.response.complete).toBe(true);
  await ana.gets("meanwhile");
  await (await ana.listen(tab.close())).hears("meanwhile");
});
