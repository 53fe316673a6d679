import { type ChannelSettings, hasEndpoints } from "@postrider/core";

/** How long a job holds its place in the worker while waiting for a provider or endpoint to answer someone else. */
const PATIENCE_MS = 250;
const PROOF_LASTS_MS = 1000;
const MAX_REMEMBERED = 10_000;

export interface Turn {
  /** Ends the turn, once. Returns the number of failures in a row. */
  finish(result: "answered" | "failed" | "unused"): number;
}

interface Route {
  inFlight: number;
  /** The most calls that it has lately had in flight while answering. */
  proven: number;
  provenAt: number;
  heardAt: number;
  failures: number;
  /** A call that began after a failure is in flight. */
  onTrial: boolean;
  waiting: Set<() => void>;
}

function noteAnswer(route: Route): void {
  const now = performance.now();
  route.failures = 0;
  route.heardAt = now;
  if (route.inFlight < route.proven && now - route.provenAt < PROOF_LASTS_MS) return;
  route.proven = route.inFlight;
  route.provenAt = now;
}

/**
 * Decides how many calls this worker has open to one provider or endpoint.
 *
 * After a failure it is one at a time until there is an answer, so an outage puts no more in doubt than were in
 * flight. An endpoint earns more calls only by answering, so one that hangs holds a few slots and never all.
 */
export function createTraffic({ channel, concurrency }: ChannelSettings): (key: string) => Promise<Turn | undefined> {
  const routes = new Map<string, Route>();
  const tenth = Math.ceil(concurrency / 10);
  const onTrust = Math.max(tenth, Math.min(10, Math.ceil(concurrency / 2)));
  const most = Math.max(1, concurrency - tenth);

  function hasRoom(route: Route): boolean {
    if (route.failures > 0 && route.onTrial) return false;
    return !hasEndpoints(channel) || route.inFlight < Math.min(most, route.proven + onTrust);
  }

  function begin(key: string, route: Route): Turn {
    const trial = route.failures > 0;
    let finished = false;
    if (route.inFlight === 0) route.heardAt = performance.now();
    route.inFlight += 1;
    route.onTrial ||= trial;
    return {
      finish(result) {
        if (finished) return route.failures;
        finished = true;
        if (result === "answered") noteAnswer(route);
        if (result === "failed") route.failures += 1;
        if (trial) route.onTrial = false;
        route.inFlight -= 1;
        for (const admit of route.waiting) {
          if (!hasRoom(route)) break;
          admit();
        }
        if (route.inFlight === 0 && route.failures === 0 && route.proven < 2) routes.delete(key);
        return route.failures;
      },
    };
  }

  return async (key) => {
    const route = routes.get(key) ?? {
      inFlight: 0,
      proven: 0,
      provenAt: 0,
      heardAt: 0,
      failures: 0,
      onTrial: false,
      waiting: new Set(),
    };
    if (routes.size >= MAX_REMEMBERED)
      for (const [idle, { inFlight }] of routes) if (inFlight === 0) routes.delete(idle);
    routes.set(key, route);
    if (hasRoom(route)) return begin(key, route);
    const patience = route.heardAt + PATIENCE_MS - performance.now();
    if (patience <= 0 && hasEndpoints(channel)) return undefined;
    return new Promise((resolve) => {
      const leave = (turn: Turn | undefined): void => {
        clearTimeout(timer);
        route.waiting.delete(admit);
        resolve(turn);
      };
      const admit = (): void => leave(begin(key, route));
      const timer = setTimeout(leave, PATIENCE_MS, undefined);
      route.waiting.add(admit);
    });
  };
}
