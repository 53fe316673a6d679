import {
  type Address,
  type Blocked,
  type CallScope,
  type Channel,
  type CompiledChannel,
  type DecryptionError,
  type DeliveryRef,
  end,
  GUARDRAIL_WAITS,
  type HeldScope,
  type History,
  hasEndpoints,
  hasSeveralAddresses,
  isOneOf,
  type KnownNotification,
  type Message,
  MINUTE,
  messageOf,
  type Outcome,
  type ProviderSettings,
  type ReadProfile,
  type Reason,
  type Sandbox,
  SECOND,
  scopeOfLane,
  storable,
  type TenantProvider,
  type Variant,
  WAIT_IN_WORKER_MS,
  wait,
} from "@postrider/core";
import type { Job } from "@postrider/queue";
import type { AttemptRecord, Probe, Settlement, StoredMessage } from "@postrider/store";
import type { WorkerContext } from "./context.ts";
import type { HoldToPlace } from "./destinations/classify-failure.ts";
import type { Verdict } from "./destinations/concurrency-limit.ts";
import type { DestinationsOf } from "./destinations/destination.ts";
import type { Caller } from "./limits/wait-queue.ts";
import type { TenantFacts } from "./tenants.ts";
import type { Claim } from "./writes.ts";

// What the steps pass to each other, by way of `deliver`.

/** The delivery is not sent now. With no delay it keeps its place in its lane. */
export interface Wait {
  kind: "wait";
  reason: Reason | null;
  delayMs: number;
  /** The hash of the held address or sender, in whose lane the feeder will pass it over. */
  lane?: string | undefined;
  /** The largest batch that it may join from now on. */
  batchLimit?: number | undefined;
}

export const NEXT_TURN: Wait = { kind: "wait", reason: null, delayMs: 0 };
export const AWAIT_DEPLOY: Wait = { kind: "wait", reason: "awaiting_deploy", delayMs: 2 * SECOND };

/**
 * The feeder passes over what it knows to be held, so such a delivery needs no delay. Any other would be admitted and
 * handed back several times a second, so it sleeps: briefly at first, since a hold can end at any moment, and twice as
 * long each time that it comes round.
 */
export function waitOut(blocked: Blocked, job: Job, feederKnows: boolean): Wait {
  const reason = blocked.kind === "paused" ? "paused" : blocked.hold.kind;
  // The feeder stores a guardrail's reason for as long as it holds. One stored here would outlast a refund or a raise.
  if (feederKnows && isOneOf(reason, GUARDRAIL_WAITS)) return NEXT_TURN;
  return { kind: "wait", reason, delayMs: feederKnows ? 0 : growingDelay(job) };
}

export const growingDelay = ({ admission }: Job): number => Math.min(MINUTE, (SECOND / 8) * 2 ** admission);

/** A job, and where it is to go. */
export interface Route extends DestinationsOf {
  kind: "route";
  worker: WorkerContext;
  job: Job;
  caller: Caller;
  definition: KnownNotification;
  templates: CompiledChannel;
  provider: ProviderSettings;
  /** What the choice was based on, which the claim may show to be out of date. */
  tenant: TenantFacts | undefined;
}

/** A delivery that this worker has claimed. */
export interface Attempt extends ReadProfile {
  kind: "claimed";
  worker: WorkerContext;
  job: Job;
  route: Route;
  definition: KnownNotification;
  /** The provider that the claim names. */
  provider: ProviderSettings;
  /** The tenant's provider, once its account is open. */
  own?: TenantProvider;
  claimed: Claim;
  /** The one deadline for all that comes between the claim and the call, which leaves the call half of its timeout. */
  readyBy: number;
  history: History;
  addresses: Address[];
  sandbox: Sandbox | undefined;
  variant: Variant;
}

/** What an attempt has to store. */
export type Result = Omit<Settlement, "id" | "claim" | "claimedAt" | "calls"> & {
  calls?: AttemptRecord[];
  /** The recheck ended a delivery that planning had let through. */
  stoppedByRecheck?: boolean;
};

/** The attempt ends without a call. */
export interface Stop {
  kind: "stop";
  result: Result;
}

export const stop = (result: Result): Stop => ({ kind: "stop", result });

/** Gives up a claim with no attempt spent. The delivery keeps its place, and stays with a provider that may have it. */
export const putBack = ({ history, job }: Attempt): Stop =>
  stop({ ...wait(history, null, 0), provider: job.pinned ?? undefined });

/** A provider's answer about one address. */
export interface Answer {
  kind: "answer";
  outcome: Outcome;
  record: AttemptRecord;
  hash?: string;
  /** Its provider has to be asked what became of it. */
  hasReceipt?: boolean;
  /** It may go again at once, and has spent no attempt. */
  goesAgain?: boolean | undefined;
  hold?: HoldToPlace | undefined;
  /** As for a `Wait`. */
  lane?: string | undefined;
  batchLimit?: number | undefined;
  stored?: StoredMessage | undefined;
}

/** A message that no hold stops. */
export interface Outgoing {
  kind: "outgoing";
  attempt: Attempt;
  provider: ProviderSettings;
  message: Message;
  /** Set once it is stored, for a provider that drops repeats. */
  stored?: StoredMessage | undefined;
  address: Address;
  scope: CallScope;
  /** Which of the recipient's addresses it is for. */
  part: number;
  probes: Probe[];
}

/** A call that has been made, as one of its messages sees it. */
export interface Called {
  kind: "called";
  outcome: Outcome;
  verdict: Verdict;
  durationMs: number;
  /** At its destination, once no call is open there that could yet be answered. */
  failuresInARow: number;
  /** The destination had no room for one more call. The concurrency limit sees to that, so there is no hold. */
  wasFull: boolean;
  /** The whole request failed, and another of its messages stands for it in the runs of failures. */
  isEcho?: boolean;
  /** The request was refused for what may be another message's fault. */
  batchLimit?: number | undefined;
}

const isHttpStatus = (status = 0): boolean => Number.isInteger(status) && status >= 100 && status < 1000;

export function answerOf({ definition }: Attempt, outcome: Outcome, call: Omit<AttemptRecord, "outcome">): Answer {
  const record: AttemptRecord = { outcome: outcome.kind, ...call };
  const said = outcome.kind === "accepted" ? outcome.reply : outcome;
  if (said) {
    record.code = storable(String(said.code), 100);
    if (isHttpStatus(said.status)) record.status = said.status;
    // A provider's or a template's error may quote the message.
    if (said.detail && !definition.sensitive) record.detail = storable(String(said.detail));
  }
  return { kind: "answer", outcome, record };
}

/** A failure before the call, which counts as an attempt and says nothing of the provider. */
export function failedAlone(attempt: Attempt, code: string, detail?: string): Answer {
  const outcome = { kind: "retry", code, detail, isolated: true } as const;
  return answerOf(attempt, outcome, { provider: attempt.provider.name, part: 0 });
}

export function cannotRender({ definition, history }: Attempt, why: string): Stop {
  return stop({ ...end(history, "dead", "render_failed"), detail: definition.sensitive ? undefined : why });
}

/** An error of ours, before any call. Left to the lease, it would put in doubt a message that nobody was given. */
export function failedBeforeCall(attempt: Attempt, error: unknown): Answer {
  // The message can quote the content, so it is kept with the attempt and only its kind is logged.
  const { code, name } = Object(error) as { code?: string; name?: string };
  attempt.worker.runtime.log.error(
    { deliveryId: attempt.claimed.id, error: code ?? name },
    "a delivery failed before its call",
  );
  return failedAlone(attempt, "failed before the call", messageOf(error));
}

export function callScope({ channel }: WorkerContext, job: Job, provider: string, address = job.endpoint): CallScope {
  return Object.assign(scopeOfLane(channel.channel, provider, job), { address });
}

/** How long ago the provider can first have seen this delivery's idempotency key. */
export function keyAgeMs({ claimed }: Attempt, stored = claimed.frozen): number {
  const firstUsed = Math.min(stored?.at ?? claimed.now, claimed.doubtSince ?? claimed.now);
  return claimed.now - firstUsed + performance.now() - claimed.askedAt;
}

export function refOf({ worker, job, claimed }: Attempt, provider: string, reason: Reason | null = null): DeliveryRef {
  const { id: deliveryId, idempotencyKey, recipient } = claimed;
  const { tenant, notification } = job;
  const { channel } = worker.channel;
  return { deliveryId, tenant, notification, idempotencyKey, recipient, channel, reason, provider };
}

/** Whether this is the message that this very account was given. */
export function isStoredFor(
  stored: StoredMessage | null,
  { name, account }: ProviderSettings,
): stored is StoredMessage {
  return stored?.provider === name && stored.account === account?.version;
}

/** Endpoints have their lanes from the start, and several addresses have no one lane. */
export function laneFor(channel: Channel, { address, sender }: HeldScope): string | undefined {
  return hasEndpoints(channel) || hasSeveralAddresses(channel) ? undefined : address || sender || undefined;
}

/** Gives a caller its time anew, for a wait that comes after the claim. */
export function waitingAgain({ route: { caller }, readyBy }: Attempt): Caller {
  caller.waitsUntil = Math.min(readyBy, performance.now() + WAIT_IN_WORKER_MS);
  return caller;
}

const AWAIT_KEY_MS = 5 * SECOND;
const reported = new Set<string>();

/** A delivery waits for a worker that has its key, and spends no attempt. A damaged value ends it. */
export function cannotDecrypt({ worker, history }: Attempt, { missingKey, message, problem }: DecryptionError): Stop {
  if (!missingKey) return stop({ ...end(history, "dead", "render_failed"), detail: problem });
  if (!reported.has(missingKey))
    worker.runtime.log.error({ error: message }, "deliveries are waiting for an encryption key");
  reported.add(missingKey);
  return stop({ ...wait(history, "awaiting_deploy", AWAIT_KEY_MS), detail: problem });
}
