import { type ChannelSettings, PRIORITY, type Priority } from "@postrider/core";
import type { Runtime } from "@postrider/runtime";
import {
  type Admission,
  admitIfReady,
  type ChannelLoad,
  type Grant,
  listReadyLanes,
  listReadyTenants,
  lockChannel,
  type Queryable,
  type ReadyLane,
  readBrakes,
  transactionByIndex,
} from "@postrider/store";
import { allocate } from "./allocate.ts";
import { brakeKeys, createBudgets } from "./budgets.ts";

/** What one round leaves for the next, whichever planner runs it. */
interface Memory {
  at: number;
  queued: number;
  /** Deliveries that leave the queue in a millisecond, smoothed. */
  rate: number;
  rounds: number;
  /** By priority, the tenant whose turn came last. */
  tenants: Record<number, string>;
  /** For tenants with several lanes, the lane whose turn came last. */
  lanes: [priorityAndTenant: string, notification: string, target: string][];
}

/** How much work the queue holds. Whoever comes next, unless urgent, waits this long. */
const WINDOW_MS = 500;
const MAX_WINDOW = 10_000;
const TENANTS_PER_ROUND = 200;
const LANES_PER_ROUND = 1000;
/** In one round of this many, promotional work goes before transactional, so that it is slowed and never starved. */
const PROMOTIONAL_ROUND = 10;

const sum = (numbers: readonly number[]): number => numbers.reduce((total, next) => total + next, 0);

function recall({ memory, now, inFlight }: ChannelLoad<Memory>): Memory {
  const { at = now, queued: before = 0, rate = 0, rounds = 0, tenants = {}, lanes = [] } = memory;
  const queued = sum(inFlight.map((lane) => lane.queued));
  const elapsed = Math.max(1, now - at);
  const weight = Math.min(1, elapsed / WINDOW_MS);
  return {
    at: now,
    queued,
    rate: rate + weight * (Math.max(0, before - queued) / elapsed - rate),
    rounds,
    tenants,
    lanes,
  };
}

async function findLanes(
  tx: Queryable,
  { channel }: ChannelSettings,
  priority: Priority,
  memory: Memory,
  room: number,
): Promise<ReadyLane[]> {
  // A few more than there is room for, since some will be paused or out of rate.
  const wanted = room + 50;
  const tenants = await listReadyTenants(
    tx,
    channel,
    priority,
    memory.tenants[priority] ?? "",
    Math.min(TENANTS_PER_ROUND, wanted),
  );
  if (tenants.length === 0) return [];
  const cursors = new Map(memory.lanes.map(([key, ...lane]) => [key, lane]));
  const turns = tenants.map((tenant, place) => {
    const [afterNotification = "", afterTarget = ""] = cursors.get(`${priority}${tenant}`) ?? [];
    return { place, tenant, afterNotification, afterTarget };
  });
  return listReadyLanes(
    tx,
    channel,
    priority,
    turns,
    Math.max(2, Math.ceil(Math.min(LANES_PER_ROUND, wanted) / tenants.length)),
  );
}

function rememberLanes(memory: Memory, scanned: readonly ReadyLane[], last: readonly ReadyLane[]): void {
  const several = new Set(
    scanned.filter((lane, index) => lane.tenant === scanned[index - 1]?.tenant).map((lane) => lane.tenant),
  );
  const cursors = new Map(memory.lanes.map((entry) => [entry[0], entry]));
  for (const { priority, tenant, notification, target } of last) {
    const key = `${priority}${tenant}`;
    cursors.delete(key);
    if (several.has(tenant)) cursors.set(key, [key, notification, target]);
  }
  memory.lanes = [...cursors.values()].slice(-LANES_PER_ROUND);
}

interface Round {
  admitted: Admission[];
  /** How many urgent ones may go to the front of the queue. */
  front: number;
  /** How long the queue will last at the present rate. */
  lastsMs: number;
}

async function admit({ settings }: Runtime, tx: Queryable, channel: ChannelSettings): Promise<Round | undefined> {
  const load = await lockChannel<Memory>(tx, channel.channel);
  if (!load) return undefined;
  const memory = recall(load);
  const slots = load.slots || channel.concurrency;
  const window = Math.min(MAX_WINDOW, Math.max(2 * slots, Math.ceil(memory.rate * WINDOW_MS)));
  const room = Math.max(0, window - memory.queued);
  const { urgent, transactional, promotional } = PRIORITY;
  const order =
    memory.rounds % PROMOTIONAL_ROUND === PROMOTIONAL_ROUND - 1
      ? [urgent, promotional, transactional]
      : [urgent, transactional, promotional];

  const lines: ReadyLane[][] = [];
  for (const priority of order.filter((it) => load.ready.includes(it) && (it === urgent || room > 0))) {
    lines.push(await findLanes(tx, channel, priority, memory, priority === urgent ? window : room));
  }
  const waiting = lines.flat();
  const lastsMs = (): number => (memory.rate > 0 ? memory.queued / memory.rate : 0);
  if (waiting.length === 0) return { admitted: [], front: 0, lastsMs: lastsMs() };

  const everyone = [...waiting, ...load.inFlight];
  const brakes = await readBrakes(tx, channel.channel, brakeKeys(channel, everyone), [
    ...new Set(waiting.map((lane) => lane.tenant)),
  ]);
  const budgetsOf = createBudgets({ settings, channel, load, brakes, waiting, slots, window });
  const grants: Grant[] = [];
  for (const line of lines) {
    const allocation = allocate(line, budgetsOf);
    grants.push(...allocation.grants);
    if (line[0] && allocation.lastTenant !== undefined) memory.tenants[line[0].priority] = allocation.lastTenant;
    rememberLanes(memory, line, allocation.lastLanes);
  }
  memory.queued += sum(grants.map((grant) => grant.count));
  if (grants.some((grant) => grant.priority !== urgent)) memory.rounds += 1;
  const urgentQueued = sum(load.inFlight.map((lane) => (lane.priority === urgent ? lane.queued : 0)));
  return {
    admitted: await admitIfReady(tx, channel.channel, grants, memory),
    front: Math.max(0, slots - urgentQueued),
    lastsMs: lastsMs(),
  };
}

/** Tops up a channel's queue: commits `queued`, then adds the jobs. Returns how long the queue will last. */
export async function feed(runtime: Runtime, channel: ChannelSettings): Promise<number> {
  const round = await transactionByIndex(runtime.db, (tx) => admit(runtime, tx, channel));
  if (!round) return 0;
  // Each one put in front delays those already there, so a flood of urgent work lines up like any other.
  const front = Math.min(round.front, round.admitted.filter((it) => it.priority === PRIORITY.urgent).length);
  await runtime.conveyor.add(channel.channel, round.admitted.slice(0, front), true);
  await runtime.conveyor.add(channel.channel, round.admitted.slice(front));
  return round.lastsMs;
}
