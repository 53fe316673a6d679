import type { ChannelSettings, OwnStore } from "@postrider/core";
import { createTenantAdapters, type Runtime, type TenantAdapters } from "@postrider/runtime";
import { ownStore } from "@postrider/store";
import { createGather, type Gather } from "./batch/gather.ts";
import { type CampaignTally, createCampaignTally } from "./campaigns.ts";
import { type CircuitBreaker, createCircuitBreaker } from "./destinations/circuit-breaker.ts";
import { createDestinations, type Destinations } from "./destinations/destination.ts";
import { createRateLimiter, type RateLimiter } from "./destinations/rate-limiter.ts";
import { type Memory, memoryOf } from "./limits/memory.ts";
import { Semaphore } from "./limits/semaphore.ts";
import { createStoredTemplates, type StoredTemplates } from "./stored-templates.ts";
import { createTenantCache, type TenantCache } from "./tenants.ts";
import { createWrites, type Writes } from "./writes.ts";

/** What the jobs of one channel share in one worker. */
export interface WorkerContext {
  runtime: Runtime;
  channel: ChannelSettings;
  stopping: boolean;
  tenants: TenantCache;
  tenantAdapters: TenantAdapters;
  storedTemplates: StoredTemplates;
  destinations: Destinations;
  rateLimiter: RateLimiter;
  breaker: CircuitBreaker;
  gather: Gather;
  campaigns: CampaignTally;
  memory: Memory;
  claims: Semaphore;
  ownStore: OwnStore;
  writes: Writes;
}

/** With more at once, each turn of the event loop would keep an urgent delivery waiting longer. */
const CLAIMS_AT_ONCE = 256;

export function createWorkerContext(runtime: Runtime, channel: ChannelSettings): WorkerContext {
  return {
    runtime,
    channel,
    stopping: false,
    tenants: createTenantCache(runtime, channel),
    tenantAdapters: createTenantAdapters(runtime),
    storedTemplates: createStoredTemplates(runtime, channel.channel),
    destinations: createDestinations(runtime.settings, channel),
    rateLimiter: createRateLimiter(runtime),
    breaker: createCircuitBreaker(runtime, channel),
    gather: createGather(runtime),
    campaigns: createCampaignTally(runtime, channel),
    memory: memoryOf(runtime),
    claims: new Semaphore(() => CLAIMS_AT_ONCE),
    ownStore: ownStore(runtime.db),
    writes: createWrites(runtime, channel),
  };
}
