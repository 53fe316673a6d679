import type { ObservedInFormat2 } from "../../support/observed.ts";
import type { Site } from "../../support/site.ts";
import { readRows } from "../../support/view.ts";
import { askAll } from "../observe.ts";

const STORIES = `bounced dead dead-reset uncertain batch task-2 task-3 own-in-doubt paused delayed first withdrawn daily
  launch called-off afternoon unplanned`.split(/\s+/);

const OPERATOR = [
  ...STORIES.map((key) => `timeline?key=${key}`),
  ...["bounced", "complained"].map((name) => `suppressions/list?address=${name}@example.com`),
  "inbox/list?recipient=reader",
  "endpoints/list?tenant=acme",
  "dlq/list",
  "uncertain/list",
];

const APPLICATION = [
  ...["inbox", "unread", "archived"].map((show) => `inbox/list?recipient=reader&show=${show}`),
  ...["opted-out", "overriding", "no-promotions"].map((recipient) => `preferences/list?recipient=${recipient}`),
  "preferences/list?tenant=acme&recipient=opted-in",
  ...["chatting", "vienna", "declined-all"].map((id) => `recipients/get?id=${id}`),
  ...["fans", "world"].map((topic) => `topics/list?topic=${topic}`),
  "tenants/get?id=slow",
  "tenants/list-providers?tenant=own",
  "endpoints/list?tenant=acme",
];

const CONSENT = ["declined-all", "declined-email", "consenting", "chose-one", "synced-one", "left", "left-inline"];

/** What the release tells an operator and the application. */
export async function askEveryone(site: Site, { healthy, disabled }: ObservedInFormat2["endpoints"]) {
  const dead = (await readRows(site.sql)).filter(({ recipient }) => recipient.startsWith("dead"));
  const ofEndpoints = [healthy, disabled].flatMap(({ id }) =>
    ["secret", "messages", "attempts"].map((call) => `endpoints/${call}?tenant=acme&id=${id}`),
  );
  return {
    answers: await askAll(site.api, [...OPERATOR, ...dead.map(({ id }) => `dlq/show?id=${id}`)]),
    applicationAnswers: await askAll(site.app, [...APPLICATION, ...ofEndpoints]),
    consentAnswers: await askAll(site.api, [...CONSENT.map((id) => `preferences/list?recipient=${id}`), "audit"]),
  };
}
