import { until } from "../../../support/until.ts";
import { MINUTE, readClock } from "../../support/clock.ts";
import { emailOf, event, keyed, PHONES } from "../../support/events.ts";
import type { Site } from "../../support/site.ts";
import { sent } from "../steps.ts";

const inMinutes = async (site: Site, minutes: number) =>
  new Date((await readClock(site.sql)) + minutes * MINUTE).toISOString();

/** Resend hears a batch of three, and its reply is lost. */
async function batchInDoubt(site: Site) {
  const names = ["batched-1", "batched-2", "batched-3"];
  await site.app("recipients/set-many", { recipients: names.map((id) => ({ id, email: emailOf(id), name: "Ana" })) });
  for (const name of names) site.providers.answer(emailOf(name), "hang up");
  // This one takes the free slot, so that the three wait together for the next.
  await sent(site, event("receipt", "receipted"));
  await site.publish({ notification: "receipt", to: names, ...keyed("batch") });
  for (const name of names) await site.reaches(name, "pending retrying");
  const keys = site.providers.heard().flatMap(({ to, key }) => (to.startsWith("batched-") ? key : []));
  if (new Set(keys).size !== 1)
    throw new Error(`The three receipts took ${new Set(keys).size} requests. Run this again.`);
  // A batch that was rendered afresh would now have other bytes.
  await site.app("recipients/set", { id: "batched-2", name: "Anna" });
}

async function ownProvider(site: Site) {
  const tenant = "own";
  const options = {
    apiKey: "the-tenants-key",
    from: "post@own.example",
    baseUrl: `https://${site.format.tenantHost}/own`,
  };
  await site.app("tenants/set-provider", { tenant, channel: "email", provider: "resend", options });
  site.providers.answer(emailOf("own-in-doubt"), "hang up");
  await site.publish(event("letter", "own-in-doubt", { tenant }));
  await site.reaches("own-in-doubt", "pending retrying");
  // The sensitive one has a pause to itself, so that a test chooses whether it goes.
  await site.api("pause", { tenant, notification: "reset" });
  await site.publish(
    event("letter", "own-scheduled", { tenant, sendAt: await inMinutes(site, 30) }),
    event("reset", "own-reset", { tenant, payload: { v: "secret-of-the-tenants-user" } }),
  );
  await site.reaches("own-scheduled", "pending scheduled");
  await site.reaches("own-reset", "pending");
}

async function bookedRate(site: Site) {
  const tenant = "slow";
  await site.app("tenants/set", { id: tenant, rateLimits: { email: { max: 1, per: "1h" } } });
  await site.publish(event("letter", "within-limit", { tenant }));
  await site.reaches("within-limit", "accepted");
  await site.publish(event("letter", "over-limit", { tenant }));
  await site.reaches("over-limit", "pending");
}

async function pause(site: Site) {
  await site.api("pause", { tenant: "dormant", channel: "email" });
  await site.publish(event("letter", "paused", { tenant: "dormant" }));
  await site.reaches("paused", "pending");
}

async function delays(site: Site) {
  const names = ["delayed", "delayed-read"];
  await site.publish(...names.map((name) => event("mention", name)));
  for (const name of names)
    await until(`${name} has an item, and an email that waits`, async () => {
      return (await site.standingsOf(name)).sort().join() === "accepted,pending delayed";
    });
  await site.app("inbox/mark-read", { recipient: "delayed-read", ids: "all" });
}

async function digests(site: Site) {
  await site.publish(
    ...["first", "withdrawn", "second"].map((key) => event("comment", "collecting", keyed(key))),
    event("summary", "daily"),
  );
  await until("the digest has its items", async () => (await site.rowsOf("collecting")).length === 4);
  await site.reaches("daily", "pending collecting", "skipped digested");
  await site.app("cancel", { notification: "comment", idempotencyKey: "withdrawn" });
}

async function topics(site: Site) {
  const zones = { tokyo: "Asia/Tokyo", vienna: "Europe/Vienna", london: "Europe/London" };
  const world = Object.entries(zones).map(([id, timeZone]) => ({ id, email: emailOf(id), timeZone }));
  const fans = ["fan-staying", "fan-leaving"].map((id) => ({ id, email: emailOf(id) }));
  for (const [topic, recipients] of Object.entries({ world, fans })) {
    await site.app("recipients/set-many", { recipients });
    await site.app("topics/subscribe", { topic, recipients: recipients.map(({ id }) => id) });
  }
  const sendAt = await inMinutes(site, 100);
  await site.publish(
    ...["launch", "called-off"].map((key) => ({ notification: "letter", topic: "fans", sendAt, ...keyed(key) })),
    // It is past that time in Tokyo, three hours short of it in Vienna and four in London.
    { notification: "letter", topic: "world", sendAtLocal: "2026-06-01T14:00", ...keyed("afternoon") },
  );
  await site.reaches("tokyo", "accepted");
  await until("the outbox is empty", async () => (await site.api("status")).outbox.events === 0);
  await site.app("cancel", { notification: "letter", idempotencyKey: "called-off" });
}

async function standby(site: Site) {
  const to = { id: "standby-code", email: emailOf("standby-code"), phone: PHONES.other };
  await site.publish(event("code", to, { payload: { v: "secret-login-code" } }));
  await site.reaches("standby-code", "accepted", "skipped standby");
}

/** Work that waits for a time, a provider or an operator. */
export async function writeWaitingWork(site: Site) {
  for (const write of [standby, batchInDoubt, ownProvider, bookedRate, pause, delays, digests, topics])
    await write(site);
}
