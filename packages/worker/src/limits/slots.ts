import { type ChannelSettings, reservedSlots, slotHolder, spareSlots } from "@postrider/core";
import { type Line, waitInLine } from "./line.ts";

/** How long a job waits in the worker for a slot, before it is handed back to make way for the jobs behind it. */
const PATIENCE_MS = 250;
/** How much longer than usual a call may take before its holder counts as stuck. */
const GRACE_MS = 500;
/** The same for a holder that has yet to give a slot back. Its waiting jobs stand between other tenants and the worker. */
const FIRST_GRACE_MS = 100;
/** How far back a holder's turnover looks. */
const TURNOVER_MS = 100;
const MAX_REMEMBERED = 10_000;

/** The right to claim, render and send one delivery. */
export interface Slot {
  release(): void;
  /** For a job that is handed back, which says nothing of how long its holder's calls take. */
  returnUnused(): void;
}

export type TakeSlot = (job: { tenant: string; notification: string }, urgent: boolean) => Promise<Slot | undefined>;

/** A tenant, or one urgent notification of a tenant. */
interface Holder {
  urgent: boolean;
  /** Oldest first. */
  held: Set<{ since: number }>;
  /** How long it kept the last slot that it gave back. */
  lastMs: number | undefined;
  /** The slots that it had lately given back in good time, as of `at`. */
  returned: { count: number; at: number };
  waiting: Line;
}

/** About how many slots it gives back in `TURNOVER_MS`. */
const turnoverOf = ({ returned }: Holder): number =>
  returned.count * Math.exp((returned.at - performance.now()) / TURNOVER_MS);

/**
 * Shares out a worker's slots. Most go to whoever comes. A call cannot be taken back once it has begun, so the rest are
 * kept from those whose calls may hang: some for tenants that give slots back, and a few for newcomers and urgent work.
 */
export function createSlots({ concurrency, timeout }: Pick<ChannelSettings, "concurrency" | "timeout">): TakeSlot {
  const reserve = reservedSlots(concurrency);
  const spare = spareSlots(concurrency);
  const forUrgent = Math.min(Math.round(reserve / 4), Math.ceil(spare / 2));
  const holders = new Map<string, Holder>();
  const waiters = new Set<Holder>();
  let running = 0;

  const isNearTimeout = (heldMs: number): boolean => heldMs > timeout / 2;

  function isStuck({ held, lastMs }: Holder): boolean {
    const [oldest] = held;
    const heldMs = oldest ? performance.now() - oldest.since : 0;
    return lastMs === undefined ? heldMs > FIRST_GRACE_MS : isNearTimeout(lastMs) || heldMs > GRACE_MS + 2 * lastMs;
  }

  function mayStart(holder: Holder): boolean {
    if (running < concurrency - reserve) return true;
    if (holder.urgent && holder.held.size === 0) return running < concurrency;
    if (isStuck(holder)) return false;
    if (holder.held.size === 0) return running < concurrency - forUrgent;
    if (holder.lastMs === undefined) return false;
    return running < concurrency - (holder.urgent && holder.held.size < spare ? 0 : spare);
  }

  /** Urgent work goes first, and then whoever has the fewest. */
  function admitWaiters(): void {
    for (;;) {
      const rank = ({ urgent, held }: Holder): number => held.size - (urgent && held.size < spare ? concurrency : 0);
      let next: Holder | undefined;
      for (const holder of waiters)
        if (holder.waiting.size > 0 && (!next || rank(holder) < rank(next)) && mayStart(holder)) next = holder;
      const [admit] = next?.waiting ?? [];
      if (!admit) return;
      admit();
    }
  }

  function noteReturn(holder: Holder, heldMs: number): void {
    holder.lastMs = heldMs;
    if (!isNearTimeout(heldMs)) holder.returned = { count: turnoverOf(holder) + 1, at: performance.now() };
  }

  function begin(holder: Holder): Slot {
    const use = { since: performance.now() };
    holder.held.add(use);
    running += 1;
    function giveBack(wasUsed: boolean): void {
      if (!holder.held.delete(use)) return;
      if (wasUsed) noteReturn(holder, performance.now() - use.since);
      running -= 1;
      admitWaiters();
    }
    return { release: () => giveBack(true), returnUnused: () => giveBack(false) };
  }

  function holderOf(key: string, urgent: boolean): Holder {
    const known = holders.get(key);
    if (known) return known;
    if (holders.size >= MAX_REMEMBERED)
      for (const [idle, { held, waiting }] of holders) if (held.size + waiting.size === 0) holders.delete(idle);
    const holder: Holder = {
      urgent,
      held: new Set(),
      lastMs: undefined,
      returned: { count: 0, at: 0 },
      waiting: new Set(),
    };
    holders.set(key, holder);
    return holder;
  }

  return async (job, urgent) => {
    const holder = holderOf(slotHolder(job, urgent), urgent);
    if (mayStart(holder)) return begin(holder);
    // A job that waits keeps the queue from giving this worker another, so those who are stuck get few such places.
    // One whose other calls flow past those that hang also gets as many as those will soon make room for.
    let waitingNow = 0;
    for (const { waiting } of waiters) waitingNow += waiting.size;
    if (waitingNow >= forUrgent + Math.floor(turnoverOf(holder)) && isStuck(holder)) return undefined;
    waiters.add(holder);
    const patienceMs = holder.lastMs === undefined ? FIRST_GRACE_MS : PATIENCE_MS;
    const slot = await waitInLine(holder.waiting, patienceMs, () => begin(holder));
    if (holder.waiting.size === 0) waiters.delete(holder);
    return slot;
  };
}
