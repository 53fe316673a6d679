import { type ChannelSettings, ENOUGH_SPARE, hasEndpoints } from "@postrider/core";
import { type Line, waitInLine } from "./line.ts";

/** How long a job holds its place in the worker while waiting for a provider or endpoint to answer someone else. */
const PATIENCE_MS = 250;
const PROOF_LASTS_MS = 1000;
const MAX_REMEMBERED = 10_000;

/** The right to have one call in flight. Only the first `finish` or `release` counts. */
export interface Permit {
  kind: "permit";
  /** Returns the number of failures in a row. */
  finish(result: "answered" | "failed"): number;
  /** For a call that was not made. */
  release(): void;
}

type TakePermit = (key: string) => Promise<Permit | undefined>;

/** An endpoint, or a provider as one tenant's notification finds it. */
interface Peer {
  inFlight: number;
  /** The most calls that it has lately had in flight while answering. */
  proven: number;
  provenAt: number;
  heardAt: number;
  failures: number;
  /** A call that began after a failure is in flight. */
  onTrial: boolean;
  waiting: Line;
}

const UNTRIED = { inFlight: 0, proven: 0, provenAt: 0, heardAt: 0, failures: 0, onTrial: false };

function noteAnswer(peer: Peer): void {
  const now = performance.now();
  peer.failures = 0;
  peer.heardAt = now;
  if (peer.inFlight < peer.proven && now - peer.provenAt < PROOF_LASTS_MS) return;
  peer.proven = peer.inFlight;
  peer.provenAt = now;
}

/**
 * Decides how many calls this worker has open to one peer.
 *
 * After a failure it is one at a time until there is an answer, so an outage puts no more in doubt than were in
 * flight. An endpoint earns more calls only by answering, so one that hangs holds a few slots and never all.
 */
export function createConcurrencyLimit({ channel, concurrency }: ChannelSettings): TakePermit {
  const peers = new Map<string, Peer>();
  const tenth = Math.ceil(concurrency / 10);
  const onTrust = Math.max(tenth, Math.min(10, Math.ceil(concurrency / 2)));
  const most = Math.max(1, concurrency - Math.min(tenth, ENOUGH_SPARE));

  function hasRoom(peer: Peer): boolean {
    if (peer.failures > 0 && peer.onTrial) return false;
    return !hasEndpoints(channel) || peer.inFlight < Math.min(most, peer.proven + onTrust);
  }

  function begin(key: string, peer: Peer): Permit {
    const trial = peer.failures > 0;
    let finished = false;
    if (peer.inFlight === 0) peer.heardAt = performance.now();
    peer.inFlight += 1;
    peer.onTrial ||= trial;
    function finish(result?: "answered" | "failed"): number {
      if (finished) return peer.failures;
      finished = true;
      if (result === "answered") noteAnswer(peer);
      if (result === "failed") peer.failures += 1;
      if (trial) peer.onTrial = false;
      peer.inFlight -= 1;
      for (const admit of peer.waiting) {
        if (!hasRoom(peer)) break;
        admit();
      }
      if (peer.inFlight === 0 && peer.failures === 0 && peer.proven < 2) peers.delete(key);
      return peer.failures;
    }
    return { kind: "permit", finish, release: () => void finish() };
  }

  return async (key) => {
    const peer = peers.get(key) ?? { waiting: new Set(), ...UNTRIED };
    if (peers.size >= MAX_REMEMBERED) for (const [idle, { inFlight }] of peers) if (inFlight === 0) peers.delete(idle);
    peers.set(key, peer);
    if (hasRoom(peer)) return begin(key, peer);
    const patience = peer.heardAt + PATIENCE_MS - performance.now();
    if (patience <= 0 && hasEndpoints(channel)) return undefined;
    return waitInLine(peer.waiting, PATIENCE_MS, () => begin(key, peer));
  };
}
