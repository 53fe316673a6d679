import { channelOf, HOUR, isChannel, MINUTE, messageOf, SECOND, type Settings } from "@postrider/core";
import type { Runtime } from "@postrider/runtime";
import {
  eraseContent,
  foldHistory,
  listTidySteps,
  lockSendsDueForReview,
  postponeDigestsWithItems,
  removeSends,
  type SendUnderReview,
  scheduleReviews,
} from "@postrider/store";

const BATCH = 500;

type Fate = { remove: true } | { remove: false; erase: boolean; reviewAt: number };

/** Whether a report may yet say that it failed, and so wake the channel behind it. */
function mayBounce({ channel, state }: NonNullable<SendUnderReview["ahead"]>[number]): boolean {
  return state === "accepted" || (state === "delivered" && isChannel(channel) && !!channelOf(channel).bouncesLate);
}

function fateOf(send: SendUnderReview, retention: Settings["retention"]): Fate {
  const { now, sensitive, erased } = send;
  // Nothing tells retention when a send finishes, so it looks again before the content could be overdue.
  const again = (since: number, atMost: number): number =>
    now +
    (sensitive ? Math.min(atMost, Math.max(SECOND, (now - since) / 10)) : Math.min(retention.content, retention.keys));
  if (send.unfinished)
    return { remove: false, erase: false, reviewAt: Math.max(send.dueAt, again(send.dueAt, MINUTE)) };
  const neededUntil = (send.ahead?.some(mayBounce) && send.standbyUntil) || 0;
  const finishedAt = send.finishedAt ?? send.dueAt;
  const failureKeptUntil = send.failedAt === null ? 0 : send.failedAt + retention.failures;
  const removeAt = Math.max(finishedAt + retention.keys, failureKeptUntil, neededUntil);
  if (removeAt <= now) return { remove: true };
  const eraseAt = Math.max(failureKeptUntil || finishedAt + (sensitive ? 0 : retention.content), neededUntil);
  if (erased || eraseAt <= now) return { remove: false, erase: !erased, reviewAt: removeAt };
  // A failure can be cleared at any time, by an operator, a report or a late answer.
  // Old ones are looked at seldom, or a day's dead letters would keep the database busy for months.
  const clearedAt = send.failedAt === null ? eraseAt : again(send.failedAt, HOUR);
  return { remove: false, erase: false, reviewAt: Math.min(eraseAt, removeAt, clearedAt) };
}

/** Reviews one small batch of sends, and says whether there may be more. */
export function reviewSends({ db, settings }: Runtime): Promise<boolean> {
  return db.byIndex.transaction(async (tx) => {
    const sends = await lockSendsDueForReview(tx, BATCH);
    const fates = sends.map((send) => ({ id: send.id, ...fateOf(send, settings.retention) }));
    const kept = fates.filter((fate) => !fate.remove);
    const over = fates.filter((fate) => fate.remove).map((fate) => fate.id);
    const erased = kept.filter((fate) => fate.erase).map((fate) => fate.id);
    await scheduleReviews(tx, kept);
    const postponed = await postponeDigestsWithItems(tx, over);
    const removed = over.filter((id) => !postponed.includes(id));
    await removeSends(tx, removed);
    await eraseContent(tx, [...erased, ...postponed]);
    return fates.length === BATCH;
  });
}

/** Each step commits by itself, so one that fails keeps no other table from being tidied. */
export async function tidy({ db, settings, log }: Runtime): Promise<boolean> {
  await foldHistory(db);
  let more = false;
  for (const step of listTidySteps(db.byIndex, settings, BATCH)) {
    try {
      more = (await step()) || more;
    } catch (error) {
      log.warn({ loop: "tidy", error: messageOf(error) }, "a step failed, and will be tried again");
    }
  }
  return more;
}
