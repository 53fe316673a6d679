import { readClock } from "../support/clock.ts";
import type { Answered, Observed } from "../support/observed.ts";
import type { Site } from "../support/site.ts";
import { readColumns, readRows } from "../support/view.ts";

export function askAll(ask: Site["api"], paths: string[]): Promise<Answered[]> {
  return Promise.all(paths.map(async (path) => ({ path, answer: await ask(path) })));
}

/** Adds what the release shows of a fleet that has stopped to what a format's story noted. */
export async function observe(site: Site, noted: Pick<Observed, "unsubscribeLink" | "answers">): Promise<Observed> {
  // The rest of the status holds ages, which grow.
  const { gates, pauses } = await site.api("status");
  return {
    commit: site.format.commit,
    moment: new Date(await readClock(site.sql)).toISOString(),
    columns: await readColumns(site.sql),
    rows: await readRows(site.sql),
    heard: site.providers.heard(),
    ...noted,
    answers: [...noted.answers, { path: "status", answer: { gates, pauses } }],
  };
}
