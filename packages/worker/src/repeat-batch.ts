import { end, resendsWhenUncertain, SECOND, toAddress, wait } from "@postrider/core";
import type { Job } from "@postrider/queue";
import { gatherIfAdmitted } from "@postrider/store";
import type { Answer, Attempt, Outgoing, Result, Wait } from "./attempt.ts";
import { callScope, growingDelay, waitOut } from "./attempt.ts";
import type { CallPermit, WorkerContext } from "./context.ts";
import { type AskCondition, createConditions } from "./limits/conditions.ts";
import { check } from "./steps/check.ts";
import { type Chosen, choose } from "./steps/choose.ts";
import { claim } from "./steps/claim.ts";
import { scopeOfCall } from "./steps/clear.ts";
import { conclude } from "./steps/conclude.ts";
import { isFrozenFor, leaveBatch } from "./steps/freeze.ts";
import { openAccount } from "./steps/open-account.ts";
import { readAnswer } from "./steps/read-answer.ts";
import { requestBatch } from "./steps/request.ts";
import { settle } from "./steps/settle.ts";
import { retryUntilStored } from "./write-batcher.ts";

// A provider knows a batch only by its key and its bytes, so a batch in doubt goes again whole or not at all. The first
// request may never have arrived, and then the repeat is what sends each message. So each must pass its own checks again.

interface Member {
  attempt: Attempt;
  /** Why it cannot go now, if it cannot. */
  stopped: Result | undefined;
  release(): void;
}

type Delay = Pick<Wait, "reason" | "delayMs">;

const longest = (delays: readonly Delay[]): Delay | undefined => delays.toSorted((a, b) => b.delayMs - a.delayMs)[0];

async function claimAndCheck(
  worker: WorkerContext,
  [job, chosen]: [Job, Chosen],
  askCondition: AskCondition,
): Promise<Member | undefined> {
  const attempt = await claim(worker, job, chosen, true);
  if (attempt.kind !== "claimed") return undefined;
  const account = await openAccount(attempt, await worker.tenants.get(job.tenant));
  if (account.kind === "stop") return { attempt, stopped: account.result, release() {} };
  const checked = await check(attempt, askCondition);
  const failed = checked.kind === "failed" ? conclude(attempt, [checked.failure]) : undefined;
  return { attempt, stopped: checked.kind === "stop" ? checked.result : failed, release: account.release };
}

/** Settles a member for which no call is made. It stays with the provider that may have it. */
const settleUncalled = (attempt: Attempt, result: Result): Promise<void> =>
  settle(attempt, { ...result, provider: attempt.job.pinned ?? undefined });

async function waitTogether(members: readonly Member[], { reason, delayMs }: Delay): Promise<void> {
  const own = ({ history }: Attempt): Result => ({
    ...wait(history, reason, delayMs),
    detail: "it waits with its batch",
  });
  await Promise.all(members.map(({ attempt, stopped }) => settleUncalled(attempt, stopped ?? own(attempt))));
}

async function breakUp({ attempt, stopped }: Member): Promise<void> {
  const { worker, definition, history } = attempt;
  if (stopped) return settleUncalled(attempt, stopped);
  if (resendsWhenUncertain(definition, worker.channel.channel)) {
    await leaveBatch(attempt);
    return settleUncalled(attempt, wait(history, null, 0));
  }
  const detail = "its batch can no longer be repeated whole, so a resend could repeat it";
  return settleUncalled(attempt, { ...end(history, "uncertain", "unknown_outcome"), detail });
}

function canBeRepeated({ attempt: { provider, claimed }, stopped }: Member, size: number): boolean {
  if (stopped) return stopped.delayMs !== undefined;
  const isStillOffered = provider.deduplicatesFor !== undefined && provider.adapter.batch !== undefined;
  return isStillOffered && isFrozenFor(claimed.frozen, provider) && claimed.frozen.batch?.size === size;
}

/** Passes the stored messages through the holds, and puts them in their old order. */
async function clearAll(worker: WorkerContext, members: readonly Member[]): Promise<Outgoing[] | Wait> {
  const all: Outgoing[] = [];
  for (const { attempt } of members) {
    const { provider, claimed, job } = attempt;
    const { frozen } = claimed;
    if (!frozen?.batch) throw new TypeError("a member of a batch is not frozen with it");
    const { message } = frozen;
    const address = toAddress(worker.channel.channel, message.to);
    const scope = scopeOfCall(attempt, provider.name, address, message);
    const taken = all.flatMap(({ probes }) => probes);
    const passage = await worker.breaker.pass(scope, claimed, taken);
    if (passage.kind !== "clear") {
      await worker.breaker.giveBack(taken);
      return waitOut(passage, job, false);
    }
    all[frozen.batch.place] = {
      kind: "outgoing",
      attempt,
      provider,
      message,
      frozen,
      address,
      scope,
      probes: passage.probes,
    };
  }
  return all;
}

async function callAgain(worker: WorkerContext, members: readonly Member[], permit: CallPermit): Promise<void> {
  const all = await clearAll(worker, members);
  if (!Array.isArray(all)) return waitTogether(members, all);
  const called = await requestBatch(all, all[0]?.frozen?.batch?.key as string);
  if (!Array.isArray(called)) {
    await worker.breaker.giveBack(all.flatMap(({ probes }) => probes));
    return waitTogether(members, called);
  }
  const answers = await Promise.all(
    called.map((it, place) => {
      const outgoing = all[place] as Outgoing;
      return readAnswer(outgoing, it, { address: outgoing.address, part: 0, permit });
    }),
  );
  // A failure that is an outage's for the member that was the probe is that for the others too.
  const excuse = answers.find(({ blame }) => blame?.excused && blame.kind === "circuit_open")?.blame;
  const settling = all.map(({ attempt }, place) => {
    const answer = answers[place] as Answer;
    return settle(attempt, conclude(attempt, [{ ...answer, blame: answer.blame ?? excuse }]));
  });
  await Promise.all(settling);
}

async function repeat(
  worker: WorkerContext,
  job: Job,
  chosen: readonly [Job, Chosen][],
  permit: CallPermit,
): Promise<void> {
  // Every member needs its answer in this one round, so none may be turned away for want of a place.
  const askCondition = createConditions({ concurrency: Number.POSITIVE_INFINITY });
  const claims = await Promise.all(chosen.map((it) => claimAndCheck(worker, it, askCondition)));
  const members = claims.filter((it) => it !== undefined);
  try {
    if (!members.every((it) => canBeRepeated(it, chosen.length))) return void (await Promise.all(members.map(breakUp)));
    const delays = members.flatMap(({ stopped }) =>
      stopped ? { reason: "retrying" as const, delayMs: stopped.delayMs ?? 0 } : [],
    );
    if (members.length < chosen.length) delays.push({ reason: "retrying", delayMs: growingDelay(job) });
    const delay = longest(delays);
    await (delay ? waitTogether(members, delay) : callAgain(worker, members, permit));
  } finally {
    for (const { release } of members) release();
  }
}

/** For the job of a delivery in doubt. If that went in a batch, this job does the work of all its members. */
export async function repeatBatch(
  worker: WorkerContext,
  job: Job,
  { provider, definition }: Chosen,
): Promise<"handled" | "not_in_a_batch"> {
  const { db, log } = worker.runtime;
  const found = await retryUntilStored(log, () => gatherIfAdmitted(db, job));
  if (found.kind === "not_in_a_batch") return found.kind;
  if (found.kind === "busy") await worker.handBack(job, { reason: "retrying", delayMs: SECOND });
  if (found.kind !== "gathered") return "handled";

  const chosen: [Job, Chosen][] = [];
  const waits: Wait[] = [];
  for (const member of found.members) {
    const choice = choose(worker, member, (await worker.tenants.get(member.tenant))?.own);
    if (choice.kind === "wait") waits.push(choice);
    else chosen.push([member, choice]);
  }
  const permit =
    longest(waits) ?? (await worker.takePermit(callScope(worker, job, provider.name), provider, definition.urgent, 1));
  if ("delayMs" in permit) await Promise.all(found.members.map((member) => worker.handBack(member, permit)));
  else await repeat(worker, job, chosen, permit).finally(permit.release);
  return "handled";
}
