import fc from "fast-check";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { createSlots } from "./slots.ts";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

function worker(concurrency) {
  const takeSlot = createSlots({ concurrency, timeout: 30_000 });
  const state = {
    running: [],
    waiting: 0,
    heldBy: (name) => state.running.filter(({ tenant }) => tenant === name).length,
    async ask(tenant, count, urgent = false) {
      for (let asked = 0; asked < count; asked++) {
        state.waiting += 1;
        void takeSlot({ tenant, notification: "n" }, urgent).then((slot) => {
          state.waiting -= 1;
          if (slot) state.running.push({ tenant, slot });
        });
      }
      await vi.advanceTimersByTimeAsync(0);
    },
    async finish(index) {
      state.running.splice(index, 1)[0]?.slot.release();
      await vi.advanceTimersByTimeAsync(0);
    },
  };
  return state;
}

test("a lone tenant gets at least four fifths of any number of slots", async () => {
  for (let concurrency = 1; concurrency <= 200; concurrency++) {
    const slots = worker(concurrency);
    await slots.ask("a", concurrency);
    expect(slots.heldBy("a")).toBeGreaterThanOrEqual(0.8 * concurrency);
  }
});

test("only 10 of 500 slots are kept from a tenant that gives its slots back", async () => {
  const slots = worker(500);
  await slots.ask("a", 500);
  await slots.finish(0);
  expect(slots.heldBy("a")).toBe(490);
});

test("a slot that comes free goes to whoever has the fewest", async () => {
  const slots = worker(4);
  await slots.ask("a", 6);
  await slots.ask("b", 1);
  await slots.finish(0);
  expect([slots.heldBy("a"), slots.heldBy("b")]).toEqual([3, 1]);
});

test("beside its call that hangs, a tenant's jobs wait for the slots that its others give back, until those stop too", async () => {
  const slots = worker(50);
  await slots.ask("a", 1);
  await vi.advanceTimersByTimeAsync(1000);
  await slots.ask("a", 41);
  for (let call = 0; call < 30; call++) {
    await slots.finish(1);
    await slots.ask("a", 1);
  }
  await slots.ask("a", 20);
  expect([slots.heldBy("a"), slots.waiting]).toEqual([42, 20]);

  await vi.advanceTimersByTimeAsync(500);
  await slots.ask("a", 20);
  expect([slots.heldBy("a"), slots.waiting]).toEqual([42, 2]);
});

test("slots that come back because their calls timed out earn their tenant no places to wait in", async () => {
  const slots = worker(50);
  await slots.ask("a", 42);
  await vi.advanceTimersByTimeAsync(30_000);
  for (let call = 0; call < 42; call++) await slots.finish(0);
  await slots.ask("a", 66);
  expect([slots.heldBy("a"), slots.waiting]).toEqual([42, 2]);
});

test("whatever other work does, the limit holds, no job waits for ever, and urgent work finds a slot", async () => {
  const steps = fc.array(fc.tuple(fc.constantFrom("ask", "finish", "wait"), fc.nat(19), fc.nat(30)), {
    size: "medium",
  });
  const property = fc.asyncProperty(fc.integer({ min: 10, max: 60 }), steps, async (concurrency, script) => {
    const slots = worker(concurrency);
    for (const [step, who, amount] of script) {
      if (step === "ask") await slots.ask(`tenant-${who}`, amount);
      else if (step === "wait") await vi.advanceTimersByTimeAsync(amount * 50);
      else await slots.finish(amount % slots.running.length);
      expect(slots.running.length).toBeLessThan(concurrency);
    }
    await slots.ask("urgent", 1, true);
    expect(slots.heldBy("urgent")).toBe(1);
    await vi.advanceTimersByTimeAsync(250);
    expect(slots.waiting).toBe(0);
  });
  await fc.assert(property, { seed: 4, numRuns: 60 });
});
