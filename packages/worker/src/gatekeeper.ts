import {
  type ChannelSettings,
  DAY,
  type GateKind,
  hasEndpoints,
  isPaused,
  keys,
  type Outcome,
  type Pause,
  type PauseScope,
  pauseLength,
  probeDelay,
  type Reason,
  SECOND,
} from "@postrider/core";
import type { Ticket } from "@postrider/queue";
import type { Runtime } from "@postrider/runtime";
import { type Claimed, closeGate, endProbe, type Probe, takeProbeIfDue } from "@postrider/store";
import { persist } from "./shared-commit.ts";

const FAILURES_TO_OPEN = 5;
const DISABLE_AFTER_MS = 5 * DAY;
const DISABLE_AFTER_PROBES = 10;
/** What a claim reported is believed this long, so that a resume or a recovery is soon noticed. */
const MEMORY_MS = SECOND / 2;

/** One call's way out. `address` is the address's hash. */
export interface Path {
  ticket: Pick<Ticket, "tenant" | "notification">;
  provider: string;
  address: string;
}

export interface Blocked {
  reason: Reason;
  forMs: number;
}

export interface Gatekeeper {
  /** The key that a path's failures count against. */
  circuitOf(path: Path): string;
  /** What this worker last heard. It saves a claim, and is never the reason that a call is allowed. */
  recall(path: Path): Blocked | undefined;
  /** Decides by the claim's own facts. Returns the probes that the call now carries, or what stops it. */
  pass(path: Path, claimed: Claimed): Promise<Probe[] | Blocked>;
  /** Closes and opens gates after a call, or after none. Says whether an endpoint has now failed for days. */
  record(path: Path, probes: readonly Probe[], outcome: Outcome | undefined, failuresInARow: number): Promise<boolean>;
}

export function signalsOutage(outcome: Outcome): outcome is Extract<Outcome, { kind: "retry" | "unknown" }> {
  return (outcome.kind === "retry" || outcome.kind === "unknown") && !outcome.isolated;
}

export function createGatekeeper({ db, log }: Runtime, { channel, retry, timeout }: ChannelSettings): Gatekeeper {
  const closed = new Map<string, { kind: GateKind; until: number; forgetAt: number }>();
  let pauses: { list: Pause[]; forgetAt: number } = { list: [], forgetAt: 0 };

  const keysOf = ({ ticket, provider, address }: Path): Record<PauseScope, string> => ({
    account: keys.account(channel, provider),
    sender: keys.sender(channel, provider, ticket.tenant),
    address: keys.address(address),
  });
  const circuitOf = (path: Path): string =>
    hasEndpoints(channel) ? keys.address(path.address) : keys.account(channel, path.provider);

  function remember(key: string, kind: GateKind, forMs: number, memoryMs = MEMORY_MS): Blocked {
    const now = performance.now();
    for (const [known, { forgetAt }] of closed) if (forgetAt <= now) closed.delete(known);
    closed.set(key, { kind, until: now + forMs, forgetAt: now + Math.min(forMs, memoryMs) });
    return { reason: kind, forMs };
  }

  function recall(path: Path): Blocked | undefined {
    if (closed.size === 0 && pauses.list.length === 0) return undefined;
    const now = performance.now();
    const { tenant, notification } = path.ticket;
    if (pauses.forgetAt > now && isPaused(pauses.list, { channel, provider: path.provider, tenant, notification })) {
      return { reason: "paused", forMs: pauses.forgetAt - now };
    }
    const gate = Object.values(keysOf(path))
      .map((key) => closed.get(key))
      .find((it) => it && it.forgetAt > now);
    return gate && { reason: gate.kind, forMs: gate.until - now };
  }

  async function close(
    path: Path,
    key: string,
    kind: GateKind,
    code: string,
    forMs: number,
    probed: boolean,
  ): Promise<void> {
    const { provider } = path;
    if (!recall(path))
      log[kind === "misconfigured" ? "error" : "warn"](
        { channel, provider, gate: key, code, forMs },
        `holding deliveries: ${kind}`,
      );
    // Remembered in full until it is stored, so that this worker makes no call in between.
    remember(key, kind, forMs, forMs);
    await persist(log, () => closeGate(db, { key, kind, channel, provider, code, forMs, probed }));
    remember(key, kind, (closed.get(key)?.until ?? 0) - performance.now());
  }

  async function record(
    path: Path,
    probes: readonly Probe[],
    outcome: Outcome | undefined,
    failuresInARow: number,
  ): Promise<boolean> {
    const probeOf = (key: string): Probe | undefined => probes.find((probe) => probe.key === key);
    let shut: string | undefined;
    let hopeless = false;
    if (outcome && "scope" in outcome) {
      shut = keysOf(path)[outcome.scope];
      await close(path, shut, outcome.kind, outcome.code, pauseLength(outcome), probeOf(shut) !== undefined);
    } else if (outcome && signalsOutage(outcome) && (failuresInARow >= FAILURES_TO_OPEN || probeOf(circuitOf(path)))) {
      shut = circuitOf(path);
      const probe = probeOf(shut);
      const forMs = probe ? probeDelay(retry, probe.failedProbes + 1, probe.closedSinceMs) : probeDelay(retry, 0, 0);
      await close(path, shut, "circuit_open", outcome.code, forMs, probe !== undefined);
      hopeless =
        probe !== undefined && probe.closedSinceMs > DISABLE_AFTER_MS && probe.failedProbes >= DISABLE_AFTER_PROBES;
    }
    for (const { key } of probes.filter((probe) => probe.key !== shut)) {
      await persist(log, () => endProbe(db, key, outcome !== undefined));
      closed.delete(key);
      if (outcome) log.info({ channel, provider: path.provider, gate: key }, "deliveries are flowing again");
    }
    return hopeless && hasEndpoints(channel);
  }

  async function pass(path: Path, claimed: Claimed): Promise<Probe[] | Blocked> {
    if (claimed.pauses || pauses.list.length > 0)
      pauses = { list: claimed.pauses ?? [], forgetAt: performance.now() + MEMORY_MS };
    const own = claimed.gates ? Object.values(keysOf(path)) : [];
    const gates = claimed.gates?.filter((gate) => own.includes(gate.key)) ?? [];
    for (const { key, kind, closedForMs } of gates) if (closedForMs > 0) remember(key, kind, closedForMs);
    const blocked = recall(path);
    if (blocked) return blocked;
    const probes: Probe[] = [];
    for (const { key, kind } of gates) {
      const probe = await persist(log, () => takeProbeIfDue(db, key, timeout + 5 * SECOND));
      if (!probe) {
        await record(path, probes, undefined, 0);
        return remember(key, kind, 100);
      }
      probes.push(probe);
    }
    return probes;
  }

  return { circuitOf, recall, pass, record };
}
