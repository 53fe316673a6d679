import { afterEach, expect, test } from "vitest";
import { define, email, PHONE, person, REJECTED, sharedHarness, sms } from "../support/harness.ts";
import { WEBHOOK_SECRET } from "../support/receivers.ts";

const dated = { subject: "Report", text: "{{ occurrence.date }} {{ v }}" };
const report = define("report", { channels: { email: dated } });
const secret = define("secret", { sensitive: true, route: "first", channels: { webhook: {}, email, sms } });
const gathered = define("gathered", {
  digest: { window: "60h" },
  channels: { email: { subject: "Days", text: "{{ count }} days" } },
});
const nudge = define("nudge", { channels: { email: { ...email, delay: "2d" } } });
// A Thursday, ten days before Europe's clocks go forward.
const world = sharedHarness({ notifications: [report, secret, gathered, nudge] }, "2027-03-18T12:00:00Z");

const set = (more) => world.harness.schedules.set({ id: "s", notification: "report", tenant: world.tenant, ...more });
const heard = () => world.sent().map(({ recipient, text }) => `${recipient} ${text.replace(" hello", "")}`);
const advanceTo = (time: string) =>
  world.advance(`${Math.round((Date.parse(time) - world.harness.now().getTime()) / 1000)}s`);
const dateIn = (days: number) => world.later(days * 86_400_000).slice(0, 10);
/** Noon by UTC, when 09:00 is past in Europe and Asia and still to come in America. */
const toNoon = () => advanceTo(`${dateIn(1)}T12:00Z`);

async function subscribe(zones: Record<string, string | undefined>, tenant = world.tenant) {
  const recipients = Object.entries(zones).map(([id, timeZone]) => person(id, { timeZone }));
  await world.harness.recipients.setMany({ tenant, recipients });
  await world.harness.topics.subscribe({ tenant, topic: "members", recipients: Object.keys(zones) });
}

afterEach(() => world.sql("with members as (delete from postrider.schedule_member) delete from postrider.schedule"));

test("a weekly schedule goes at each person's own time, once, also when the clocks change", async () => {
  await world.harness.tenants.set({ id: world.tenant, timeZone: "America/New_York" });
  await subscribe({ tokyo: "Asia/Tokyo", vienna: "Europe/Vienna", home: undefined });
  const stored = await set({ topic: "members", at: "2:30", days: ["sun"] });
  expect(stored).toMatchObject({ at: "02:30", nextRun: "2027-03-21T02:30", nextRunAt: "2027-03-21T06:30:00.000Z" });
  await advanceTo("2027-03-30T00:00Z");

  const accepted = await world.sql(
    `select recipient || ' ' || idempotency_key || ' ' || to_char(d.changed_at at time zone 'UTC', 'DD HH24:MI') as line
    from postrider.delivery d join postrider.send s on s.id = send_id where s.tenant = $1 order by d.changed_at`,
    [world.tenant],
  );
  expect(accepted.map(({ line }) => line)).toEqual([
    "tokyo schedule:s:2027-03-21 20 17:30",
    "vienna schedule:s:2027-03-21 21 01:30",
    "home schedule:s:2027-03-21 21 06:30",
    "tokyo schedule:s:2027-03-28 27 17:30",
    // There is no 02:30 that night, so it comes an hour later.
    "vienna schedule:s:2027-03-28 28 01:30",
    "home schedule:s:2027-03-28 28 06:30",
  ]);
  expect(heard().slice(0, 2)).toEqual(["tokyo 2027-03-21", "vienna 2027-03-21"]);
});

test("nobody gets an occurrence from before it was set or they joined, and setting it again loses none", async () => {
  await toNoon();
  await subscribe({ east: "Europe/Vienna", west: "America/New_York" });
  await set({ topic: "members", at: "09:00" });
  await world.advance("30m");
  await set({ topic: "members", at: "9:00", payload: { v: "edited" } });
  await world.advance("3h");
  await subscribe({ late: "America/New_York", early: "America/Los_Angeles" });
  await world.advance("3h");

  expect(heard()).toEqual([`west ${dateIn(0)} edited`, `early ${dateIn(0)} edited`]);
});

test("a change of its time or of a person's zone gives each date once", async () => {
  await toNoon();
  await subscribe({ goesEast: "America/Los_Angeles", goesWest: "America/New_York" });
  await set({ topic: "members", at: "09:00" });
  await world.advance("150m");
  await subscribe({ goesEast: "America/New_York", goesWest: "America/Los_Angeles" });
  await world.advance("3h");
  await set({ topic: "members", at: "15:00" });
  await world.advance("6h");

  expect(heard()).toEqual([`goesWest ${dateIn(0)}`, `goesEast ${dateIn(0)}`]);
  expect((await world.story(`schedule:s:${dateIn(0)}`)).join()).not.toContain("again");
});

test("after an outage of the planners or of the sending, each person gets the latest occurrence alone", async () => {
  await toNoon();
  await subscribe({ east: "Europe/Vienna", west: "America/New_York" });
  await set({ topic: "members", at: "09:00" });
  const back = "- interval '9 days'";
  await world.sql(`update postrider.subscription set since = since ${back}`);
  await world.sql(
    `update postrider.schedule set since = since ${back}, served_to = served_to ${back}, due_at = due_at ${back}`,
  );
  await world.harness.drain();
  expect(heard().sort()).toEqual([`east ${dateIn(0)}`, `west ${dateIn(-1)}`]);

  await world.call("pause");
  await world.advance("47h");
  await world.call("resume");
  await world.advance("1s");
  expect(heard().slice(2).sort()).toEqual([`east ${dateIn(0)}`, `west ${dateIn(-1)}`]);
  expect(await world.outcomes(`schedule:s:${dateIn(-2)}`)).toEqual(["email accepted", "email skipped replaced"]);
});

test("an event that replaces an occurrence neither stops the schedule nor brings that occurrence back", async () => {
  await toNoon();
  await set({ to: [person("ana"), person("bo")], at: "13:00" });
  await world.call("pause");
  await world.advance("2h");
  // One of these keys sorts after an occurrence's, and one before.
  for (const [id, key] of [
    ["ana", "snoozed"],
    ["bo", "moved"],
  ])
    await world.send(report, key, person(id), { replaceKey: "schedule:s", payload: { v: key } });
  await world.advance("2h");
  await world.call("resume");
  await world.advance("22h");

  expect(heard().sort()).toEqual(["ana  snoozed", `ana ${dateIn(0)}`, "bo  moved", `bo ${dateIn(0)}`]);
});

test("a day of the month that a month lacks is its last, and a removed schedule stops", async () => {
  await advanceTo("2027-05-20T00:00Z");
  for (const dayOfMonth of [31, "last", 1])
    await set({ id: String(dayOfMonth), to: person(`on-${dayOfMonth}`), at: "09:00", dayOfMonth });
  await advanceTo("2027-06-02T00:00Z");
  expect(await world.harness.schedules.remove({ tenant: world.tenant, id: "last" })).toEqual({ removed: true });
  await advanceTo("2027-07-01T00:00Z");

  expect(heard().sort()).toEqual(["on-1 2027-06-01", "on-31 2027-05-31", "on-31 2027-06-30", "on-last 2027-05-31"]);
});

test("one for all tenants reaches each tenant's own people, beside a tenant's schedule of the same id", async () => {
  await toNoon();
  const tenants = [world.tenant, world.newTenant(), world.newTenant()];
  for (const tenant of tenants.slice(0, 2)) {
    await world.harness.recipients.set({ tenant, ...person("owner") });
    await world.harness.topics.subscribe({ tenant, topic: "everywhere", recipients: ["owner"] });
  }
  const all = { tenant: undefined, allTenants: true, at: "13:00" };
  await set({ ...all, topic: "everywhere" });
  await set({ ...all, id: "named", to: "owner" });
  await set({ tenant: tenants[0], notification: "secret", to: "owner", at: "12:30" });
  await world.advance("2h");

  const sent = world.harness.sent.filter(({ tenant }) => tenants.includes(tenant));
  expect(
    sent.map((it) => `${tenants.indexOf(it.tenant)} ${it.notification} ${it.idempotencyKey.slice(0, -11)}`).sort(),
  ).toEqual([
    ...["0 report schedule:named", "0 report schedule:s", "0 secret schedule:s"],
    ...["1 report schedule:named", "1 report schedule:s"],
  ]);
  const first = await world.harness.schedules.list({ limit: 2 });
  const second = await world.harness.schedules.list({ cursor: first.cursor });
  expect([...first.items, ...second.items].map(({ tenant, id }) => [tenant, id])).toEqual([
    [null, "named"],
    [null, "s"],
    [tenants[0], "s"],
  ]);
  expect((await world.harness.schedules.list({ tenant: tenants[1] })).items).toEqual([]);

  await world.harness.recipients.erase({ tenant: tenants[0], id: "owner" });
  const before = world.harness.sent.length;
  await world.advance("1d");
  expect(world.harness.sent.slice(before).map(({ tenant }) => tenant)).toEqual([tenants[1], tenants[1]]);
});

test("an occurrence can be cancelled ahead by its key, falls back, and is gathered into a digest", async () => {
  await toNoon();
  world.respond = ({ channel }) => (channel === "email" ? REJECTED : undefined);
  await set({ notification: "secret", to: person("ana", { phone: PHONE }), at: "13:00" });
  await world.call("cancel", { notification: "secret", idempotencyKey: `schedule:s:${dateIn(0)}` });
  await world.advance("26h");
  expect(world.sent()).toMatchObject([{ channel: "sms", idempotencyKey: `schedule:s:${dateIn(0)}` }]);

  world.respond = () => undefined;
  await set({ notification: "gathered", to: person("bo"), at: "15:00" });
  await world.advance("62h");
  expect(heard().at(-1)).toBe("bo 3 days");
});

test("its payload and secret addresses are stored encrypted, and it leaves with an erased person or tenant", async () => {
  await toNoon();
  const { harness, tenant } = world;
  const ana = {
    id: "ana",
    name: "Hidden Name",
    webhook: { url: "https://hooks.example.com/hush", secret: WEBHOOK_SECRET },
  };
  await set({ id: "for-ana", notification: "secret", to: ana, at: "13:00", payload: { v: "hush" } });
  await set({ id: "shared", to: [ana, person("bo")], at: "15:00" });
  const stored = await world.sql(
    "select t::text from postrider.schedule t union all select t::text from postrider.schedule_member t",
  );
  expect(JSON.stringify(stored)).not.toMatch(/hush|whsec_/);
  await world.advance("2h");
  expect(world.sent()).toMatchObject([{ to: ana.webhook.url, body: { data: { v: "hush" } } }]);
  const exported = await harness.recipients.export({ tenant, id: "ana" });
  expect(exported.schedules).toMatchObject([{ id: "for-ana", inline: { name: "Hidden Name" } }, { id: "shared" }]);
  expect(JSON.stringify(exported)).not.toContain(WEBHOOK_SECRET);

  await harness.recipients.erase({ tenant, id: "ana" });
  expect([await world.tablesHolding("Hidden Name"), await world.tablesHolding("for-ana")]).toEqual([[], []]);
  await world.advance("2h");
  expect(world.sent().map(({ recipient }) => recipient)).toEqual(["ana", "bo"]);
  await harness.tenants.erase({ id: tenant });
  expect(await world.tablesHolding("shared")).toEqual([]);
});

test("one whose payload does not open says so, and keeps no other from running", async () => {
  await toNoon();
  for (const id of ["damaged", "sound"]) await set({ id, to: person(id), at: "13:00", payload: { v: "hello" } });
  await world.sql(
    "update postrider.schedule set content = (select content from postrider.schedule where id = 'sound')",
  );
  await world.advance("2h");
  const { items } = await world.harness.schedules.list({ tenant: world.tenant });
  expect(items).toMatchObject([{ problem: expect.any(String), lastPublishedAt: null }, { problem: null }]);

  await set({ id: "damaged", to: person("damaged"), at: "13:00" });
  await world.advance("2m");
  expect(heard()).toEqual([`sound ${dateIn(0)}`, `damaged ${dateIn(0)}`]);
});

test.for([
  [{ at: "9am" }, "at: must be a 24-hour time"],
  [{ days: ["Monday"] }, "must list some of mon"],
  [{ days: ["mon"], dayOfMonth: 1 }, 'either "days" or "dayOfMonth"'],
  [{ dayOfMonth: 32 }, "must be a day from 1 to 31"],
  [{ allTenants: true }, 'either "tenant" or "allTenants"'],
  [{ to: "ana" }, 'either "to" or "topic"'],
  [{ topic: undefined, to: [] }, "must name somebody"],
  [{ topic: undefined, tenant: undefined, allTenants: true, to: person("ana") }, "must be ids alone"],
  [{ notification: "nothing" }, "is not in the config"],
  [{ payload: { v: 1 } }, "payload.v"],
  [{ notification: "nudge" }, "a delay of less than 1d"],
  [{ notification: "nudge", days: ["sun", "tue"] }, "a delay of less than 2d"],
])("%j is refused with its cause", async ([wrong, words]) => {
  await expect(set({ topic: "members", at: "09:00", ...wrong })).rejects.toThrow(words);
});
