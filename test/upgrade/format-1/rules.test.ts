import { beforeAll, describe, expect, test } from "vitest";
import { until } from "../../support/until.ts";
import { DAY, HOUR } from "../support/clock.ts";
import { devices, emailOf, endpointOf, event, keyed, PHONES } from "../support/events.ts";
import { FORMAT_1 } from "../support/formats.ts";
import { AWAITING_A_PLANNER, QUEUED } from "../support/ledger.ts";
import { upgraded } from "../support/upgraded.ts";
import { readRows, standing } from "../support/view.ts";

describe.each(FORMAT_1.backends)("what format 1 knew, with the queue in %s, decides new events", (backend) => {
  const { before, site, ledger, moveTo } = upgraded(FORMAT_1, backend);
  const oldRow = (name: string) => before.rows.find(({ recipient }) => recipient === name) ?? expect.unreachable(name);

  beforeAll(async () => {
    await site.start("start");
    await ledger.expectCalls([...QUEUED, ...AWAITING_A_PLANNER]);
  });

  let published = 0;
  /** Publishes under a new key, and returns the delivery once it has ended. */
  async function outcomeOf(wanted: object) {
    const idempotencyKey = `new-${++published}`;
    await site.publish({ ...wanted, idempotencyKey });
    return until(`${idempotencyKey} has ended`, async () =>
      (await readRows(site.sql, site.sql`idempotency_key = ${idempotencyKey}`)).find(
        (row) => !["pending", "queued", "sending"].includes(row.state),
      ),
    );
  }
  const fateOf = async (wanted: object) => standing(await outcomeOf(wanted));

  test("an old key sends nothing, and knows its payload", async () => {
    const repeats = ["delivered", "uncertain", "cancelled", "discarded", "scheduled"];
    await site.publish(
      ...repeats.map((name) => event("letter", name)),
      event("code", { id: "secret", phone: PHONES.other }),
      event("letter", "marked", { payload: { v: "other" } }),
    );
    const noteOn = (key: string): Promise<string> =>
      until(`${key} is noted as repeated`, async () => {
        const [{ entries }] = (await site.api(`timeline?key=${key}`)).sends;
        return entries.find(({ kind }) => kind === "repeated")?.text;
      });
    for (const key of [...repeats, "secret"]) expect(await noteOn(key)).not.toContain("different payload");
    expect(await noteOn("marked")).toContain("different payload");
    await ledger.expectCalls([]);
  });

  test("a cancelled key stops a new recipient too", async () => {
    await site.publish(event("letter", "latecomer", keyed("cancelled")));
    await site.reaches("latecomer", "skipped cancelled");
  });

  test.each([
    ["a stored email address", event("letter", { id: "bounced" })],
    ["that address in another case", event("letter", { id: "other", email: "upper.case@EXAMPLE.com" })],
    ["the address of someone erased", event("letter", "forgotten")],
    ["an address that complained", event("letter", "complained")],
    ["a phone number", event("text", { id: "other", phone: "+44 7700 900001" })],
    ["a webhook's URL", event("hook", { id: "other", webhook: endpointOf("gone") })],
    ["a stored device", event("alert", { id: "unregistered" })],
    ["that device given inline", event("alert", { id: "other", push: devices("lost-device") })],
  ])("%s is still suppressed", async (_, wanted) => {
    expect(await fateOf(wanted)).toBe("skipped suppressed");
    await ledger.expectCalls([]);
  });

  test("a complaint holds in one tenant only, and a suppression can be lifted by its address", async () => {
    await site.api("suppressions/lift", { address: "upper.case@example.com" });
    await outcomeOf(event("letter", { id: "bounced" }));
    await outcomeOf(event("letter", "complained", { tenant: "acme" }));
    await ledger.expectCalls(["bounced by mail", "complained by mail"]);
  });

  test("opt-outs and a tenant's defaults still hold", async () => {
    for (const wanted of [
      event("letter", "opted-out"),
      event("offer", "left"),
      event("offer", "other", { tenant: "acme" }),
    ])
      expect(await fateOf(wanted)).toBe("skipped opted_out");
    await ledger.expectCalls([]);
  });

  test("the old unsubscribe link works", async () => {
    expect((await site.visit(before.unsubscribeLink)).status).toBe(200);
    await outcomeOf(event("offer", "leaving"));
    await ledger.expectCalls(["leaving by mail"]);

    expect((await site.visit(before.unsubscribeLink, { method: "POST" })).status).toBe(200);
    expect(await fateOf(event("offer", "leaving"))).toBe("skipped opted_out");
    await ledger.expectCalls([]);
  });

  test("unchanged wording keeps its template_version, and a tenant keeps its settings", async () => {
    const repeats = [
      event("letter", "accepted"),
      event("letter", "german", { tenant: "acme" }),
      event("chat", { id: "chatted", slack: "https://slack.example.com/chatted" }),
      event("code", { id: "secret", phone: PHONES.other }),
      event("notice", { id: "reader" }),
    ];
    for (const wanted of repeats) {
      const { locale, template_version } = oldRow(wanted.to.id);
      expect(template_version).toBeTruthy();
      expect(await outcomeOf(wanted)).toMatchObject({ state: "accepted", locale, template_version });
    }
    const { german } = await ledger.expectCalls([
      "accepted by mail",
      "german by mail",
      "chatted by slack",
      "secret by sms",
    ]);
    expect(JSON.parse(german.body).content).toMatchObject({ subject: "Über german", from: "Acme <post@acme.example>" });
  });

  test("an old report counts once, and a new one settles an old doubt", async () => {
    for (const name of ["delivered", "lapsed"]) {
      const body = JSON.stringify({ reportId: "first", deliveryId: oldRow(name).id, status: "delivered" });
      expect((await site.visit("/v1/reports/email/mail", { method: "POST", body })).status).toBe(204);
      const [{ entries }] = (await site.api(`timeline?key=${name}`)).sends;
      expect(entries.filter(({ kind }) => kind === "reported")).toHaveLength(1);
      await site.reaches(name, "delivered");
    }
  });

  test("erasing someone hides the address of their old suppression", async () => {
    await site.api("recipients/erase", { id: "complained" });
    const { items } = await site.api(`suppressions/list?address=${emailOf("complained")}`);
    expect(items).toMatchObject([{ reason: "complaint", address: null }]);
  });

  // Last, because moving the clock sets the fixture's waiting work going.
  test("dedupe, title and cap windows stay shut for their day, and then open", async () => {
    const windowed = [
      event("letter", "deduped", { dedupeKey: "the news", dedupeWindow: "1d" }),
      event("incident", "titled"),
      event("nudge", "capped"),
    ];
    const calls = () =>
      site.providers
        .heard()
        .map(({ to }) => to)
        .filter((to) => windowed.some((it) => it.to.email === to));
    // They opened some three hours before the release stopped.
    await moveTo(20 * HOUR);
    expect(await Promise.all(windowed.map(fateOf))).toEqual([
      "skipped duplicate",
      "skipped duplicate",
      "skipped capped",
    ]);
    expect(calls()).toEqual([]);
    await moveTo(DAY);
    await Promise.all(windowed.map(outcomeOf));
    expect(calls().sort()).toEqual(["capped", "deduped", "titled"].map(emailOf));
  });
});
