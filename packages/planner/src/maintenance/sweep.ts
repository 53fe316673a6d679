import {
  type Channel,
  emitEnding,
  end,
  groupBy,
  mayResend,
  nextStep,
  PROMPT_REPEAT_MS,
  providersFor,
  routesOf,
  SECOND,
  type Settings,
  type Step,
  WAIT_IN_WORKER_MS,
} from "@postrider/core";
import type { Runtime } from "@postrider/runtime";
import * as store from "@postrider/store";

const LIMIT = 1000;
/** By then a live worker has claimed the job or handed it back. */
const ADD_AGAIN_MS = WAIT_IN_WORKER_MS + SECOND;
const ADMIT_AGAIN_MS = 15 * SECOND;

/** An expired lease is an unknown outcome like any other, and never a plain "try again". */
function afterLapse(
  settings: Settings,
  { ref, attempts, endings, msToDeadline, doubtAgeMs }: store.LapsedClaim,
  tenantProviderOf: store.TenantProviderOf,
): Step {
  const channel = settings.channels[ref.channel as Channel];
  const history = { attempts, doubt: true, endings };
  if (!channel) return end({ ...history, attempts: attempts + 1 }, "uncertain", "lease_expired");
  const definition = settings.notifications.get(ref.notification);
  // Whether it is still the same account is for the worker to find out, from the frozen message.
  const provider = providersFor(channel, undefined, tenantProviderOf(ref)).find(({ name }) => name === ref.provider);
  const step = nextStep({ kind: "unknown", code: store.LEASE_EXPIRED }, history, {
    retry: channel.retry,
    msToDeadline,
    repeatsPromptly: provider?.deduplicatesFor !== undefined && doubtAgeMs < PROMPT_REPEAT_MS,
    mayResend: (delayMs) => mayResend(channel, definition, provider, doubtAgeMs + delayMs),
  });
  return step.reason === "unknown_outcome" ? { ...step, reason: "lease_expired" } : step;
}

async function settleLapsedClaims({ db, settings, emit }: Runtime): Promise<number> {
  const settled = await db.byIndex.transaction(async (tx) => {
    const claims = await store.lockLapsedClaims(tx, LIMIT);
    const tenantProviderOf = await store.readTenantProviders(
      tx,
      claims.map(({ ref }) => ref.tenant),
    );
    const settlements = claims.map((lapsed): store.Settlement & Pick<store.LapsedClaim, "ref"> => {
      const { ref, claim, claimedAt } = lapsed;
      const call = { part: 0, provider: ref.provider ?? "", outcome: "unknown", code: store.LEASE_EXPIRED } as const;
      const step = afterLapse(settings, lapsed, tenantProviderOf);
      return { ...step, ref, id: ref.deliveryId, claim, claimedAt, lapsed: true, calls: [call] };
    });
    if (settlements.length > 0) await store.settleIfStillOwned(tx, settlements);
    return settlements;
  });
  for (const { state, reason, ref } of settled) emitEnding(emit, state, { ...ref, reason });
  return settled.length;
}

/** Acts on every clock that has run out, and says whether there may be more. It needs no queue. */
export async function sweepTimers(runtime: Runtime): Promise<boolean> {
  const lapsed = await settleLapsedClaims(runtime);
  const expired = await store.expireIfStillPending(runtime.db, LIMIT, routesOf(runtime.settings));
  for (const { state, ref } of expired) emitEnding(runtime.emit, state, ref);
  return Math.max(lapsed, expired.length, await store.fallBackIfDue(runtime.db, LIMIT)) >= LIMIT;
}

const keyOf = ({ id, admission }: store.Unclaimed): string => `${id}/${admission}`;

/**
 * Gives a job to each admitted delivery that may have lost its own. It does so once, and keeps track in `added`. Workers
 * that are only slow still have those jobs, and a copy from every sweep would slow them further.
 */
export async function sweepLostJobs({ db, queue }: Runtime, added: Set<string>): Promise<void> {
  const unclaimed = await store.listUnclaimed(db, ADD_AGAIN_MS);
  const current = new Set(unclaimed.map(keyOf));
  for (const key of added) if (!current.has(key)) added.delete(key);
  if (unclaimed.length === 0) return;
  // Redis can lose a job's place in the queue and keep its id, and then ignores that id. A new admission has a new one.
  const withdrawn = await store.withdrawIfStillQueued(db, ADMIT_AGAIN_MS);
  const gone = new Set(withdrawn.map((job) => job.id));
  await Promise.all(withdrawn.map((job) => queue.remove(job.channel as Channel, job)));
  const owed = unclaimed.filter((job) => !gone.has(job.id) && !added.has(keyOf(job)));
  for (const [channel, jobs] of groupBy(owed, (job) => job.channel)) {
    await queue.add(channel as Channel, jobs);
    for (const job of jobs) added.add(keyOf(job));
  }
}

export async function sweepSessions({ db, log }: Runtime): Promise<void> {
  const sessions = await store.endAbandonedSessions(db);
  if (sessions > 0) log.warn({ sessions }, "ended database sessions whose process had stopped answering");
}
