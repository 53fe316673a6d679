import { setTimeout as sleep } from "node:timers/promises";
import {
  type Channel,
  intervalOf,
  MINUTE,
  type Outcome,
  type ProviderSettings,
  providerRateKey,
  type RateLimit,
} from "@postrider/core";
import { assemble, type Member } from "./batch-assembly.ts";
import type { BatchSlot, BookBatchSlot } from "./batch-slots.ts";
import { signalsOutage } from "./blame.ts";
import { createLearnedLimit, type LearnedLimit } from "./learned-limit.ts";
import type { NoRoom } from "./rate-limiter.ts";

/** Members are claimed this long before their slot, so that the request is ready when it comes. */
const LEAD_MS = 100;
/** With a slot free at once, a burst of jobs is let in for as long as it keeps coming, up to so many pauses. */
const BURST_PAUSE_MS = 10;
const BURST_PAUSES = 5;
/** With slots this far apart, any two deliveries that come together have to wait. A higher limit may never be reached. */
const TIGHT_INTERVAL_MS = 20;
const NOTICEABLE_WAIT_MS = 200;
const MAX_REMEMBERED = 10_000;

export interface Membership<Item> extends Member<Item> {
  kind: "member";
  /** For whoever makes the request, just before it. */
  awaitSlot(): Promise<void>;
}

type Joined<Item> = Membership<Item> | NoRoom;

export interface Batches<Item> {
  /** Whether deliveries should share this provider's requests now. */
  areWanted(provider: ProviderSettings): boolean;
  /** Tells how long a delivery that could have shared a request had to wait for a slot of its own. */
  noteWait(provider: ProviderSettings, ms: number): void;
  /** Waits with up to `most - 1` others for one slot of the provider's rate. */
  join(provider: ProviderSettings, most: number, urgent: boolean): Promise<Joined<Item>>;
  /** Tells of every answer from a provider that has a batch call. */
  learn(provider: ProviderSettings, outcome: Outcome, wasWholeBatch: boolean): void;
}

interface Forming<Item> {
  waiting: ((joined: Joined<Item>) => void)[];
  urgent: AbortController;
}

/** What this worker knows of one provider's account. */
interface Account<Item> {
  /** By the most that each may hold. */
  forming: Map<number, Forming<Item>>;
  /** A request that started late keeps the next from starting early. */
  nextRequestAt: number;
  /** A batch met an outage. Until there is an answer, a request puts only one message in doubt. */
  isFailing: boolean;
  /** Deliveries have lately had to wait for its rate. */
  scarceUntil: number;
  learned: LearnedLimit;
}

/** Lets the deliveries that wait for a provider's rate wait for the same slot. */
export function createBatches<Item>(channel: Channel, book: BookBatchSlot): Batches<Item> {
  const accounts = new Map<string, Account<Item>>();

  function accountOf(provider: ProviderSettings): Account<Item> {
    const key = providerRateKey(channel, provider);
    const known = accounts.get(key);
    if (known) return known;
    if (accounts.size >= MAX_REMEMBERED)
      for (const [idle, it] of accounts) if (it.forming.size === 0) accounts.delete(idle);
    const account: Account<Item> = {
      forming: new Map(),
      nextRequestAt: 0,
      isFailing: false,
      scarceUntil: 0,
      learned: createLearnedLimit(),
    };
    accounts.set(key, account);
    return account;
  }

  const limitOf = (provider: ProviderSettings): RateLimit | undefined =>
    accountOf(provider).learned.current() ?? provider.rateLimit;

  async function findSlot(provider: ProviderSettings, most: number, batch: Forming<Item>): Promise<BatchSlot> {
    const rateLimit = limitOf(provider);
    const { signal } = batch.urgent;
    const key = providerRateKey(channel, provider);
    const slot: BatchSlot = rateLimit ? await book(key, rateLimit, signal) : { kind: "slot", at: 0 };
    if (slot.kind === "wait") return slot;
    const earlyMs = slot.at - LEAD_MS - performance.now();
    if (earlyMs > 0) return sleep(earlyMs, slot);
    // A delivery that was alone through the booking is alone on an idle fleet, and goes at once.
    let before = rateLimit ? 1 : 0;
    for (let pause = 0; pause < BURST_PAUSES && !signal.aborted; pause++) {
      if (batch.waiting.length === before || batch.waiting.length === most) break;
      before = batch.waiting.length;
      await sleep(BURST_PAUSE_MS);
    }
    return slot;
  }

  async function form(provider: ProviderSettings, most: number, batch: Forming<Item>): Promise<void> {
    const account = accountOf(provider);
    const failed: BatchSlot = { kind: "wait", reason: null, delayMs: 1 };
    const slot = await findSlot(provider, most, batch).catch(() => failed);
    if (account.forming.get(most) === batch) account.forming.delete(most);
    if (slot.kind === "wait") {
      for (const resolve of batch.waiting) resolve(slot);
      return;
    }
    const awaitSlot = async (): Promise<void> => {
      const now = performance.now();
      const at = Math.max(now, slot.at, account.nextRequestAt);
      const rateLimit = limitOf(provider);
      account.nextRequestAt = at + (rateLimit ? rateLimit.per / rateLimit.max : 0);
      if (at - now >= 1) await sleep(at - now);
    };
    for (const [place, member] of assemble<Item>(batch.waiting.length, slot.at).entries())
      batch.waiting[place]?.({ kind: "member", awaitSlot, ...member });
  }

  return {
    areWanted(provider) {
      const { isFailing, scarceUntil } = accountOf(provider);
      const rateLimit = limitOf(provider);
      const isTight = rateLimit !== undefined && intervalOf(rateLimit) >= TIGHT_INTERVAL_MS;
      return !isFailing && (isTight || scarceUntil > performance.now());
    },
    noteWait(provider, ms) {
      if (ms >= NOTICEABLE_WAIT_MS) accountOf(provider).scarceUntil = performance.now() + MINUTE;
    },
    join: (provider, most, urgent) =>
      new Promise((resolve) => {
        const { forming } = accountOf(provider);
        const open = forming.get(most);
        const batch = open && open.waiting.length < most ? open : { waiting: [], urgent: new AbortController() };
        batch.waiting.push(resolve);
        if (urgent) batch.urgent.abort();
        if (batch === open) return;
        forming.set(most, batch);
        void form(provider, most, batch);
      }),
    learn(provider, outcome, wasWholeBatch) {
      const account = accountOf(provider);
      account.isFailing = signalsOutage(outcome) && (wasWholeBatch || account.isFailing);
      if (outcome.kind === "throttled" && outcome.scope === "account") account.learned.noteThrottle(provider.rateLimit);
      if (outcome.kind === "accepted") account.learned.noteAcceptance();
    },
  };
}
