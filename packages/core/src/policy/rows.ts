import { type AddressHashes, hasEndpoints, hashesByChannel } from "../channels/addresses.ts";
import type { Channel } from "../channels/index.ts";
import { DEFAULT_DEADLINE } from "../definitions/notification.ts";
import type { RawProfile } from "../definitions/recipient.ts";
import { describeConditions, isDigested } from "../definitions/timing.ts";
import { isInline, joinHashPrefixes } from "../delivery/hash-prefixes.ts";
import { type DeliveryState, NO_CHANNEL, PRIORITY, type Priority, type Reason } from "../delivery/states.ts";
import type { SendRef } from "../delivery/telemetry.ts";
import { pickVariant } from "../templates/render.ts";
import { formatDuration, storable } from "../values/index.ts";
import { type Candidate, everyInlineHash, sendRefOf } from "./candidate.ts";
import { askedFor, delayOf, describeQuietHours, type Timing } from "./schedule.ts";

export interface SendRow extends SendRef {
  id: string;
  /** Null for a digest, whose content is its items'. */
  eventId: string | null;
  payloadHash: string | null;
  inline: RawProfile | null;
  inlineHashes: AddressHashes | null;
  sensitive: boolean;
  publishedAt: number;
  dueAt: number;
  lifetimeMs: number;
  fallbackAfterMs: number | undefined;
  duplicateOf?: string | undefined;
  digestId?: string | undefined;
  replaceKey: string | undefined;
  replaceSeq: number | undefined;
  /** Set when planning stops every channel, so that retention does not wait for a due time that may be months off. */
  endedAt?: number;
}

export interface DeliveryRow {
  id: string;
  sendId: string;
  tenant: string;
  notification: string;
  channel: Channel | typeof NO_CHANNEL;
  priority: Priority;
  endpoint: string;
  addressMarks: string | undefined;
  state: DeliveryState;
  reason: Reason | null;
  detail?: string | undefined;
  nextAttemptAt?: number;
  deadlineAt: number;
  heldFor?: Reason | null;
  locale: string | undefined;
  templateVersion: string | undefined;
  routeRank?: number | null;
  /** Set if a channel stands by behind this one: when to fall to it even without a failure. It may be infinite. */
  fallbackAt?: number | undefined;
  /** See `putInOrder`. */
  orderKey?: string;
  orderSeq?: number | undefined;
}

export function sendRow(id: string, candidate: Candidate): SendRow {
  const { event, inline } = candidate;
  return {
    id,
    ...sendRefOf(candidate),
    eventId: event.id,
    payloadHash: event.payloadHash,
    inline,
    inlineHashes: everyInlineHash(candidate),
    // Nobody can say that an unknown notification's content is safe to show.
    sensitive: event.definition?.sensitive ?? true,
    publishedAt: event.publishedAt,
    dueAt: askedFor(event, candidate.profile),
    lifetimeMs: event.definition?.deadline ?? DEFAULT_DEADLINE,
    fallbackAfterMs: event.definition?.fallbackAfter,
    replaceKey: event.replaceKey,
    replaceSeq: event.replaceSeq,
  };
}

/** How a delivery starts out. */
export type Start = Pick<DeliveryRow, "channel" | "state" | "reason"> & Partial<DeliveryRow>;

/** A send that failed before it had channels is found by each of its recipient's addresses. */
function addressMarks({ inline, profile, hashes }: Candidate, channel: Channel | undefined): string | undefined {
  if (!channel) return joinHashPrefixes(Object.values(hashesByChannel(profile)).flat());
  const own = hashes[channel];
  return own && !hasEndpoints(channel) && !isInline(inline, channel) ? joinHashPrefixes(own) : undefined;
}

/** For one that planning has ended. A replay before its time keeps this deadline. */
function deadlineOfUnsent({ event, profile, dueAt }: Candidate, channel: Channel | undefined): number {
  const { definition } = event;
  const delay = definition && channel ? delayOf(definition, channel) : 0;
  return Math.max(dueAt, delay && askedFor(event, profile) + delay) + (definition?.deadline ?? DEFAULT_DEADLINE);
}

export function deliveryRow(id: string, sendId: string, candidate: Candidate, start: Start): DeliveryRow {
  const { definition, tenant, notification } = candidate.event;
  const channel = start.channel === NO_CHANNEL ? undefined : start.channel;
  const templates = channel && definition?.templates.channels[channel];
  const variant = templates && pickVariant(templates, candidate.profile.locale);
  return {
    id,
    sendId,
    tenant,
    notification,
    priority: definition?.priority ?? PRIORITY.transactional,
    endpoint: (channel && hasEndpoints(channel) && candidate.hashes[channel]?.[0]) || "",
    addressMarks: addressMarks(candidate, channel),
    deadlineAt: start.deadlineAt ?? deadlineOfUnsent(candidate, channel),
    locale: variant?.locale,
    templateVersion: variant?.version,
    ...start,
    detail: start.detail && storable(start.detail),
  };
}

/** The rules behind a planned wait, and what will be asked when it is over. */
export function describeWait({ channel, quiet }: Timing, { event, profile }: Candidate): string | undefined {
  const { definition, localTime } = event;
  const timing = definition?.channels[channel];
  const ownClock = definition && isDigested(definition, channel) ? definition.digest?.at : localTime?.slice(11, 16);
  const conditions = describeConditions(timing);
  const parts = [
    ownClock && `due at ${ownClock} in ${profile.timeZone ?? "UTC"}`,
    timing?.delay && `delayed by ${formatDuration(timing.delay)}`,
    quiet && definition && describeQuietHours(definition, channel, profile),
    conditions && `it then goes only if ${conditions}`,
  ];
  return parts.filter(Boolean).join("; ") || undefined;
}

/** How a usable channel starts out. `all` has the timing of every usable channel of its send. */
export function startOf(timing: Timing, all: readonly Timing[], candidate: Candidate, now: number): Start {
  const { channel, at, quiet, deadlineAt, rank } = timing;
  const common = { channel, deadlineAt, routeRank: rank };
  if (rank) return { state: "standby", reason: null, detail: `${all[0]?.channel} is tried first`, ...common };
  const delayed = candidate.event.definition?.channels[channel]?.delay !== undefined;
  const reason = quiet ? "quiet_hours" : at <= now ? null : delayed ? "delayed" : "scheduled";
  const fallbackAfter = candidate.event.definition?.fallbackAfter ?? Number.POSITIVE_INFINITY;
  return {
    state: reason ? "waiting" : "ready",
    reason,
    heldFor: reason,
    detail: reason ? describeWait(timing, candidate) : undefined,
    // A time in the past buys no place at the front of its lane.
    nextAttemptAt: Math.max(at, candidate.dueAt),
    fallbackAt: rank === 0 && all.length > 1 ? Math.max(at, now) + fallbackAfter : undefined,
    ...common,
  };
}

/** A delivery whose deadline passed while its event waited for the planner. */
export function expiredIfLate(start: Start, now: number): Start {
  const { channel, state, deadlineAt = now, routeRank } = start;
  return state !== "standby" && deadlineAt <= now
    ? { channel, state: "dead", reason: "expired", deadlineAt, routeRank }
    : start;
}
