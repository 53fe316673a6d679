import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { dumpTables } from "../support/harness.ts";
import { PUBLIC_URL } from "../support/provider-config.ts";
import { outageFleet } from "../support/provider-fleet.ts";
import { fromPostmark, fromResend, fromSendgrid, post, sendgridKey } from "./signed-reports.ts";

const { fleet, heardBy } = outageFleet({ options: { sendgridKey } });
const tenant = "acme";

/** "sent", or why it was not. */
async function mail(notification: string, to: object | string, more = {}) {
  const idempotencyKey = randomUUID();
  await fleet.publish({ notification, tenant, idempotencyKey, to, ...more });
  const [{ id, reason }] = await fleet.drain(idempotencyKey);
  expect(fleet.httpServer.received.some(({ body }) => body.includes(id))).toBe(reason === null);
  return reason ?? "sent";
}
const offer = (to, more?) => mail("weekly_offers", to, more);

async function linkFor(to) {
  expect(await offer(to)).toBe("sent");
  const { headers } = JSON.parse(heardBy("resend").at(-1).body);
  return headers["List-Unsubscribe"].slice(1, -1).replace(PUBLIC_URL, fleet.ingestUrl());
}
const press = async (link: string, query = "") =>
  expect((await fetch(link + query, { method: "POST" })).status).toBe(200);
const SUBSCRIBE = "&scope=category:weekly_offers&subscribe=true";

/** Two ids with one mailbox. */
function twins(name: string) {
  return [
    { id: `${name}-1`, email: `${name}@to.example` },
    { id: `${name}-2`, email: `${name}@To.Example` },
  ];
}
const lastId = () => JSON.parse(heardBy("resend").at(-1).body).tags[0].value;
const report = async (request) => expect(await post(fleet, request)).toBeLessThan(300);

describe("an unsubscribe", () => {
  test("holds for its address under another id, in that category and tenant alone", async () => {
    const [first, second] = twins("shared");
    await fleet.client.recipients.set({ tenant, ...second });
    await press(await linkFor(first));

    expect(await offer(second.id)).toBe("opted_out");
    expect(await mail("product_news", second.id)).toBe("sent");
    expect(await offer(second, { tenant: "globex" })).toBe("sent");
    const { categories } = await fleet.client.preferences.matrix({ tenant, recipient: second.id });
    expect(categories.find((it) => it.category === "weekly_offers").channels).toMatchObject([{ enabled: false }]);
  });

  test("stops what was already planned for the other id", async () => {
    const [first, second] = twins("planned");
    const link = await linkFor(first);
    await fleet.admin("/v1/pause", { tenant });
    await fleet.publish({ notification: "weekly_offers", tenant, idempotencyKey: "planned", to: second });
    await expect.poll(() => fleet.deliveries("planned")).toHaveLength(1);
    await press(link);
    await fleet.admin("/v1/resume", { tenant });

    const detail = "this address unsubscribed: category weekly_offers on email";
    expect(await fleet.drain("planned")).toMatchObject([{ reason: "opted_out", detail }]);
    expect(heardBy("resend")).toHaveLength(1);
  });

  test("is taken back for both by its maker, or for one by the other's own choice", async () => {
    const [first, second] = twins("back");
    const [link, othersLink] = [await linkFor(first), await linkFor(second)];
    await press(link);
    await press(link, SUBSCRIBE);
    expect([await offer(first), await offer(second)]).toEqual(["sent", "sent"]);

    await press(link);
    await press(othersLink, SUBSCRIBE);
    expect([await offer(first), await offer(second)]).toEqual(["opted_out", "sent"]);
  });

  test("is not undone by the application's plain opt-in, which says so", async () => {
    const [reader] = twins("synced");
    await press(await linkFor(reader));
    const choice = { tenant, recipient: reader.id, category: "weekly_offers", enabled: true };

    expect(await fleet.client.preferences.set(choice)).toEqual({ enabled: false });
    expect(await offer(reader)).toBe("opted_out");
    expect(await fleet.client.preferences.set({ ...choice, override: true })).toEqual({ enabled: true });
    expect(await offer(reader)).toBe("sent");
  });

  test.each(["before", "after"])("that comes %s an erasure stops a later import's mail", async (when) => {
    const [reader, again] = twins(`erased-${when}`);
    const link = await linkFor(reader);
    if (when === "before") await press(link);
    await fleet.client.recipients.erase({ tenant, id: reader.id });
    expect(JSON.stringify(await dumpTables(fleet.sql))).not.toContain(`erased-${when}`);
    if (when === "after") await press(link);

    await fleet.client.recipients.setMany({ tenant, recipients: [reader, again] });
    expect([await offer(reader.id), await offer(again.id)]).toEqual(["opted_out", "opted_out"]);
  });

  test("at another service holds, once imported, for the id that the application knows them by", async () => {
    const [reader] = twins("imported");
    writeFileSync(join(fleet.folder, "list.csv"), `id,email,status\n7,${reader.email},unsubscribed\n`);
    expect(await fleet.cli(["recipients", "import", "list.csv", "--tenant", tenant])).toMatchObject({ code: 0 });
    expect([await offer("7"), await offer(reader), await mail("resend", reader)]).toEqual([
      "opted_out",
      "opted_out",
      "sent",
    ]);
  });

  test("that the application stored outlasts an erasure for promotions, and stops nothing else", async () => {
    const [reader] = twins("declined");
    await fleet.client.recipients.set({ tenant, ...reader });
    await fleet.client.preferences.set({ tenant, recipient: reader.id, enabled: false });
    await fleet.client.recipients.erase({ tenant, id: reader.id });

    expect([await offer(reader), await mail("resend", reader)]).toEqual(["opted_out", "sent"]);
  });
});

describe("a spam complaint", () => {
  test.each([
    ["no delivery", undefined],
    ["a delivery that is not kept", randomUUID()],
  ])("that names %s stops promotional mail in every tenant, until it is lifted", async (_, id) => {
    const reader = { id: "annoyed", email: `${randomUUID()}@to.example` };
    await report(fromResend(id, "complained", { to: [reader.email] }));

    expect([await offer(reader), await offer(reader, { tenant: "globex" })]).toEqual(["suppressed", "suppressed"]);
    expect(await mail("resend", reader)).toBe("sent");
    await fleet.admin("/v1/suppressions/lift", { address: reader.email });
    expect(await offer(reader)).toBe("sent");
  });

  test("does not lock its sender out: a code still arrives", async () => {
    const [reader] = twins("locked-out");
    await offer(reader);
    await report(fromResend(lastId(), "complained", { to: [reader.email] }));
    expect([await mail("resend", reader), await mail("sign_in", reader)]).toEqual(["suppressed", "sent"]);
  });
});

describe("leaving through a provider's own link", () => {
  const change = (Recipient: string, more = {}) => ({
    RecordType: "SubscriptionChange",
    ChangedAt: new Date().toISOString(),
    Recipient,
    SuppressSending: true,
    SuppressionReason: "ManualSuppression",
    ...more,
  });

  test.each([
    ["postmark", (id, email) => fromPostmark(id, change(email))],
    ["sendgrid", (id, email) => fromSendgrid(id, "unsubscribe", new Date(), { email })],
  ])("at %s is an opt-out of that tenant's promotions", async (provider, reportOf) => {
    const [reader, twin] = twins(`left-${provider}`);
    await offer(reader);
    await report(reportOf(lastId(), reader.email));

    expect([await mail("product_news", reader), await offer(twin)]).toEqual(["opted_out", "opted_out"]);
    expect([await mail("resend", reader), await offer(reader, { tenant: "globex" })]).toEqual(["sent", "sent"]);
  });

  test("holds in every tenant when it names no delivery, and being taken off the provider's list does not undo it", async () => {
    const [reader] = twins("left-unnamed");
    await report(fromPostmark(undefined, change(reader.email)));
    await report(fromPostmark(undefined, change(reader.email, { SuppressSending: false, SuppressionReason: null })));
    expect([await offer(reader), await offer(reader, { tenant: "globex" })]).toEqual(["opted_out", "opted_out"]);
  });
});
