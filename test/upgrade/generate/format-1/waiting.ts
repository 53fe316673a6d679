import { until } from "../../../support/until.ts";
import { advanceClock, HOUR, MINUTE, readClock } from "../../support/clock.ts";
import { devices, emailOf, endpointOf, event, keyed, PHONES } from "../../support/events.ts";
import { BUSY } from "../../support/providers.ts";
import type { Site } from "../../support/site.ts";

const named = (site: Site, id: string, name: string) => site.api("recipients/set", { id, email: emailOf(id), name });

/** Two deliveries that have failed twice. One's message changed in between, so its key is no longer its id. */
export async function writeSecondRetries(site: Site) {
  site.providers.answer(emailOf("frozen"), 503, 503);
  site.providers.answer(emailOf("last-attempt"), BUSY, BUSY);
  await named(site, "frozen", "Ana");
  await site.publish(event("receipt", { id: "frozen" }), event("letter", "last-attempt"));
  const names = ["frozen", "last-attempt"];
  for (const name of names) await site.reaches(name, "pending retrying");
  await named(site, "frozen", "Anna");
  await advanceClock(site.sql, 41 * MINUTE);
  for (const name of names) {
    await until(`${name} has failed again`, async () => (await site.rowsOf(name))[0].attempts === 2);
    await site.reaches(name, "pending retrying");
  }
}

async function retries(site: Site) {
  await named(site, "reworded", "Bo");
  await named(site, "pinned", "Cy");
  site.providers.answer(emailOf("reworded"), 503);
  site.providers.answer(emailOf("pinned"), 502);
  for (const device of ["owed-device", "unwanted-device"]) site.providers.answer(device, BUSY);
  // The first choice is away just long enough for the second to be left in doubt.
  const firstChoice = ["--provider", "mail", "--notification", "invoice"];
  await site.cli("pause", ...firstChoice);
  await site.publish(
    event("receipt", { id: "reworded" }),
    event("invoice", { id: "pinned" }),
    event("alert", { id: "half-pushed", push: devices("reached-device", "owed-device") }),
    event("alert", { id: "half-wanted", push: devices("wanted-device", "unwanted-device") }),
  );
  for (const name of ["reworded", "pinned", "half-pushed", "half-wanted"]) await site.reaches(name, "pending retrying");
  await site.cli("resume", ...firstChoice);
  await site.api("preferences/set", { recipient: "half-wanted", enabled: false });
  await named(site, "reworded", "Bob");
  await named(site, "pinned", "Cyrus");
}

async function routes(site: Site) {
  const person = (id: string, phone: string) => ({ id, email: emailOf(id), phone, push: devices(`${id}-device`) });
  for (const name of ["standby", "hurried"]) site.providers.answer(emailOf(name), BUSY);
  await site.publish(
    event("either", person("standby", PHONES.other)),
    event("either", person("first-sufficed", PHONES.other)),
    event("hurried", person("hurried", PHONES.hurried)),
  );
  await site.reaches("standby", "pending retrying", "skipped standby");
  await site.reaches("first-sufficed", "accepted", "skipped standby");
  await site.reaches("hurried", "pending retrying", "skipped standby", "skipped standby");
}

async function later(site: Site) {
  const now = await readClock(site.sql);
  const sendAt = new Date(now + 90 * MINUTE).toISOString();
  const wallClock = (ms: number) => new Date(ms).toISOString().slice(11, 16);
  const quietHours = { start: wallClock(now - HOUR), end: wallClock(now + 100 * MINUTE) };
  await site.api("recipients/set", { id: "quiet", email: emailOf("quiet"), timeZone: "UTC", quietHours });
  const scheduled = ["scheduled", "cancelled", "opted-out-since", "suppressed-since"];
  await site.publish(
    event("letter", { id: "quiet" }),
    ...scheduled.map((name) => event("letter", name, { sendAt })),
    ...["first", "withdrawn", "second"].map((key) => event("comment", "collecting", keyed(key))),
  );
  await site.reaches("quiet", "pending quiet_hours");
  for (const name of scheduled) await site.reaches(name, "pending scheduled");
  await until("the digest has its items", async () => (await site.rowsOf("collecting")).length === 4);
  await site.cli("cancel", "cancelled", "--notification", "letter");
  await site.cli("cancel", "withdrawn", "--notification", "comment");
  await site.api("preferences/set", { recipient: "opted-out-since", enabled: false });
  const suppress = { address: emailOf("suppressed-since"), reason: "hard_bounce" };
  await site.visit("/v1/reports/email/mail", { method: "POST", body: JSON.stringify({ reportId: "since", suppress }) });
}

async function pauses(site: Site) {
  await site.cli("pause", "--tenant", "dormant", "--channel", "email");
  await site.cli("pause", "--notification", "flash");
  await site.publish(event("letter", "paused", { tenant: "dormant" }), event("flash", "expiring"));
  for (const name of ["paused", "expiring"]) await site.reaches(name, "pending");
}

/** Each hold has the delivery whose call caused it, and one that came afterwards. All last an hour. */
async function holds(site: Site) {
  const retryAfterMs = HOUR;
  const cases = [
    { scope: "account", kind: "throttled", notification: "statement" },
    { scope: "sender", kind: "misconfigured", notification: "letter", tenant: "acme/eu" },
    { scope: "address", kind: "throttled", notification: "letter" },
  ] as const;
  for (const { scope, kind, notification, ...more } of cases) {
    const name = `held-${scope}`;
    site.providers.answer(emailOf(name), { kind, scope, code: `${scope} is held`, retryAfterMs });
    await site.publish(event(notification, name, more));
    await site.reaches(name, `pending ${kind}`);
    await site.publish(event(notification, { id: `behind-${scope}`, email: emailOf(name) }, more));
  }

  const webhook = endpointOf("down");
  const five = [1, 2, 3, 4, 5];
  site.providers.answer(webhook.url, ...five.map(() => ({ kind: "retry", code: "HTTP 503", retryAfterMs }) as const));
  for (const number of five) {
    await site.publish(event("hook", { id: `held-endpoint-${number}`, webhook }));
    await site.reaches(`held-endpoint-${number}`, "pending retrying");
  }
  await site.publish(event("hook", { id: "behind-endpoint", webhook }));
  await site.reaches("behind-endpoint", "pending");
}

/** Work that waits for a time, a provider or an operator. */
export async function writeWaitingWork(site: Site) {
  for (const write of [retries, routes, later, pauses, holds]) await write(site);
}
