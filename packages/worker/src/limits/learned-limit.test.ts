import fc from "fast-check";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { createLearnedLimit } from "./learned-limit.ts";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

function throttled(times, configured?) {
  const learned = createLearnedLimit();
  for (let time = 0; time < times; time++) {
    vi.advanceTimersByTime(1000);
    for (let inFlight = 0; inFlight < 40; inFlight++) learned.noteThrottle(configured);
  }
  return learned;
}

test("each burst of throttles slows the pace once, up to a bound, and never above the configured limit", () => {
  expect([0, 1, 2, 50].map((times) => throttled(times).current()?.per)).toEqual([undefined, 500, 625, 1250]);
  expect(throttled(1, { max: 2, per: 1000 }).current()).toEqual({ max: 1, per: 625 });
  expect(throttled(5, { max: 1, per: 60_000 }).current()).toBeUndefined();
});

test("the pace is dropped after enough acceptances, or a minute after the last throttle", () => {
  const busy = throttled(1);
  for (let request = 0; request < 400; request++) busy.noteAcceptance();
  expect(busy.current()).toBeUndefined();

  const quiet = throttled(1);
  vi.advanceTimersByTime(60_000);
  expect(quiet.current()).toBeUndefined();
});

test("at any real limit of 1 to 2 a second, most of it is used and few requests are throttled", () => {
  const property = fc.property(fc.integer({ min: 500, max: 1000 }), (realMs) => {
    const learned = throttled(1);
    const startedAt = performance.now();
    let accepted = 0;
    for (let request = 0; request < 500; request++) {
      const { per } = learned.current();
      vi.advanceTimersByTime(per < realMs ? per + 1000 : per);
      if (per < realMs) learned.noteThrottle(undefined);
      else learned.noteAcceptance();
      accepted += Number(per >= realMs);
    }
    expect(accepted).toBeGreaterThan(460);
    expect((accepted * realMs) / (performance.now() - startedAt)).toBeGreaterThan(0.75);
  });
  fc.assert(property, { seed: 16, numRuns: 20 });
});
