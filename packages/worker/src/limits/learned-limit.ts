import { MINUTE, type RateLimit, SECOND } from "@postrider/core";

/** Two requests a second, since a pace that is too slow costs less than another throttle. */
const FIRST_INTERVAL_MS = 500;
/** A throttle may be another program's doing, so however many there are, requests keep about this pace. */
const LONGEST_INTERVAL_MS = 1250;
/** A pace that has come down to this holds nothing back. */
const SHORTEST_INTERVAL_MS = 20;
const SLOWER = 1.25;
const FASTER = 0.99;

/**
 * The pace of an account that throttles although its `rateLimit`, if it has one, is kept. Without it a batch would
 * follow the hold's probe at once and be throttled again, and nothing but probes would ever be sent.
 */
export interface LearnedLimit {
  /** Undefined once the configured limit will do, and a minute after the last throttle at the latest. */
  current(): RateLimit | undefined;
  noteThrottle(configured: RateLimit | undefined): void;
  noteAcceptance(): void;
}

export function createLearnedLimit(): LearnedLimit {
  let intervalMs = 0;
  let configuredMs = 0;
  let slowedAt = Number.NEGATIVE_INFINITY;
  const holds = (): boolean =>
    intervalMs > Math.max(SHORTEST_INTERVAL_MS, configuredMs) && performance.now() < slowedAt + MINUTE;

  return {
    current: () => (holds() ? { max: 1, per: intervalMs } : undefined),
    noteThrottle(configured) {
      const now = performance.now();
      // Requests that were in flight together are throttled together.
      if (now - slowedAt < SECOND) return;
      configuredMs = configured ? configured.per / configured.max : 0;
      const tooFastMs = holds() ? intervalMs : configuredMs;
      intervalMs = Math.min(LONGEST_INTERVAL_MS, Math.max(FIRST_INTERVAL_MS, SLOWER * tooFastMs));
      slowedAt = now;
    },
    noteAcceptance() {
      intervalMs *= FASTER;
    },
  };
}
