import {
  type Address,
  addressNoun,
  allowedProviders,
  type Content,
  chooseProvider,
  findSuppression,
  hasSeveralAddresses,
  orRecipientId,
  type ProviderSettings,
  type RateLimit,
  rateLimitSchema,
} from "@postrider/core";
import type { Answer, Attempt, Wait } from "../attempt.ts";
import { answerOf, batchSizeOf, callScope, failedBeforeCall, NEXT_TURN, waitOut } from "../attempt.ts";
import type { CallPermit } from "../context.ts";
import { clear, type Target } from "./clear.ts";
import { readAnswer } from "./read-answer.ts";
import { requestOne } from "./request.ts";
import { share } from "./share.ts";

async function withPermit(
  attempt: Attempt,
  address: Address,
  part: number,
  provider: ProviderSettings,
): Promise<Target | Wait> {
  const { worker, job, definition } = attempt;
  const permit = await worker.takePermit(
    callScope(worker, job, provider.name, address.hash),
    provider,
    definition.urgent,
    batchSizeOf(worker, job, definition, provider),
  );
  return permit.kind === "wait" ? permit : { kind: "target", address, part, provider, permit };
}

/** For an address with no permit yet. One of several goes to the first provider that serves it and is not held. */
async function findTarget(attempt: Attempt, address: Address, part: number): Promise<Target | Answer | Wait> {
  const { worker, job, definition, claimed } = attempt;
  const { channel } = worker.channel;
  // The claim names the provider that a crash would leave in doubt.
  if (!hasSeveralAddresses(channel)) return withPermit(attempt, address, part, attempt.provider);
  const providers = allowedProviders(worker.channel, definition, attempt.own, job.pinned, address.to);
  const choice = chooseProvider(providers, (name) =>
    worker.breaker.check(callScope(worker, job, name, address.hash), claimed),
  );
  if (choice.kind === "no_provider") {
    const code = `no provider serves this ${addressNoun(channel)}; add one to channels.${channel}, then replay`;
    return { ...answerOf(attempt, { kind: "rejected", code }, { provider: "none", part }), hash: address.hash };
  }
  return choice.kind === "clear" ? withPermit(attempt, address, part, choice.provider) : waitOut(choice, job, false);
}

function endpointLimit({ worker, profile }: Attempt): RateLimit | undefined {
  const limit = worker.channel.channel === "webhook" && profile.webhook?.rateLimit;
  return limit ? rateLimitSchema.parse(limit) : undefined;
}

/** Makes one call if the holds and the lease allow. */
async function callOnce(attempt: Attempt, target: Target, content: Content): Promise<Answer | Wait> {
  const limit = endpointLimit(attempt);
  // It keeps its place in its lane, which the feeder passes over until the endpoint's next slot is near.
  if (limit && (await attempt.worker.rateLimiter.forEndpoint(attempt.job, limit, attempt.definition.urgent)) > 0)
    return NEXT_TURN;
  const outgoing = await clear(attempt, target, content).catch((error: unknown) => failedBeforeCall(attempt, error));
  if (outgoing.kind !== "outgoing") return outgoing;
  const { member } = target.permit;
  const called = await (member ? share(outgoing, member) : requestOne(outgoing));
  if (called.kind === "called") return readAnswer(outgoing, called, target);
  await attempt.worker.breaker.giveBack(outgoing.probes);
  return called;
}

/** Sends to each address that is still owed a call. `permit` is for a lone address, at the claim's provider. */
export function call(attempt: Attempt, content: Content, permit: CallPermit | undefined): Promise<(Answer | Wait)[]> {
  const { definition, provider, claimed, addresses } = attempt;
  const all = orRecipientId(addresses, claimed.recipient);
  const isOwed = ({ hash }: Address): boolean =>
    !claimed.endings?.[hash] && !findSuppression(definition, hash, claimed.suppressions ?? []);

  async function sendTo(address: Address, part: number): Promise<Answer | Wait> {
    const target = permit
      ? { kind: "target" as const, address, part, provider, permit }
      : await findTarget(attempt, address, part).catch((error: unknown) => failedBeforeCall(attempt, error));
    if (target.kind !== "target") return target;
    try {
      return await callOnce(attempt, target, content);
    } finally {
      target.permit.release();
    }
  }

  return Promise.all(all.flatMap((address, part) => (isOwed(address) ? [sendTo(address, part)] : [])));
}
