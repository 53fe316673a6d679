import { SECOND, type TokenKind } from "@postrider/core";
import pLimit, { type LimitFunction } from "p-limit";
import { TryLater } from "./server.ts";

/** Of the pool's eight connections. Checking tokens and polling for streams take one each, and publishing has the rest. */
const AT_ONCE = 3;
const WAITING_FOR_ONE = 50;
const WAITING_IN_ALL = 5000;

/** Long work calls `giveWay` between its steps. That ends its turn, and resolves when it has the next. */
export type TakeTurn = <Result>(
  caller: string,
  work: (giveWay: () => Promise<void>) => Promise<Result>,
) => Promise<Result>;

/** Resolves, with the function that gives them back, once it has a place in each of these in turn. */
async function enter(limits: LimitFunction[]): Promise<() => void> {
  const places: (() => void)[] = [];
  for (const limit of limits)
    places.push(await new Promise((entered) => void limit(() => new Promise<void>((leave) => entered(leave)))));
  return () => {
    for (const leave of places) leave();
  };
}

function takingTurns(limits: LimitFunction[]): TakeTurn {
  const lines = new Map<string, { limit: LimitFunction; length: number }>();
  let total = 0;
  return async (caller, work) => {
    const line = lines.get(caller) ?? { limit: pLimit(1), length: 0 };
    if (line.length >= WAITING_FOR_ONE) throw new TryLater("rate_limited", "Too many requests at once.", SECOND);
    if (total >= WAITING_IN_ALL) throw new TryLater("not_ready", "The server is busy.", 5 * SECOND);
    lines.set(caller, line);
    line.length++;
    total++;
    let endTurn = await enter([line.limit, ...limits]);
    try {
      return await work(async () => {
        endTurn();
        endTurn = await enter([line.limit, ...limits]);
      });
    } finally {
      endTurn();
      total--;
      if (--line.length === 0) lines.delete(caller);
    }
  };
}

/**
 * Shares a few database connections among strangers. Each has one request running, however many it sends. Portals never
 * have them all, since their work can be long and recipients' must not wait for it.
 */
export function createTurns(): Record<TokenKind, TakeTurn> {
  const shared = pLimit(AT_ONCE);
  return { recipient: takingTurns([shared]), portal: takingTurns([pLimit(AT_ONCE - 1), shared]) };
}
