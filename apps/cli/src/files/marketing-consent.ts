import { ALL, isOneOf } from "@postrider/core";
import type { Consent, ConsentColumn } from "./consent-columns.ts";
import { MARKETING_CHANNELS, type MarketingChannel } from "./consent-headings.ts";
import { findCause, isListWord, isPlan, NOT_THE_ADDRESS, readChannelList, readWord } from "./consent-words.ts";
import { quoted } from "./fault.ts";

export type Target = MarketingChannel | typeof ALL;

/** What a row says about marketing. A field is absent where it has nothing to say. */
export interface Standing {
  declines?: Target[];
  /** The channels that the file speaks of, on which they do not decline. */
  accepts?: Target[];
  /** Why their email address should be suppressed. */
  suppress?: "hard_bounce" | "complaint";
  /** The cells that were not understood, each of which counts as a refusal. */
  unclear?: string[];
}

/** `unanswered` is a consent column's empty cell, and `silent` is no objection. */
type Answer = "accepts" | "unanswered" | "silent" | "declines" | "unclear" | "bounce" | "complaint";

const REFUSALS = ["declines", "unclear", "bounce", "complaint"] as const satisfies Answer[];

function inConsentColumn({ heading }: ConsentColumn, cell: string): Answer {
  const word = isPlan(heading, cell) ? "active" : readWord(cell);
  if (word === undefined) return "unclear";
  if (word === "empty") return "unanswered";
  if (word === "bounce" || word === "complaint") return word;
  return isOneOf(word, ["yes", "subscribed", "active"]) ? "accepts" : "declines";
}

/** An empty cell under "Unsubscribed at" says that it never happened. */
function inRefusalColumn({ sense, isReason }: ConsentColumn, cell: string): Answer {
  const word = readWord(cell);
  if (word === "empty" || word === "no" || word === "subscribed") return "silent";
  if (sense === "bounce" && NOT_THE_ADDRESS.test(cell)) return "declines";
  if (word === "bounce" || word === "complaint") return word;
  if (word === "left" || word === "inactive") return "declines";
  const isCount = /^[1-9]\d*$/.test(cell);
  if (word !== "yes" && !isReason && !isCount && !/^hard$/i.test(cell)) return "unclear";
  return sense === "bounce" || sense === "complaint" ? sense : (findCause(cell) ?? "declines");
}

/** Returns the cell's answer for each channel. */
function readCell(column: ConsentColumn, cell: string, hasPhone: boolean): (channel: Target) => Answer {
  const { sense } = column;
  const listed = (sense === "consent" || sense === "refusal") && readChannelList(cell);
  if (listed) {
    // A list that leaves out a channel on which the service cannot reach them says nothing about it.
    const isMissed = (channel: Target): boolean =>
      sense === "consent" && (channel === "email" || (channel === "sms" && hasPhone));
    const whenListed = sense === "consent" ? "accepts" : "declines";
    return (channel) => (isOneOf(channel, listed) ? whenListed : isMissed(channel) ? "unanswered" : "silent");
  }
  if (sense === "status" && !(isListWord(cell) && readWord(cell) !== "subscribed")) return () => "silent";
  const answer =
    sense === "consent" || sense === "status" ? inConsentColumn(column, cell) : inRefusalColumn(column, cell);
  // A dead mailbox is no reason to stop their other channels.
  return (channel) => (answer === "bounce" && channel !== "email" && column.channels.length === 0 ? "silent" : answer);
}

type Said = { column: ConsentColumn; answer: Answer };

/** A refusal in any column wins. Otherwise the columns that are most plainly about this channel must hold a yes. */
function isDeclined(said: Said[]): boolean {
  if (said.some(({ answer }) => isOneOf(answer, REFUSALS))) return true;
  const asked = said.filter(({ column }) => column.sense === "consent");
  const highest = Math.max(...asked.map(({ column }) => column.rank));
  const answers = asked.filter(({ column }) => column.rank === highest).map(({ answer }) => answer);
  return answers.includes("unanswered") && !answers.includes("accepts");
}

/** Here `all` stands for the channels that only a column which names none can cover. */
const TARGETS: Target[] = [...MARKETING_CHANNELS, ALL];

const shortest = (targets: Target[]): Target[] =>
  targets.length === TARGETS.length ? [ALL] : targets.filter((it) => it !== ALL);

export function readStanding(
  { columns, isOfLeavers }: Consent,
  cellOf: (column: ConsentColumn) => string,
  hasPhone: boolean,
): Standing {
  if (isOfLeavers) return { declines: [ALL] };
  const cells = columns.map((column) => ({ column, answerFor: readCell(column, cellOf(column), hasPhone) }));
  const saidOf = (target: Target): Said[] =>
    cells
      .filter(({ column }) => column.channels.length === 0 || isOneOf(target, column.channels))
      .map(({ column, answerFor }) => ({ column, answer: answerFor(target) }));
  const declined = TARGETS.filter((target) => isDeclined(saidOf(target)));
  const isAsked = (target: Target): boolean => saidOf(target).some(({ column }) => column.sense !== "status");
  const declines = shortest(declined);
  const accepts = shortest(TARGETS.filter((target) => !declined.includes(target) && isAsked(target)));

  const ofEmail = saidOf("email").map(({ answer }) => answer);
  const suppress = ofEmail.includes("bounce") ? "hard_bounce" : ofEmail.includes("complaint") && "complaint";
  const unclear = cells
    .filter(({ answerFor }) => answerFor(ALL) === "unclear")
    .map(({ column }) => {
      const field = column.sense === "consent" ? "marketing" : "unsubscribed";
      const fix = `write yes or no, or name the right column with --map ${field}=HEADING`;
      return `${quoted(column.heading)}: ${quoted(cellOf(column))} does not say whether they accept marketing, so they are opted out; ${fix}`;
    });
  return {
    ...(declines.length > 0 && { declines }),
    ...(accepts.length > 0 && { accepts }),
    ...(suppress && { suppress }),
    ...(unclear.length > 0 && { unclear }),
  };
}
