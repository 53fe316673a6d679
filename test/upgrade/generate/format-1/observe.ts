import type { Site } from "../../support/site.ts";
import { readRows } from "../../support/view.ts";
import { askAll } from "../observe.ts";

const STORIES =
  `accepted delivered bounced complained deduped:2 digested first withdrawn dead discarded marked uncertain
  replanning frozen pinned lapsed half-pushed hurried quiet cancelled paused held-account behind-account behind-sender
  behind-endpoint sending unplanned cancelled-unplanned`.split(/\s+/);

const PATHS = [
  ...STORIES.map((key) => `timeline?key=${key}`),
  ...["inbox", "unread", "archived"].map((show) => `inbox/list?recipient=reader&show=${show}`),
  ...["opted-out", "left"].map((recipient) => `preferences/list?recipient=${recipient}`),
  ...["quiet", "bounced", "unregistered"].map((id) => `recipients/get?id=${id}`),
  "tenants/get?id=acme",
  "topics/list?topic=fans",
  "suppressions/list",
  "dlq/list",
  "uncertain/list",
  "audit",
];

/** What the release tells an operator. */
export async function askOperator(site: Site) {
  const shown = (await readRows(site.sql)).filter(({ recipient }) =>
    ["dead", "accepted", "secret"].includes(recipient),
  );
  return askAll(site.api, [...PATHS, ...shown.map(({ id }) => `dlq/show?id=${id}`)]);
}
