import { channelOf, describeBudget, end, listBudgets, routesByAddress, waitsAs } from "@postrider/core";
import type { Charge } from "@postrider/store";
import { growingDelay, NEXT_TURN, type Outgoing, type Stop, stop, type Wait } from "../attempt.ts";

export interface Paid {
  kind: "paid";
  charges: Charge[];
}

const FREE: Paid = { kind: "paid", charges: [] };

/** Commits the message's cost before its call, so that no crash can let a budget be exceeded. */
export async function spend({ attempt, provider, address, message }: Outgoing): Promise<Paid | Wait | Stop> {
  const { worker, job, definition, claimed, history } = attempt;
  const { channel } = worker.channel;
  const spender = {
    tenant: job.tenant,
    budgets: claimed.tenantSettings?.budgets,
    provider: provider.name,
    address: address.hash,
  };
  const budgets = listBudgets(worker.channel, spender, claimed.now);
  if (budgets.length === 0) return FREE;

  const spent = await worker.writes.spend({
    id: `${claimed.id}/${address.hash}`,
    notification: definition.id,
    isPromotional: definition.kind === "promotional",
    units: channelOf(channel).segments?.(message.content) ?? 1,
    budgets,
    now: claimed.now,
  });
  if (!spent.short) return { kind: "paid", charges: spent.charges };
  const { short, endsAt, isHeld } = spent;
  if (short.kind === "address") return stop({ ...end(history, "skipped", "capped"), detail: describeBudget(short) });
  // The feeder knows of the hold, and stores the reason for as long as that stands.
  if (isHeld && job.pinned === null && !routesByAddress(worker.channel)) return NEXT_TURN;
  const delayMs = Math.min(growingDelay(job), Math.max(1, endsAt - claimed.now));
  return { kind: "wait", reason: waitsAs(short), delayMs };
}
