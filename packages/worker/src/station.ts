import { type ChannelSettings, type Provider, SECOND } from "@postrider/core";
import type { Runtime } from "@postrider/runtime";
import {
  addInboxItem,
  type Claimed,
  type ClaimRequest,
  claimIfAdmitted,
  type Freezing,
  freezeIfStillSending,
  type HandBack,
  handBackIfStillQueued,
  isDataError,
  queryByIndex,
  type Settled,
  type Settlement,
  settleIfStillOwned,
} from "@postrider/store";
import { createGatekeeper, type Gatekeeper } from "./gatekeeper.ts";
import { createPacer, type Pacer } from "./pacer.ts";
import { sharedCommit } from "./shared-commit.ts";
import { createTraffic } from "./traffic.ts";

/** The lease outlasts the channel's timeout by this much, so that no setting can make it too short. */
export const LEASE_MARGIN_MS = 10 * SECOND;

/** `askedAt` is by this process's monotonic clock, and is no later than the lease's start. */
export type Claim = Claimed & { askedAt: number };

/** What the jobs of one channel share in one worker. */
export interface Station {
  runtime: Runtime;
  channel: ChannelSettings;
  stopping: boolean;
  pacer: Pacer;
  gatekeeper: Gatekeeper;
  takeTurn: ReturnType<typeof createTraffic>;
  inbox: Provider;
  claim(request: ClaimRequest): Promise<Claim | undefined>;
  freeze(message: Freezing): Promise<{ id: string } | undefined>;
  settle(settlement: Settlement): Promise<Settled | undefined>;
  handBack(returned: HandBack): Promise<unknown>;
}

function inboxProvider({ db }: Runtime): Provider<"inbox"> {
  return {
    name: "inbox",
    channel: "inbox",
    async send(message) {
      try {
        await addInboxItem(db, message);
        return { kind: "accepted" };
      } catch (error) {
        if (isDataError(error)) return { kind: "rejected", code: "the text cannot be stored" };
        throw error;
      }
    },
  };
}

export function createStation(runtime: Runtime, channel: ChannelSettings): Station {
  const { db, log } = runtime;
  const providers = channel.providers.map(({ name }) => name);
  return {
    runtime,
    channel,
    stopping: false,
    pacer: createPacer(runtime, channel),
    gatekeeper: createGatekeeper(runtime, channel),
    takeTurn: createTraffic(channel),
    inbox: inboxProvider(runtime) as Provider,
    claim: sharedCommit(log, async (requests: ClaimRequest[]) => {
      const askedAt = performance.now();
      const claimed = await claimIfAdmitted(
        db,
        channel.channel,
        providers,
        requests,
        channel.timeout + LEASE_MARGIN_MS,
      );
      for (const row of claimed as Claim[]) row.askedAt = askedAt;
      return claimed as Claim[];
    }),
    freeze: sharedCommit(log, (messages: Freezing[]) => freezeIfStillSending(db, messages)),
    settle: sharedCommit(log, (settlements: Settlement[]) =>
      queryByIndex<Settled>(db, settleIfStillOwned(settlements)),
    ),
    handBack: sharedCommit(log, async (returned: HandBack[]) => {
      await handBackIfStillQueued(db, returned);
      return [];
    }),
  };
}
