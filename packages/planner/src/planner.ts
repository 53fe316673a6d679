import { setTimeout } from "node:timers/promises";
import { type Channel, type ChannelSettings, groupBy, MINUTE, SECOND } from "@postrider/core";
import { AT_ONCE, type Loop, type Role, type Runtime, startHeartbeat, startLoop, WHEN_WOKEN } from "@postrider/runtime";
import { findChores, findWork, releaseDueEvents, wakeIfDue } from "@postrider/store";
import { type Feeder, startFeeder } from "./feed/feeder.ts";
import { createParker } from "./feed/parker.ts";
import { startSequences } from "./feed/sequences.ts";
import { concealEarlierSends } from "./maintenance/conceal.ts";
import { finishLeftErasures } from "./maintenance/erasures.ts";
import { endCanaries, releaseOutdatedHolds } from "./maintenance/guardrails.ts";
import { startHooks } from "./maintenance/hooks.ts";
import { reviewSends, tidy } from "./maintenance/retention.ts";
import { startMarkingStranded } from "./maintenance/stranded.ts";
import { sweepLostJobs, sweepSessions, sweepTimers } from "./maintenance/sweep.ts";
import { keepingPace } from "./plan/keep-pace.ts";
import { createOutboxReader } from "./plan/outbox-reader.ts";
import { runSchedules } from "./plan/schedules.ts";

/** Publishers send no NOTIFY, which would serialise their commits, so this is most of an idle fleet's latency. */
const POLL_MS = 40;
/** Polls are most of what an idle fleet costs, so they slow once there has been no work for a while. */
const QUIET = { afterMs: 15 * SECOND, pollMs: 150 };
const WAKE_BATCH = 2000;
/** An urgent event takes some twenty round trips to reach the queue, and each would wait for a campaign's batch. */
const MAKE_WAY_MS = 50;

export interface Planner extends Role {
  /** Runs the sweeps and retention now, for a caller that has moved the clock. */
  catchUp(): Promise<void>;
  /** Runs the hooks that are due, and says whether there were any. */
  runHooks(): Promise<boolean>;
}

export function startPlanner(runtime: Runtime): Planner {
  const { db, settings, log } = runtime;
  const parker = createParker(runtime);
  const parking = startLoop("park", log, async () => ((await parker.step()) ? AT_ONCE : WHEN_WOKEN));
  const parkOn = (channel: ChannelSettings) => (): void => {
    if (parker.request(channel)) void parking.wake();
  };
  const feeders = new Map<string, Feeder>(
    Object.values(settings.channels).map((channel) => [
      channel.channel,
      startFeeder(runtime, channel, parkOn(channel)),
    ]),
  );
  const sequences = startSequences(runtime, feeders, POLL_MS);
  let inOutbox: string[] = [];
  let urgentAt = Number.NEGATIVE_INFINITY;

  /** Urgent events have a reader of their own, so that they never wait for a campaign's batch. */
  function startReader(urgent: boolean): Loop & { wanted(): string[] } {
    const read = createOutboxReader(runtime);
    const keepPace = urgent ? undefined : keepingPace(feeders);
    const wanted = (): string[] =>
      inOutbox.filter((id) => (settings.notifications.get(id)?.urgent ?? false) === urgent);
    const loop = startLoop(urgent ? "plan urgent" : "plan", log, async () => {
      if (urgent) urgentAt = performance.now();
      else if (performance.now() - urgentAt < MAKE_WAY_MS) await setTimeout(MAKE_WAY_MS);
      const plan = await read(wanted());
      for (const { channel, priority, state } of plan?.deliveries ?? []) {
        if (state === "ready") feeders.get(channel)?.offer(priority, true);
      }
      if (plan?.deliveries.some(({ orderKey }) => orderKey)) void sequences.wake();
      await Promise.all(plan?.admitted.map((jobs) => feeders.get(jobs.channel)?.addJobs(jobs)) ?? []);
      await keepPace?.(plan);
      return plan ? AT_ONCE : WHEN_WOKEN;
    });
    return { ...loop, wanted };
  }

  const readers = [startReader(true), startReader(false)];
  let eventsDue = false;
  const waker = startLoop("wake", log, async () => {
    // Events go first, since a digest waits only for those that it can see in the outbox.
    const released = eventsDue ? await releaseDueEvents(db, WAKE_BATCH) : 0;
    const { count, repeats } = await wakeIfDue(db, WAKE_BATCH);
    for (const [channel, admitted] of groupBy(repeats ?? [], (it) => it.channel))
      await feeders.get(channel)?.addJobs({ channel: channel as Channel, admitted, front: 0 });
    return Math.max(released, count) >= WAKE_BATCH ? AT_ONCE : WHEN_WOKEN;
  });
  let busyAt = performance.now();
  const watcher = startLoop("watch", log, async () => {
    const work = await findWork(db, [...feeders.keys()]);
    inOutbox = work?.notifications ?? [];
    if (!work) return performance.now() - busyAt < QUIET.afterMs ? POLL_MS : QUIET.pollMs;
    busyAt = performance.now();
    for (const reader of readers) if (reader.wanted().length > 0) void reader.wake();
    for (const [channel, [highest]] of Object.entries(work.ready))
      if (highest !== undefined) feeders.get(channel)?.offer(highest);
    if (work.turnsDue) void sequences.wake();
    ({ eventsDue } = work);
    if (work.timersDue || eventsDue) void waker.wake();
    return POLL_MS;
  });

  const every = (ms: number, name: string, step: (runtime: Runtime) => Promise<unknown>): Loop =>
    startLoop(name, log, async () => ((await step(runtime)) ? AT_ONCE : ms));
  const timers = every(WHEN_WOKEN, "sweep", sweepTimers);
  const reviews = every(WHEN_WOKEN, "retention", reviewSends);
  const canaries = every(WHEN_WOKEN, "canaries", endCanaries);
  const erasures = every(WHEN_WOKEN, "erasures", finishLeftErasures);
  const schedules = every(WHEN_WOKEN, "schedules", runSchedules);
  const chores = [
    schedules,
    timers,
    reviews,
    canaries,
    erasures,
    every(MINUTE, "budgets", releaseOutdatedHolds),
    parking,
  ];
  chores.push(every(MINUTE, "tidy", tidy), every(MINUTE, "conceal", concealEarlierSends));
  const hooks = startHooks(runtime);
  let inFlight = false;
  const clock = every(SECOND / 2, "chores", async () => {
    const due = await findChores(db);
    if (due.timers) void timers.wake();
    if (due.reviews) void reviews.wake();
    if (due.canaries) void canaries.wake();
    if (due.erasures) void erasures.wake();
    if (due.schedules) void schedules.wake();
    if (due.parked) void parking.wake();
    if (due.hooks) void hooks.wake();
    ({ inFlight } = due);
  });
  const addedAgain = new Set<string>();
  const lostJobs = every(2 * SECOND, "lost jobs", async () => inFlight && sweepLostJobs(runtime, addedAgain));
  const sweeps = [lostJobs, every(2 * SECOND, "sessions", sweepSessions)];
  sweeps.push(startMarkingStranded(runtime));
  const heartbeat = startHeartbeat(runtime, { role: "planner", channel: null, slots: 0 });
  const parts = [
    watcher,
    clock,
    waker,
    sequences,
    ...readers,
    ...feeders.values(),
    ...chores,
    ...sweeps,
    hooks,
    heartbeat,
  ];

  return {
    runHooks: hooks.flush,
    async catchUp() {
      // Retention takes only the outcomes that were dispatched, which `runHooks` leaves undone where there is no hook.
      if (!Object.values(settings.hooks).some(Boolean)) await hooks.wake();
      for (const chore of chores) await chore.wake();
    },
    async stop() {
      await Promise.all(parts.map((part) => part.stop()));
    },
  };
}
