import { formatDuration, isPaused, NO_CHANNEL } from "@postrider/core";
import type { AttemptView, GateView, NoteView, PauseView, SendView, TracedDelivery } from "@postrider/store";
import { describeReason } from "./explain.ts";

export interface Entry {
  at: string;
  channel: string | null;
  /** `published`, `deduplicated`, `held`, `attempt`, a note's kind, or the delivery's present state. */
  kind: string;
  text: string;
}

/** What holds the fleet back now, which explains a delivery that is due and has not gone. */
export interface Holds {
  pauses: PauseView[];
  gates: GateView[];
  channelsWithWorkers: Set<string | null>;
}

const OUTCOMES: Record<AttemptView["outcome"], string> = {
  accepted: "accepted it",
  retry: "did not take it",
  throttled: "asked us to slow down",
  misconfigured: "refused our credentials or set-up",
  invalid_recipient: "said that the address does not exist",
  rejected: "rejected it",
  unknown: "may or may not have taken it",
};

function tellAttempt(
  { provider, outcome, code, detail, durationMs, part }: AttemptView,
  number: number,
  channel: string,
): string {
  const device = channel === "push" ? `, device ${part + 1}` : "";
  const took = durationMs === null ? "" : ` after ${formatDuration(Math.max(1, durationMs))}`;
  const words = [code, detail].filter(Boolean).join(": ");
  return `Attempt ${number}${device}: ${provider} ${OUTCOMES[outcome]}${took}${words && ` (${words})`}.`;
}

function tellNote({ kind, actor, detail }: NoteView): string {
  const sentences: Record<NoteView["kind"], string> = {
    repeated: `Published again${detail ? ` ${detail}` : ""}. The key was already used, so nothing more was sent.`,
    revived: "Planned again, since it had reached nobody.",
    fell_back: `Fell back to this channel, because ${detail}.`,
    reported: `${actor} reported ${detail}.`,
    replayed: `Replayed by ${actor}.`,
    discarded: `Discarded by ${actor}.`,
    resent: `Sent again by ${actor}, who accepted the risk of a duplicate.`,
    marked_sent: `Marked as sent by ${actor}.`,
    cancelled: `Cancelled by ${actor}.`,
  };
  return sentences[kind];
}

function tellWait(delivery: TracedDelivery, { pauses, gates, channelsWithWorkers }: Holds): string {
  const { channel, reason, detail, nextAttemptAt } = delivery;
  const pause = pauses.find((it) => isPaused([it], { ...delivery, provider: it.provider ?? "" }));
  if (pause)
    return `Held: ${pause.provider ? `${pause.provider} was` : "sending was"} paused by ${pause.actor} at ${pause.at}.`;
  if (reason) return `Held${nextAttemptAt ? ` until ${nextAttemptAt}` : ""}: ${describeReason(reason, detail)}.`;
  const gate = gates.find(
    (it) =>
      it.channel === channel &&
      (it.key.startsWith("account/") ||
        it.key.endsWith(`/${delivery.tenant}`) ||
        it.key.endsWith(`/${delivery.target}`)),
  );
  if (gate)
    return `Held: ${describeReason(gate.kind, `${gate.provider}: ${gate.code}`)}. The next probe is at ${gate.nextProbeAt}.`;
  return channelsWithWorkers.has(channel)
    ? "Due, and waiting for its turn."
    : `Due, but no ${channel} worker is running.`;
}

/** Where a delivery stands, in one sentence. */
export function tellState(delivery: TracedDelivery, holds: Holds): string {
  const { state, reason, detail, provider } = delivery;
  const why = reason ? `: ${describeReason(reason, detail)}` : "";
  switch (state) {
    case "pending":
    case "queued":
      return tellWait(delivery, holds);
    case "sending":
      return `Being sent through ${provider}.`;
    case "accepted":
      return reason ? `Accepted${why}.` : `Accepted by ${provider}.`;
    case "delivered":
      return `Delivered, by ${provider}'s report.`;
    case "bounced":
      return `Accepted by ${provider}, then bounced${detail ? ` (${detail})` : ""}.`;
    case "uncertain":
      return `Uncertain${why}. It may have arrived, so it is not sent again unless an operator asks.`;
    case "dead":
      return `Not sent, and now a dead letter${why}.`;
    case "skipped":
      return `${reason === "digested" || reason === "standby" ? "Not sent by itself" : "Not sent"}${why}.`;
  }
}

/** A send's story, derived from its rows. `digest` is the send of the digest that took it, if one did. */
export function tellStory(
  send: SendView,
  digest: SendView | undefined,
  attempts: AttemptView[],
  notes: NoteView[],
  holds: Holds,
): Entry[] {
  const deliveries = [...send.deliveries, ...(digest?.deliveries ?? [])];
  const channelOf = (id: string | null): string | null => {
    const channel = deliveries.find((delivery) => delivery.id === id)?.channel;
    return channel === undefined || channel === NO_CHANNEL ? null : channel;
  };
  const entries: Entry[] = notes
    .filter((note) => note.sendId === send.id || note.sendId === digest?.id)
    .map((note) => ({ at: note.at, channel: channelOf(note.deliveryId), kind: note.kind, text: tellNote(note) }));
  for (const delivery of deliveries) {
    const channel = channelOf(delivery.id);
    const prefix = send.deliveries.includes(delivery) ? "" : "Its digest: ";
    const own = attempts.filter((attempt) => attempt.deliveryId === delivery.id);
    const claims = [...new Set(own.map((attempt) => attempt.claim))];
    if (delivery.heldFor && delivery.reason !== delivery.heldFor) {
      entries.push({
        at: send.publishedAt,
        channel,
        kind: "held",
        text: `${prefix}Held at first: ${describeReason(delivery.heldFor)}.`,
      });
    }
    for (const attempt of own) {
      entries.push({
        at: attempt.at,
        channel,
        kind: "attempt",
        text: prefix + tellAttempt(attempt, claims.indexOf(attempt.claim) + 1, delivery.channel),
      });
    }
    entries.push({ at: delivery.changedAt, channel, kind: delivery.state, text: prefix + tellState(delivery, holds) });
  }
  if (send.original) {
    const text = `A duplicate of ${send.original.notification} with the key ${send.original.idempotencyKey}.`;
    entries.unshift({ at: send.publishedAt, channel: null, kind: "deduplicated", text });
  }
  const published = {
    at: send.publishedAt,
    channel: null,
    kind: "published",
    text: send.eventId ? "Published." : "Opened as a digest.",
  };
  return [published, ...entries].sort((a, b) => a.at.localeCompare(b.at));
}
