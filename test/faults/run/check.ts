import { BUDGET } from "../rig/budget.ts";
import type { Heard } from "../rig/heard.ts";
import type { Rig } from "../rig/rig.ts";
import { auditBatches, countBatches } from "./batches.ts";
import { auditBudget } from "./budget.ts";
import { auditOrder } from "./order.ts";
import type { Case, Recorded } from "./records.ts";
import { readRecords } from "./records.ts";

export const PROBLEMS = [
  "lost",
  "unexpected",
  "duplicated",
  "out of order",
  "broken batch",
  "over budget",
  "false record",
  "stray doubt",
  "stalled",
  "exited",
  "untested",
] as const;

export interface Problem {
  kind: (typeof PROBLEMS)[number];
  what: string;
  /** The event whose timeline explains it. */
  key?: string;
  recipient?: string;
  tenant?: string;
}

type Policies = Record<string, "hold" | "resend" | "deduplicated">;

/** What the config promises for each of a notification's channels after an unknown outcome. */
const POLICIES: Record<string, Policies> = {
  receipt: { email: "hold", webhook: "resend" },
  payout: { email: "deduplicated", webhook: "hold" },
  reminder: { email: "deduplicated", webhook: "resend" },
  feature: { email: "deduplicated", webhook: "resend" },
  invoice: { email: "hold" },
  voucher: { email: "hold" },
  statement: { email: "deduplicated" },
  activity: { email: "hold" },
  news: { webhook: "resend" },
  "order.paid": { webhook: "hold" },
  "order.shipped": { webhook: "resend" },
  "refund.issued": { webhook: "resend" },
};

/** A minute from when the request was stored, which is within a few seconds of its claim. */
const PROMPT_REPEAT_S = 70;

type Call = Recorded["calls"][number];
const isUnknown = ({ outcome, detail }: Call) => outcome === "unknown" || detail?.includes("lease");

/** Whether it ended dead or uncertain. Under `hold` it did at its unknown outcome, even if a late answer has since confirmed it. */
function gaveWay(one: Case | undefined): boolean {
  const { state = "", calls = [] } = one?.recorded ?? {};
  return ["dead", "uncertain"].includes(state) || (one?.policy === "hold" && calls.some(isUnknown));
}

function* judge(one: Case, lostItsBatch: boolean): Generator<[Problem["kind"], string]> {
  const { policy, recorded, copies, stops, sure, unwanted, wasRefused, wasInFlight } = one;
  if (unwanted && copies.length > 0) yield ["unexpected", "was heard, though its condition is false"];
  if (!recorded) {
    if (copies.length > 0) yield ["false record", "was heard, and has no record"];
    // A cancel ends a fan-out, and the subscribers that it had not reached get no row.
    else if (sure && !stops.some(({ reason }) => reason === "cancelled")) yield ["lost", "has no record"];
    return;
  }
  const { id, state, reason, calls } = recorded;
  const stopped = stops.some((stop) => stop.reason === reason) || (unwanted && reason === "condition");
  const explained = { accepted: true, uncertain: true, skipped: stopped, dead: reason === "rejected" && wasRefused };
  if (!explained[state as keyof typeof explained]) yield ["lost", `is ${state} (${reason})`];
  if (state === "accepted" && copies.length === 0) yield ["false record", "is accepted, and was never heard"];
  if (["dead", "skipped"].includes(state) && copies.length > 0) yield ["false record", `is ${state}, and was heard`];

  for (const stop of stops) {
    const isLater = ({ at }: Call) => stop.at !== null && at > stop.at;
    // A call that had begun, and whose reply was lost, is finished by repeating it under its key.
    const begun = policy === "deduplicated" && calls.findLast((call) => !isLater(call) && isUnknown(call));
    const later = calls.filter((call) => isLater(call) && !(begun && call.at < begun.at + PROMPT_REPEAT_S));
    // A lease that expired may have had no call, unless nothing else accounts for a copy.
    if (later.some(({ code }) => code !== "lease expired") || (copies.length > 0 && later.length === calls.length))
      yield [
        "unexpected",
        `was claimed and sent after it was ${stop.reason}, at ${new Date(1000 * (stop.at ?? 0)).toISOString()}`,
      ];
  }

  const unknowns = calls.filter(isUnknown).length;
  if (copies.length > 1 + (policy === "resend" ? unknowns : 0))
    yield ["duplicated", `was heard ${copies.length} times under ${policy}, after ${unknowns} unknown outcomes`];
  if (copies.some((copy) => copy.id !== id)) yield ["duplicated", "was heard under another id"];

  if (state !== "uncertain") return;
  // A starved machine is a fault that nobody scheduled: it makes calls time out.
  if (!wasInFlight && !calls.some(({ code }) => code === "timeout" || code === "ETIMEDOUT"))
    yield ["stray doubt", "is uncertain, and was in flight at no fault"];
  // Doubt is sticky, so a resend that was stopped or refused leaves it standing.
  if (policy !== "hold" && !stopped && !explained.dead && !lostItsBatch)
    yield ["stray doubt", `is uncertain (${reason}: ${recorded.detail}) under ${policy}`];
}

/** Balances three books: what the application committed, what the receivers heard, and what Postrider recorded. */
export async function balance(rig: Rig, inFlight: Set<string>, budgetRaisedAt: number) {
  const { sql, receivers } = rig;
  const records = await readRecords(rig);
  const stopRows = await sql`select subject, reason, date_part('epoch', done_at) as at from app.stop`;
  const stopsOf = new Map(stopRows.map((stop) => [stop.subject, stop as Case["stops"][number]]));
  const endpoints = new Map((await sql`select name, id from app.endpoint`).map(({ name, id }) => [name, id]));
  const heard = new Map<string, Heard[]>();
  for (const copy of receivers.ledger) {
    for (const key of copy.keys) {
      const name = `${key}/${endpoints.get(copy.recipient) ?? copy.recipient}/${copy.via === "webhook" ? "webhook" : "email"}`;
      heard.set(name, [...(heard.get(name) ?? []), copy]);
    }
  }

  const cases: (Case & { name: string; notification: string; about: Omit<Problem, "kind" | "what"> })[] = [];
  for (const { key, tenant, notification, recipients, unwanted, sure } of await sql`select * from app.event`) {
    for (const recipient of recipients) {
      for (const [channel, policy] of Object.entries(POLICIES[notification.split("_")[0]])) {
        const name = `${key}/${recipient}/${channel}`;
        const recorded = records.get(name);
        const id = recorded?.id ?? "";
        cases.push({
          ...{ name, notification, policy, recorded, sure },
          about: { key, recipient, tenant },
          copies: heard.get(name) ?? [],
          stops: [key, `${recipient}/${notification}`].flatMap((subject) => stopsOf.get(subject) ?? []),
          unwanted: unwanted.includes(recipient),
          wasRefused: receivers.refused.has(id),
          wasInFlight: inFlight.has(id) || receivers.dropped.has(id),
        });
      }
    }
  }

  const problems: Problem[] = [];
  const { breaches, stranded } = await auditBatches(rig, cases);
  const unowed = new Set([...heard.keys(), ...records.keys()]);
  for (const one of cases) {
    unowed.delete(one.name);
    for (const [kind, what] of judge(one, stranded.has(one)))
      problems.push({ kind, what: `${one.name} ${what}`, ...one.about });
  }
  for (const { id, what } of breaches) {
    const one = cases.find(({ recorded }) => recorded?.id === id);
    problems.push({ kind: "broken batch", what: `${one?.name ?? id} ${what}`, ...one?.about });
  }
  const byId = new Map(cases.map((one) => [one.recorded?.id, one]));
  const order = auditOrder(
    receivers.ledger,
    (id) => gaveWay(byId.get(id)),
    (id) => receivers.stumbled.has(id) || byId.get(id)?.wasInFlight === true,
  );
  for (const { id, what } of order.breaches)
    problems.push({ kind: "out of order", what: `${byId.get(id)?.name ?? id} ${what}`, ...byId.get(id)?.about });
  const budget = auditBudget(
    cases.filter(({ about }) => about.tenant === BUDGET.tenant),
    budgetRaisedAt,
  );
  for (const what of budget.excesses) problems.push({ kind: "over budget", what });
  for (const name of unowed) {
    const [key, recipient] = name.split("/");
    problems.push({ kind: "unexpected", what: `${name} is owed by no committed event`, key, recipient });
  }

  for (const { id } of await sql`select id from postrider.deliveries where tenant like 'bad-%' and state = 'accepted'`)
    problems.push({ kind: "false record", what: `a bad neighbour's ${id} is accepted` });

  const distinct = [...new Map([...records.values()].map((recorded) => [recorded.id, recorded])).values()];
  const count = (state: string) => distinct.filter((recorded) => recorded.state === state).length;
  const countOf = (wanted: (one: (typeof cases)[number]) => boolean) =>
    cases.filter((it) => it.recorded && wanted(it)).length;
  const byCondition = countOf(({ recorded }) => recorded?.state === "skipped" && recorded.reason === "condition");
  const figures = {
    Deliveries: distinct.length,
    Accepted: count("accepted"),
    "Skipped: cancelled or opted out": count("skipped") - byCondition,
    "Skipped by their condition": byCondition,
    "Dead: refused by the receiver": count("dead"),
    Uncertain: count("uncertain"),
    "Uncertain: their batch could not be repeated": stranded.size,
    "Sent after their condition held": countOf((it) => it.notification === "reminder" && it.copies.length > 0),
    "Deliveries to managed endpoints": countOf(({ about }) => about.tenant?.startsWith("shop") === true),
    "Deliveries through a tenant's provider": countOf(({ about, copies }) => about.tenant === copies[0]?.worker),
    "Requests that were throttled": receivers.throttled.count,
    ...countBatches(rig),
    ...budget.figures,
    ...order.figures,
    "Calls of bad neighbours, beside these": receivers.turnedAway.count,
    "In flight at a fault": new Set([...inFlight, ...receivers.dropped]).size,
    "Repeats under the same id": receivers.ledger.length - new Set(receivers.ledger.map(({ id }) => id)).size,
  };
  return { problems, figures };
}
