import {
  type ChannelSettings,
  ENDPOINT_WINDOW_MS,
  endpointRateKey,
  HORIZON_MS,
  intervalOf,
  type ProviderSettings,
  providerRateKey,
  type RateLimit,
  scopeKey,
} from "@postrider/core";
import type { Runtime } from "@postrider/runtime";
import { bookSlots, type SlotRequest } from "@postrider/store";
import type { TenantCache } from "../tenants.ts";
import { batchWrites } from "../write-batcher.ts";
import { urgentFirst } from "./urgent-first.ts";

/** A slot that is too far off to wait for. */
export type NoRoom = { kind: "wait"; reason: null; delayMs: number };

/** How long to stay away from a slot that comes in `waitMs`, so as to be back when it is well within the horizon. */
export const stayAwayMs = (waitMs: number): number => Math.max(1, waitMs - HORIZON_MS / 2);

/** Each resolves with 0 once the call may be made, or at once with how long to stay away. */
export interface RateLimiter {
  forTenant(tenant: string, urgent: boolean): Promise<number>;
  forProvider(provider: ProviderSettings, urgent: boolean, onWait?: (ms: number) => void): Promise<number>;
  forEndpoint(lane: Record<"tenant" | "endpoint", string>, limit: RateLimit, urgent: boolean): Promise<number>;
}

interface Wanted extends Omit<SlotRequest, "count"> {
  id: string;
}

export function createRateLimiter(
  { db, log }: Runtime,
  { channel, tenantRateLimit, standIn }: ChannelSettings,
  tenants: TenantCache,
): RateLimiter {
  const booking = (horizonMs: number) =>
    batchWrites(log, async (wanted: Wanted[]) => {
      const requests = new Map<string, SlotRequest & { ids: string[] }>();
      for (const { id, key, intervalMs } of wanted) {
        const request = requests.get(key) ?? { key, intervalMs, count: 0, ids: [] };
        request.count = request.ids.push(id);
        requests.set(key, request);
      }
      const bookings = await bookSlots(db, [...requests.values()], horizonMs);
      const now = performance.now();
      return bookings.flatMap(({ key, granted, waitMs }) => {
        const { ids = [], intervalMs = 0 } = requests.get(key) ?? {};
        return ids.map((id, place) => ({ id, granted: place < granted, at: now + waitMs + place * intervalMs }));
      });
    });
  const [book, bookSoon] = [booking(HORIZON_MS), booking(2.5 * ENDPOINT_WINDOW_MS)];
  const awaitSlot = urgentFirst();
  let bookingsMade = 0;

  async function take(
    line: typeof book,
    key: string,
    limit: RateLimit | undefined,
    urgent: boolean,
    onWait?: (ms: number) => void,
  ): Promise<number> {
    if (!limit) return 0;
    const slot = await line({ id: String(bookingsMade++), key, intervalMs: intervalOf(limit) });
    const waitMs = (slot?.at ?? 0) - performance.now();
    onWait?.(waitMs);
    if (!slot?.granted) return stayAwayMs(waitMs);
    if (waitMs >= 1) await awaitSlot(key, waitMs, urgent);
    return 0;
  }

  return {
    async forTenant(tenant, urgent) {
      const limit = (await tenants.get(tenant))?.limit ?? tenantRateLimit;
      const awayMs = await take(book, scopeKey({ channel, tenant }), limit, urgent);
      // The feeder expected a slot, and may know of a higher limit.
      if (awayMs > 0) tenants.forget(tenant);
      return awayMs;
    },
    forProvider: (provider, urgent, onWait) =>
      take(book, providerRateKey(channel, provider), standIn ? undefined : provider.rateLimit, urgent, onWait),
    forEndpoint: (lane, limit, urgent) => take(bookSoon, endpointRateKey(lane), standIn ? undefined : limit, urgent),
  };
}
