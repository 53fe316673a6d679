import {
  type Blocked,
  type CallScope,
  type ChannelSettings,
  type CheckCall,
  type Clearance,
  checkAgainst,
  GUARDRAIL_WAITS,
  type Hold,
  isOneOf,
  isTenantProvider,
  type Pause,
  type Scope,
  SECOND,
  scopeKey,
  scopeLike,
  shapeOf,
} from "@postrider/core";
import type { Runtime } from "@postrider/runtime";
import { type Claimed, endProbe, type Probe, placeHold, takeProbeIfDue } from "@postrider/store";
import { LRUCache } from "lru-cache";
import pLimit from "p-limit";
import { retryUntilStored } from "../write-batcher.ts";
import type { HoldToPlace } from "./classify-failure.ts";

/** What a claim reported is believed this long, so that a resume or a recovery is soon noticed. */
const MEMORY_MS = SECOND / 2;

type Claim = Claimed & { isPromptRepeat: boolean };

/** A prompt repeat finishes a call that began before any pause, and that has been charged to its budgets. */
function checkFor(isPromptRepeat: boolean | undefined, pauses: Pause[], holds: Hold[]): CheckCall {
  if (!isPromptRepeat) return checkAgainst(pauses, holds);
  const ofDestinations = holds.filter(({ kind }) => !isOneOf(kind, GUARDRAIL_WAITS));
  return checkAgainst([], ofDestinations);
}

/** A worker's view of the fleet's holds and pauses, and its way to place and release holds. */
export interface CircuitBreaker {
  /** Remembers the holds and pauses that a claim found. */
  learn(claimed: Claimed): void;
  /** By what this worker last heard. It saves a claim, and is never the reason that a call is allowed. */
  recall(call: CallScope, isPromptRepeat?: boolean): Clearance;
  /** By that, and by the claim's own facts. */
  check(call: CallScope, claimed: Claim): Clearance;
  /** The same, and makes this call the probe of every hold on it whose time is up, unless its batch has `taken` that probe. */
  pass(
    call: CallScope,
    claimed: Claim,
    taken?: readonly Probe[],
  ): Promise<Blocked | { kind: "clear"; probes: Probe[] }>;
  /** After a call: places the hold that it calls for, and releases the others that it probed and disproved. */
  record(call: CallScope, probes: readonly Probe[], placed: HoldToPlace | undefined, accepted: boolean): Promise<void>;
  /** Reads or writes what concerns a failure. A thousand timeouts at once must not take the connections that claims need. */
  inBackground<T>(work: () => Promise<T>): Promise<T>;
  /** For a call that was not made after all. */
  giveBack(probes: readonly Probe[]): Promise<void>;
}

export function createCircuitBreaker({ db, log }: Runtime, { timeout }: ChannelSettings): CircuitBreaker {
  /** Here `heldUntil` is when to forget the hold, by this process's monotonic clock. */
  const holds = new LRUCache<string, Hold>({ max: 10_000, ttl: MEMORY_MS, ttlAutopurge: true });
  /** A hold of each shape that has been seen, so that a call needs one look-up for each. */
  const shapes = new Map<string, Scope>();
  let pauses: { check: CheckCall; forgetAt: number } | undefined;
  const twoAtOnce = pLimit(2);
  const inBackground = <T>(work: () => Promise<T>): Promise<T> => twoAtOnce(() => retryUntilStored(log, work));

  function remember(hold: Omit<Hold, "heldUntil">, forMs: number): void {
    shapes.set(shapeOf(hold), hold);
    holds.set(
      scopeKey(hold),
      { ...hold, heldUntil: performance.now() + forMs },
      { ttl: Math.max(1, Math.ceil(forMs)) },
    );
  }

  function learn(claimed: Claimed): void {
    const forgetAt = performance.now() + MEMORY_MS;
    pauses = claimed.pauses ? { check: checkAgainst(claimed.pauses, []), forgetAt } : undefined;
    for (const hold of claimed.holds ?? []) {
      if (hold.heldUntil > claimed.now) remember(hold, Math.min(MEMORY_MS, hold.heldUntil - claimed.now));
    }
  }

  function recall(call: CallScope, isPromptRepeat?: boolean): Clearance {
    const now = performance.now();
    // Not through `checkFor`, which would index every pause again for each job.
    const paused = !isPromptRepeat && pauses && pauses.forgetAt > now ? pauses.check(call, now) : undefined;
    if (paused?.kind === "paused") return paused;
    const known = [...shapes.values()].flatMap((like) => holds.get(scopeKey(scopeLike(like, call))) ?? []);
    return checkFor(isPromptRepeat, [], known)(call, now);
  }

  function check(call: CallScope, claimed: Claim): Clearance {
    const remembered = recall(call, claimed.isPromptRepeat);
    if (remembered.kind !== "clear") return remembered;
    return checkFor(claimed.isPromptRepeat, claimed.pauses ?? [], claimed.holds ?? [])(call, claimed.now);
  }

  async function giveBack(probes: readonly Probe[]): Promise<void> {
    for (const probe of probes) await retryUntilStored(log, () => endProbe(db, probe, false));
  }

  async function pass(call: CallScope, claimed: Claim, taken?: readonly Probe[]): ReturnType<CircuitBreaker["pass"]> {
    const clearance = check(call, claimed);
    if (clearance.kind !== "clear") return clearance;
    const probes: Probe[] = [];
    for (const hold of clearance.probes) {
      if (taken?.some((it) => scopeKey(it) === scopeKey(hold))) continue;
      const probe = await retryUntilStored(log, () => takeProbeIfDue(db, hold, timeout + 5 * SECOND));
      if (!probe) {
        // Another call is the probe.
        await giveBack(probes);
        remember(hold, 100);
        return { kind: "held", hold };
      }
      probes.push(probe);
    }
    return { kind: "clear", probes };
  }

  async function record(
    call: CallScope,
    probes: readonly Probe[],
    placed: HoldToPlace | undefined,
    accepted: boolean,
  ): Promise<void> {
    const { channel, provider } = call;
    const hold = placed && { ...placed.hold, kind: placed.kind };
    const passed = probes.filter((probe) => !hold || scopeKey(probe) !== scopeKey(hold));
    if (hold) {
      const { kind, code, forMs } = placed;
      const level = kind === "misconfigured" && !isTenantProvider(provider) ? "error" : "warn";
      if (recall(call).kind === "clear")
        log[level]({ channel, provider, hold: scopeKey(hold), code, forMs }, `holding deliveries: ${kind}`);
      // Remembered in full until it is stored, so that this worker makes no call in between.
      const endsAt = performance.now() + forMs;
      remember(hold, forMs);
      const probed = passed.length < probes.length;
      await inBackground(() => placeHold(db, { ...hold, causedBy: provider, code, forMs, probed }));
      remember(hold, Math.min(MEMORY_MS, endsAt - performance.now()));
    }
    for (const probe of passed) {
      // A provider's circuit may be open for refusing everything, so only an acceptance closes it.
      const isReleased = accepted || probe.kind !== "circuit_open" || probe.provider === "";
      await retryUntilStored(log, () => endProbe(db, probe, isReleased));
      if (!isReleased) continue;
      holds.delete(scopeKey(probe));
      log.info({ channel, provider, hold: scopeKey(probe) }, "deliveries are flowing again");
    }
  }

  return { learn, recall, check, pass, record, inBackground, giveBack };
}
