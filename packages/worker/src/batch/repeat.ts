import { end, providersFor, resendsWhenUncertain, SECOND, toAddress, toTenantProvider, wait } from "@postrider/core";
import type { Job } from "@postrider/queue";
import type { StoredMessage } from "@postrider/store";
import {
  type Answer,
  type Attempt,
  type Called,
  failedBeforeCall,
  growingDelay,
  isStoredFor,
  NEXT_TURN,
  type Outgoing,
  type Result,
  type Route,
  type Stop,
  type Wait,
} from "../attempt.ts";
import type { WorkerContext } from "../context.ts";
import type { Caller } from "../limits/wait-queue.ts";
import { Permits } from "../permits.ts";
import { choose } from "../steps/choose.ts";
import { claim } from "../steps/claim.ts";
import { conclude } from "../steps/conclude.ts";
import { load } from "../steps/load.ts";
import { openAccount } from "../steps/open-account.ts";
import { passHolds } from "../steps/prepare.ts";
import { readAnswer } from "../steps/read-answer.ts";
import { readdress } from "../steps/readdress.ts";
import { recheck } from "../steps/recheck.ts";
import { askCondition } from "../steps/render.ts";
import { settle } from "../steps/settle.ts";
import type { TenantFacts } from "../tenants.ts";

// A provider that drops repeats knows a request only by its key and its bytes, so one in doubt goes again whole or not
// at all. Within about a minute that is still the same call. Later, each member must pass its own checks again, since
// the first request may never have arrived.

interface Checked {
  attempt: Attempt;
  /** Why it cannot go now, if it cannot. */
  stopped: Result | undefined;
}

type Delay = Pick<Wait, "reason" | "delayMs">;

const longest = (delays: readonly Delay[]): Delay | undefined => delays.toSorted((a, b) => b.delayMs - a.delayMs)[0];

/** A long sleep would carry a prompt repeat past its minute, however soon the way is clear. */
const shortened = (delay: Delay, isPrompt: boolean | undefined): Delay =>
  isPrompt ? { reason: delay.reason, delayMs: Math.min(SECOND, delay.delayMs) } : delay;

async function check(attempt: Attempt, permits: Permits): Promise<Stop | Answer | undefined> {
  const account = await openAccount(attempt);
  if (account?.kind === "stop") return account;
  permits.keep(account);
  const stopped = await recheck(attempt);
  await readdress(attempt, stopped?.result);
  if (stopped || attempt.claimed.isPromptRepeat) return stopped;
  return permits.whileRendering(attempt, async () => {
    const loaded = await load(attempt);
    return loaded.kind === "stop" ? loaded : askCondition(attempt, loaded);
  });
}

async function claimAndCheck(route: Route, permits: Permits): Promise<Checked | undefined> {
  const attempt = await claim(route, true);
  if (attempt.kind !== "claimed") return undefined;
  // A stall can put the claim long after the gathering, so the claim's own clock decides.
  attempt.claimed.isPromptRepeat = (attempt.claimed.repeatUntil ?? 0) > attempt.claimed.now;
  const found = await check(attempt, permits).catch((error: unknown) => failedBeforeCall(attempt, error));
  return { attempt, stopped: found && (found.kind === "stop" ? found.result : conclude(attempt, [found])) };
}

/** Settles a member for which no call is made. It stays with the provider that may have it. */
const settleUncalled = (attempt: Attempt, result: Result): Promise<void> =>
  settle(attempt, { ...result, provider: attempt.job.pinned ?? undefined });

const prefersResend = ({ definition, worker }: Pick<Route, "definition" | "worker">): boolean =>
  resendsWhenUncertain(definition, worker.channel.channel);

/** For a member that is free to go, when its request cannot be repeated. */
async function goOnAlone(attempt: Attempt, wasInBatch: boolean): Promise<void> {
  const { worker, provider, claimed, history } = attempt;
  if (wasInBatch && !prefersResend(attempt)) {
    const detail = "its batch can no longer be repeated whole, so a resend could repeat it";
    return settleUncalled(attempt, { ...end(history, "uncertain", "unknown_outcome"), detail });
  }
  // A message is stored before its call, so an account that it was not stored for has never had it.
  await worker.writes[isStoredFor(claimed.frozen, provider) ? "leaveBatch" : "dropMessage"](claimed);
  return settleUncalled(attempt, wait(history, null, 0));
}

/** A member that would rather be sent twice than late does not wait for the others. */
function waitTogether(members: readonly Checked[], delay: Delay, mayLeave: boolean): Promise<unknown> {
  const isPrompt = members[0]?.attempt.claimed.isPromptRepeat;
  const { reason, delayMs } = shortened(delay, isPrompt);
  const waiting = members.map(({ attempt, stopped }) => {
    if (!stopped && mayLeave && !isPrompt && prefersResend(attempt)) return goOnAlone(attempt, true);
    const detail = members.length > 1 ? "it waits with its batch" : undefined;
    return settleUncalled(attempt, stopped ?? { ...wait(attempt.history, reason, delayMs), detail });
  });
  return Promise.all(waiting);
}

/** `size` is that of the batch, if the request was one. */
function canBeRepeated({ attempt: { provider, claimed }, stopped }: Checked, size: number | undefined): boolean {
  if (stopped) return stopped.delayMs !== undefined;
  if (!provider.deduplicatesFor || !isStoredFor(claimed.frozen, provider)) return false;
  return size === undefined || (provider.adapter.batch !== undefined && claimed.frozen.batch?.size === size);
}

/** Passes the stored messages through the holds, and puts them in their old order. */
async function passAll(worker: WorkerContext, members: readonly Checked[]): Promise<Outgoing[] | Wait> {
  const all: Outgoing[] = [];
  for (const { attempt } of members) {
    const stored = attempt.claimed.frozen as StoredMessage;
    const owed = { address: toAddress(worker.channel.channel, stored.message.to), part: 0 };
    const taken = all.flatMap(({ probes }) => probes);
    const outgoing = await passHolds(attempt, attempt.provider, owed, stored.message, taken);
    if (outgoing.kind === "wait") {
      await worker.breaker.giveBack(taken);
      return outgoing;
    }
    all.push(Object.assign(outgoing, { stored }));
  }
  return all.sort((a, b) => (a.stored?.batch?.place ?? 0) - (b.stored?.batch?.place ?? 0));
}

async function callAgain(
  members: readonly Checked[],
  route: Route,
  permits: Permits,
  batchKey: string | null,
): Promise<unknown> {
  const { worker } = route;
  const seat = await permits.takeForCall((members[0] as Checked).attempt, route);
  if (seat.kind === "wait") return waitTogether(members, seat, false);
  const all = await passAll(worker, members);
  if (!Array.isArray(all)) return waitTogether(members, all, false);
  const called = await seat.repeat(all, batchKey);
  if (!Array.isArray(called)) {
    await worker.breaker.giveBack(all.flatMap(({ probes }) => probes));
    return waitTogether(members, called, false);
  }
  permits.noteCall(called[0]?.verdict);
  const answers = await Promise.all(all.map((outgoing, place) => readAnswer(outgoing, called[place] as Called)));
  // A failure that is an outage's for the member that was the probe is that for the others too.
  const outage = answers.find(({ hold }) => hold?.spendsNoAttempt && hold.kind === "circuit_open")?.hold;
  const settling = answers.map((answer, place) => {
    const { attempt } = all[place] as Outgoing;
    return settle(attempt, conclude(attempt, [{ ...answer, hold: answer.hold ?? outage }]));
  });
  return Promise.all(settling);
}

async function claimAndCall(
  routes: readonly Route[],
  permits: readonly Permits[],
  batchKey: string | null,
): Promise<unknown> {
  const [first] = routes as [Route];
  const claims = await Promise.all(routes.map((route, place) => claimAndCheck(route, permits[place] as Permits)));
  const members = claims.filter((it) => it !== undefined);
  if (!members.every((it) => canBeRepeated(it, batchKey ? routes.length : undefined)))
    return Promise.all(
      members.map(({ attempt, stopped }) =>
        stopped ? settleUncalled(attempt, stopped) : goOnAlone(attempt, batchKey !== null),
      ),
    );

  const waits = members.flatMap(({ stopped }): Delay[] =>
    stopped ? [{ reason: "retrying", delayMs: stopped.delayMs ?? 0 }] : [],
  );
  const delay = longest(
    members.length < routes.length ? [...waits, { reason: "retrying", delayMs: growingDelay(first.job) }] : waits,
  );
  if (delay) return waitTogether(members, delay, waits.length > 0);
  return callAgain(members, first, permits[0] as Permits, batchKey);
}

/** For the job of a delivery in doubt. If its request is stored, this job does the work of all that request's members. */
export async function repeat(
  worker: WorkerContext,
  job: Job,
  caller: Caller,
  tenant: TenantFacts | undefined,
): Promise<"handled" | "nothing_stored"> {
  const providers = providersFor(worker.channel, undefined, toTenantProvider(job.tenant, tenant?.own));
  if (!providers.some(({ name, deduplicatesFor }) => name === job.pinned && deduplicatesFor)) return "nothing_stored";
  const found = await worker.gather(job);
  if (found.kind === "nothing_stored") return found.kind;
  if (found.kind === "busy") await worker.writes.handBack(job, { reason: "retrying", delayMs: SECOND });
  if (found.kind !== "gathered") return "handled";

  const choosing = found.members.map(async (it) =>
    choose(worker, it, caller, await worker.tenants.get(it.tenant), found.isPrompt),
  );
  const choices = await Promise.all(choosing);
  const routes = choices.filter((it) => it.kind === "route");
  const permits = routes.map((route) => new Permits(route));
  try {
    const waiting = longest(choices.filter((it) => it.kind === "wait")) ?? (await permits[0]?.takeForClaim(true));
    if (!waiting) await claimAndCall(routes, permits, found.batchKey);
    else {
      const isPartly = routes.length < choices.length && !found.isPrompt;
      const leaving = isPartly ? routes.filter(prefersResend).map((it) => it.job.id) : [];
      await Promise.all(leaving.map((id) => worker.writes.leaveBatch({ id })));
      await Promise.all(
        found.members.map((it) =>
          worker.writes.handBack(it, leaving.includes(it.id) ? NEXT_TURN : shortened(waiting, found.isPrompt)),
        ),
      );
    }
  } finally {
    for (const one of permits) one.release();
  }
  return "handled";
}
