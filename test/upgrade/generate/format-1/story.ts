import { advanceClock, MINUTE } from "../../support/clock.ts";
import type { Site } from "../../support/site.ts";
import { writeFinishedWork } from "./finished.ts";
import { writeInterruptedWork, writeLapsedClaims } from "./interrupted.ts";
import { askOperator } from "./observe.ts";
import { writeSecondRetries, writeWaitingWork } from "./waiting.ts";

export async function writeFormat1(site: Site) {
  const [planner, doomedWorker, otherWorker] = await Promise.all([
    site.start("planner"),
    site.start("worker", "email"),
    site.start("worker", "sms", "push", "slack", "webhook", "inbox"),
    site.start("ingest"),
  ]);

  // The steps that move the clock far come first, so that they do not bring the later ones' work due.
  const unsubscribeLink = await writeFinishedWork(site);
  await writeSecondRetries(site);
  await writeLapsedClaims(site, doomedWorker);
  const emailWorker = await site.start("worker", "email");
  await writeWaitingWork(site);
  await writeInterruptedWork(site, { planner, emailWorker, otherWorker });
  // Long enough for the killed processes to count as gone, and well within their leases.
  await advanceClock(site.sql, MINUTE / 2);

  return { unsubscribeLink, answers: await askOperator(site) };
}
