import { setTimeout as sleep } from "node:timers/promises";
import { HORIZON_MS, intervalOf, RATE_WINDOW_MS, type RateLimit } from "@postrider/core";
import type { Runtime } from "@postrider/runtime";
import { bookSlots } from "@postrider/store";
import { retryUntilStored } from "../write-batcher.ts";
import { type NoRoom, stayAwayMs } from "./rate-limiter.ts";

/** A large request takes longer to arrive than a small one, and one that is throttled costs a whole batch its turn. */
const MOST_SLACK_MS = 30;

/** `at` is by this process's monotonic clock. */
export type BatchSlot = { kind: "slot"; at: number } | NoRoom;

/** `urgent` aborts when urgent work joins the batch. */
export type BookBatchSlot = (key: string, limit: RateLimit, urgent: AbortSignal) => Promise<BatchSlot>;

/**
 * A batch books its slot only when that is near. However many workers have one waiting, urgent work then finds a slot
 * soon, and messages that must go alone get every other one. A batch with urgent work in it books at once.
 */
export function batchSlots({ db, log }: Runtime): BookBatchSlot {
  return async (key, limit, urgent) => {
    const intervalMs = intervalOf(limit) + Math.min(MOST_SLACK_MS, intervalOf(limit) / 16);
    const nearMs = Math.min(HORIZON_MS, RATE_WINDOW_MS + Math.max(RATE_WINDOW_MS, intervalMs));
    const giveUpAt = performance.now() + HORIZON_MS;
    for (;;) {
      const horizonMs = urgent.aborted ? HORIZON_MS : nearMs;
      const [booking] = await retryUntilStored(log, () => bookSlots(db, [{ key, intervalMs, count: 1 }], horizonMs));
      const { granted = 0, waitMs = 0 } = booking ?? {};
      const now = performance.now();
      if (granted) return { kind: "slot", at: now + waitMs };
      if (waitMs > HORIZON_MS || now > giveUpAt) return { kind: "wait", reason: null, delayMs: stayAwayMs(waitMs) };
      // The jitter lets the workers take turns.
      await sleep(waitMs - nearMs + Math.random() * 20, undefined, { signal: urgent }).catch(() => {});
    }
  };
}
