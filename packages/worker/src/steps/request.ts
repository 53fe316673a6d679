import { mayBeOneMembers, smallerBatch, type Unaccepted } from "@postrider/core";
import { sendBatchThrough, sendThrough } from "../adapter.ts";
import { type Attempt, type Called, NEXT_TURN, type Outgoing, type Wait } from "../attempt.ts";
import { LEASE_MARGIN_MS } from "../context.ts";

/** 0 for a worker that stalled after its claim, which must not start a call that would outlast the lease. */
function timeoutFor({ worker, claimed }: Attempt): number {
  const { timeout } = worker.channel;
  const timeLeft = claimed.askedAt + timeout + 0.6 * LEASE_MARGIN_MS - performance.now();
  return timeLeft < timeout / 2 ? 0 : Math.min(timeout, timeLeft);
}

export async function requestOne({ attempt, provider, message }: Outgoing): Promise<Called | Wait> {
  const { worker, claimed } = attempt;
  const timeoutMs = timeoutFor(attempt);
  if (timeoutMs === 0) return NEXT_TURN;
  const startedAt = performance.now();
  const limits = { timeoutMs, traceparent: claimed.traceparent };
  const outcome = await sendThrough(provider.adapter, message, worker.ownStore, limits);
  if (provider.batchSize) worker.batches.learn(provider, outcome, false);
  return { kind: "called", outcome, durationMs: Math.round(performance.now() - startedAt) };
}

type Shared = Pick<Called, "outcome" | "batchLimit">;

/** What the failure of a whole request means for each member. The provider's words go to none, since they may quote another. */
function failureOfEach(failure: Unaccepted, members: readonly Outgoing[]): Shared {
  const senders = new Set(members.map(({ scope }) => `${scope.sender}/${scope.tenant}`));
  const detail = `in a batch of ${members.length}`;
  if (!mayBeOneMembers(failure, senders.size === 1)) return { outcome: { ...failure, detail } };
  const outcome = { kind: "retry", isolated: true, code: failure.code, detail: `refused ${detail}` } as const;
  // A batch that may have been taken cannot be divided.
  const inDoubt = members.some(({ attempt }) => attempt.history.doubt);
  return { outcome, batchLimit: inDoubt ? undefined : smallerBatch(members.length) };
}

/** One request for two or more messages to one account. The results are in their order. */
export async function requestBatch(members: readonly Outgoing[], idempotencyKey: string): Promise<Called[] | Wait> {
  const [first] = members;
  const timeoutMs = Math.min(...members.map(({ attempt }) => timeoutFor(attempt)));
  if (!first || timeoutMs === 0) return NEXT_TURN;
  const { provider, attempt } = first;
  const startedAt = performance.now();
  const traced = members.map(({ message, attempt }) => ({ message, traceparent: attempt.claimed.traceparent }));
  const said = await sendBatchThrough(provider.adapter, traced, { idempotencyKey, timeoutMs });
  const durationMs = Math.round(performance.now() - startedAt);
  const isWhole = !Array.isArray(said);
  attempt.worker.batches.learn(provider, isWhole ? said : { kind: "accepted" }, isWhole);
  const shares = isWhole
    ? new Array<Shared>(members.length).fill(failureOfEach(said, members))
    : said.map((outcome) => ({ outcome }));
  return shares.map((shared, place) => ({
    kind: "called",
    durationMs,
    isEcho: isWhole && place > 0,
    ...shared,
  }));
}
