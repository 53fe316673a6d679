import { advanceClock, HOUR, MINUTE } from "../../support/clock.ts";
import { devices, emailOf, endpointOf, event, keyed, PHONES } from "../../support/events.ts";
import { REJECTED } from "../../support/providers.ts";
import type { Site } from "../../support/site.ts";
import { linkSentTo, report, reportOn, sent } from "../steps.ts";

async function suppressions(site: Site) {
  const gone = { kind: "invalid_recipient", code: "gone" } as const;
  await site.api("recipients/set", { id: "bounced", email: "Upper.Case@Example.COM" });
  await sent(site, event("letter", { id: "bounced" }), event("letter", "complained"), event("letter", "forgotten"));
  const bounce = (address: string) => ({
    status: "bounced",
    detail: "No such user",
    suppress: { address, reason: "hard_bounce" },
  });
  await reportOn(site, "bounced", bounce("Upper.Case@Example.COM"));
  await reportOn(site, "complained", { suppress: { address: emailOf("complained"), reason: "complaint" } });
  await reportOn(site, "forgotten", bounce(emailOf("forgotten")));
  await site.cli("recipients", "erase", "forgotten", "--yes");
  await report(site, "sms/sms", { reportId: "stop", suppress: { address: PHONES.stopped, reason: "stop" } });

  site.providers.answer(endpointOf("gone").url, gone);
  site.providers.answer("lost-device", gone);
  await site.api("recipients/set", { id: "unregistered", push: devices("lost-device") });
  await site.publish(
    event("hook", { id: "gone", webhook: endpointOf("gone") }),
    event("alert", { id: "unregistered" }),
  );
  for (const name of ["gone", "unregistered"]) await site.reaches(name, "dead invalid_recipient");
}

/** Returns the link of someone who has not used theirs. */
async function preferences(site: Site) {
  await site.api("preferences/set", {
    recipient: "opted-out",
    notification: "letter",
    channel: "email",
    enabled: false,
  });
  await site.api("preferences/set-default", { tenant: "acme", category: "offers", enabled: false });
  await site.publish(event("letter", "opted-out"));
  await site.reaches("opted-out", "skipped opted_out");
  await sent(site, event("offer", "left"), event("offer", "leaving"));
  await site.visit(linkSentTo(site, "left"), { method: "POST" });
  return linkSentTo(site, "leaving");
}

async function windows(site: Site) {
  const news = { dedupeKey: "the news", dedupeWindow: "1d" };
  await sent(site, event("letter", "deduped", news), event("incident", "titled"), event("nudge", "capped"));
  await site.publish(
    event("letter", "deduped", { ...news, ...keyed("deduped:2") }),
    ...["capped:2", "capped:3"].map((key) => event("nudge", "capped", keyed(key))),
  );
  await site.reaches("deduped", "accepted", "skipped duplicate");
  await site.reaches("capped", "accepted", "accepted", "skipped capped");
}

async function inbox(site: Site) {
  await site.publish(...["read", "archived", "unread"].map((key) => event("notice", { id: "reader" }, keyed(key))));
  await site.reaches("reader", "accepted", "accepted", "accepted");
  const [read, archived] = await site.rowsOf("reader");
  await site.api("inbox/mark-read", { recipient: "reader", ids: [read.id] });
  await site.api("inbox/archive", { recipient: "reader", ids: [archived.id] });
}

async function failures(site: Site) {
  for (const name of ["dead", "discarded"]) site.providers.answer(emailOf(name), REJECTED);
  for (const name of ["uncertain", "marked"])
    site.providers.answer(emailOf(name), { kind: "unknown", code: "timeout", isolated: true });
  await site.publish(
    event("reminder", "dead"),
    ...["discarded", "uncertain", "marked"].map((name) => event("letter", name)),
    event("letter", "invalid", { payload: { v: 7 } }),
    event("letter", { id: "replanning" }),
  );
  for (const name of ["dead", "discarded"]) await site.reaches(name, "dead rejected");
  for (const name of ["uncertain", "marked"]) await site.reaches(name, "uncertain unknown_outcome");
  await site.reaches("invalid", "dead invalid_payload");
  await site.reaches("replanning", "dead unroutable");
  await site.cli("dlq", "discard", (await site.rowsOf("discarded"))[0].id, "--yes");
  await site.cli("uncertain", "mark-sent", (await site.rowsOf("marked"))[0].id, "--yes");
}

/** The audience, and work that has ended in one way or another. Returns an unsubscribe link. */
export async function writeFinishedWork(site: Site) {
  await site.api("tenants/set", {
    id: "acme",
    locale: "de",
    timeZone: "Europe/Vienna",
    from: "Acme <post@acme.example>",
    data: { name: "Acme" },
    rateLimits: { email: { max: 100, per: "1s" } },
  });
  await sent(
    site,
    event("letter", "accepted"),
    event("letter", "delivered"),
    event("letter", "german", { tenant: "acme" }),
    event("chat", { id: "chatted", slack: "https://slack.example.com/chatted" }),
    event("code", { id: "secret", phone: PHONES.other }),
  );
  await reportOn(site, "delivered", { status: "delivered" });
  await site.publish(event("letter", "accepted"));
  await suppressions(site);
  const link = await preferences(site);
  await windows(site);
  await inbox(site);
  await failures(site);

  await site.publish(event("comment", "digested"));
  await site.reaches("digested", "pending collecting", "skipped digested");
  await advanceClock(site.sql, 2 * HOUR + MINUTE);
  await site.reaches("digested", "accepted", "skipped digested");
  return link;
}
