import { emailOf, event, PHONES } from "../../support/events.ts";
import type { Site } from "../../support/site.ts";
import { linkSentTo, report, reportOn, sent } from "../steps.ts";

/** Two who declined marketing, beside two who only turned off one category, in the shape that an import stores too. */
async function imported(site: Site) {
  await site.cli("recipients", "import", "generate/format-2/contacts.csv");
  const oneCategory = { category: "offers", channel: "email", enabled: false };
  const { token } = await site.app("tokens/create", { recipient: "chose-one" });
  await site.withToken(token, "me/preferences/set", oneCategory);
  await site.app("preferences/set", { recipient: "synced-one", ...oneCategory });
}

/** Each twin has the address of the recipient that it is named for. `left-inline` has no stored profile. */
async function unsubscribed(site: Site) {
  const recipients = ["left", "leaving"].flatMap((name) =>
    [name, `${name}-twin`].map((id) => ({ id, email: emailOf(name) })),
  );
  await site.app("recipients/set-many", { recipients });
  await site.publish(event("offer", { id: "left" }), event("offer", { id: "leaving" }), event("offer", "left-inline"));
  for (const name of ["left", "leaving", "left-inline"]) await site.reaches(name, "accepted", "skipped no_address");
  for (const name of ["left", "left-inline"]) {
    const body = new URLSearchParams({ "List-Unsubscribe": "One-Click" });
    const { status } = await site.visit(linkSentTo(site, name), { method: "POST", body });
    if (status !== 200) throw new Error(`Unsubscribing was answered with ${status}`);
  }
  return { unsubscribeLink: linkSentTo(site, "leaving"), usedUnsubscribeLink: linkSentTo(site, "left") };
}

async function preferences(site: Site) {
  const choices = [
    { recipient: "opted-out", notification: "letter", channel: "email", enabled: false },
    { recipient: "overriding", enabled: false },
    { recipient: "overriding", category: "offers", channel: "email", enabled: true, override: true },
    { recipient: "no-promotions", kind: "promotional", enabled: false },
    { tenant: "acme", recipient: "opted-in", category: "offers", enabled: true },
  ];
  for (const choice of choices) await site.app("preferences/set", choice);
  await site.app("preferences/set-default", { tenant: "acme", category: "offers", enabled: false });
}

async function suppressions(site: Site) {
  await sent(site, event("letter", "bounced"), event("letter", "complained"));
  await reportOn(site, "bounced", {
    status: "bounced",
    detail: "No such user",
    suppress: { address: emailOf("bounced"), reason: "hard_bounce" },
  });
  await reportOn(site, "complained", { suppress: { address: emailOf("complained"), reason: "complaint" } });
  await report(site, "sms/sms", { reportId: "stop", suppress: { address: PHONES.stopped, reason: "stop" } });
}

/** Who may not be sent what. Returns the unsubscribe links. */
export async function writeConsent(site: Site) {
  for (const write of [imported, preferences, suppressions]) await write(site);
  return unsubscribed(site);
}
