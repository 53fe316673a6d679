import type { AddressEnding, Preference, SentRequest, Step } from "@postrider/core";
import { eq, type SQL, type SQLWrapper, sql } from "drizzle-orm";
import { alias } from "drizzle-orm/pg-core";
import type { Queryable } from "../connection/db.ts";
import { attemptPlace, encryptProfile } from "../encryption/profiles.ts";
import { optOutsSince } from "../queries/audience/preferences.ts";
import { LIFETIME_MS } from "../queries/records/deliveries.ts";
import { endRunsDisprovedBy } from "../queries/sending/failure-runs.ts";
import { releaseHoldsDisprovedBy } from "../queries/sending/holds.ts";
import { delivery, NOW, preference, send, storedAttempt, storedMessage } from "../schema/index.ts";
import { exists, isDelivery, isIn } from "../sql/expressions.ts";
import { recordset } from "../sql/recordset.ts";
import type { RowOf } from "../sql/statement.ts";
import { assign, insertInto, lookUp, omit, oneRow, overwrite, pick, result, statement } from "../sql/statement.ts";
import { ahead, milliseconds } from "../sql/time.ts";
import type { Transition } from "./transition.ts";

export const SETTLE: Transition = {
  name: "settle",
  from: ["sending"],
  to: ["accepted", "ready", "waiting", "dead", "skipped", "uncertain"],
};

/** The sweep settles a claim whose lease has run out as unknown. The worker's own answer may still replace that guess. */
export const SETTLE_LATE: Transition = {
  name: "settle late",
  from: ["uncertain", "waiting", "ready", "queued"],
  to: SETTLE.to,
};

export const LEASE_EXPIRED = "lease expired";
const ANSWERED_LATE = "answered after its lease had expired";

/** An attempt's detail, without the note that it was late. */
export function providersWords(detail: string | null): string | null {
  return detail?.endsWith(ANSWERED_LATE) ? detail.slice(0, -`; ${ANSWERED_LATE}`.length) || null : detail;
}

export interface AttemptRecord extends Pick<typeof storedAttempt.$inferSelect, "part" | "provider" | "outcome"> {
  code?: string | undefined;
  status?: number | undefined;
  detail?: string | undefined;
  durationMs?: number | undefined;
  request?: SentRequest | undefined;
  body?: string | undefined;
}

/** What a claim came to. A field that is left out keeps its stored value. */
export interface Settlement extends Step {
  id: string;
  claim: number;
  /** When the claim began, by the database's clock. */
  claimedAt: number;
  calls: AttemptRecord[];
  detail?: string | undefined;
  provider?: string | undefined;
  providerMessageId?: string | undefined;
  locale?: string | undefined;
  templateVersion?: string | undefined;
  inputsMark?: string | undefined;
  segments?: number | undefined;
  addressMarks?: string | undefined;
  /** Moves it to another lane: that of a corrected endpoint, or of the held address or sender that it now waits for. */
  endpoint?: string | undefined;
  endings?: Record<string, AddressEnding> | undefined;
  /** The largest batch that it may join from now on. */
  batchLimit?: number | undefined;
  /** Quiet hours defer and never drop, so their wait does not use up the deadline. */
  extendsDeadline?: boolean;
  /** Written by the sweep on behalf of a worker that did not answer. */
  lapsed?: boolean;
}

const KEPT_UNLESS_GIVEN = [
  "provider",
  "providerMessageId",
  "locale",
  "templateVersion",
  "inputsMark",
  "segments",
  "addressMarks",
  "endpoint",
  "endings",
  "batchLimit",
] as const;

const given = recordset("given", {
  ...pick(delivery, "id", "claim", "state", "reason", "attempts", "detail", "lapsed", ...KEPT_UNLESS_GIVEN),
  ...({ doubt: "boolean", delayMs: "float8", extendsDeadline: "boolean", claimedAt: "time" } as const),
});
const calls = recordset("calls", omit(storedAttempt));
const answer = given.as("answer");
const locked = alias(delivery, "locked");

const accepted = sql`${answer.state} = 'accepted'`;
const extension = sql`case when ${answer.extendsDeadline} then ${milliseconds(answer.delayMs)} else '0' end`;
/** A deadline that already allows for the wait is not put off a second time. */
const EXTENDED_DEADLINE = sql`case when ${answer.extendsDeadline} then greatest(${delivery.deadlineAt},
  least(${delivery.deadlineAt} + ${milliseconds(answer.delayMs)}, ${ahead(sql`(${answer.delayMs} + ${LIFETIME_MS})`)})) else ${delivery.deadlineAt} end`;

/** The opt-outs that a delivery's recipient has made since its claim. */
export function racingOptOuts(row: Record<"tenant" | "sendId", SQLWrapper>, claimedAt: SQL): SQL<Preference[] | null> {
  const recipient = lookUp(send.recipient, eq(send.id, row.sendId));
  return sql`case when ${exists(sql`${preference}`)} then ${optOutsSince({ tenant: row.tenant, recipient }, claimedAt)} end`;
}

/** Common table expressions for what acceptances end. `taken` selects their `id`, whether their claim is still `owned`, and all that `deleteDisproved` needs. */
export function afterAcceptance(taken: SQL): SQL {
  const lanes = sql`select channel, provider, tenant, notification, endpoint, max(began) as began from (${taken}) taken group by 1, 2, 3, 4, 5`;
  return sql`no_longer_needed as (
    delete from ${storedMessage}
    where ${exists(sql`${storedMessage}`)} and ${storedMessage.deliveryId} = any (array(select id from (${taken}) taken where owned))
  ), runs_ended as (${endRunsDisprovedBy(lanes)}), holds_released as (${releaseHoldsDisprovedBy(lanes)})`;
}

/** A request that is known not to have taken a message must not be repeated for it, if a later claim of it lapses. */
const FORGET_REQUEST = sql`update ${storedMessage} set ${assign(storedMessage, { batchKey: null, repeatUntil: null })}
  where ${exists(sql`${storedMessage}`)} and ${storedMessage.deliveryId} = any (array(
    select id from answer where owned and not ${accepted} and ${answer.doubt} is not true))`;

const SETTLED = {
  id: delivery.id,
  was: sql<Step["state"]>`answer.was`,
  /** The opt-outs that the recipient made while the message was being sent. */
  optOuts: sql<Preference[] | null>`case when ${accepted} then ${racingOptOuts(delivery, answer.claimedAt)} end`,
};

export type Settled = RowOf<typeof SETTLED>;

const earlier = alias(storedAttempt, "earlier");

/** A retry's body is nearly always that of the attempt before it. */
const NEW_BODY = sql`case when ${calls.claim} = 1 or ${calls.body} is null then ${calls.body}
  else nullif(${calls.body}, (select ${earlier.body} from ${storedAttempt} ${earlier}
    where ${eq(earlier.deliveryId, calls.deliveryId)} and ${earlier.claim} < ${calls.claim} and ${earlier.body} is not null
    order by ${earlier.claim} desc limit 1)) end`;

// Rows are locked in the order of their ids, so that two writers cannot deadlock.
const SETTLE_ALL = statement`
  with answer as materialized (
    select given.*, ${locked.state} as was, ${locked.channel}, ${locked.tenant}, ${locked.notification}, ${locked.endpoint} as lane,
      ${locked.calledAt} is not null and ${given.claim} = 1 as is_recorded,
      ${locked.claim} = ${given.claim}
      and (${isIn(locked.state, SETTLE.from)} or (${locked.lapsed} and ${isIn(locked.state, SETTLE_LATE.from)})) as owned
    from (select * from ${given} order by id) given
    cross join ${oneRow(delivery, locked, eq(locked.id, given.id), "for update")}
  ), recorded as (
    ${insertInto(storedAttempt, { ...calls.fields, body: NEW_BODY })} from ${calls} where ${calls.deliveryId} = any (array(select id from answer where not is_recorded))
    on conflict on constraint attempt_pkey do update set ${assign(storedAttempt, {
      ...overwrite(pick(storedAttempt, "outcome", "code", "status", "durationMs", "request", "body")),
      detail: sql`concat_ws('; ', excluded.detail, ${ANSWERED_LATE}::text)`,
    })}
    where ${storedAttempt.code} = ${LEASE_EXPIRED}
  ), not_taken as (${FORGET_REQUEST}), ${afterAcceptance(sql`select id, owned, channel, provider, tenant, notification, lane as endpoint, ${answer.claimedAt} as began
    from answer where ${accepted}`)}
  update ${delivery} set ${assign(delivery, {
    ...pick(answer, "state", "reason", "attempts"),
    ...Object.fromEntries(KEPT_UNLESS_GIVEN.map((name) => [name, sql`coalesce(${answer[name]}, ${delivery[name]})`])),
    detail: sql`case when ${answer.state} = 'skipped' then ${answer.detail}
      when not ${accepted} then coalesce(${answer.detail}, ${delivery.detail}) end`,
    doubtSince: sql`case when ${answer.doubt} then coalesce(${delivery.doubtSince}, ${answer.claimedAt}) end`,
    nextAttemptAt: sql`case when ${answer.delayMs} = 0 then ${delivery.nextAttemptAt}
      else ${ahead(answer.delayMs)} end`,
    deadlineAt: EXTENDED_DEADLINE,
    fallbackAt: sql`${delivery.fallbackAt} + ${extension}`,
    lapsed: sql`${answer.lapsed} is true`,
    leaseUntil: null,
    lookupAt: null,
    changedAt: NOW,
  })}
  from answer where ${isDelivery(answer.id)} and answer.owned
  returning ${result(SETTLED)}`;

/**
 * Stores the attempts, and moves each delivery that its claim still owns. A claim whose lease lapsed still owns it until
 * a later claim, a report or an operator takes over. Ids must be distinct. Returns the deliveries that it moved.
 */
export function settleIfStillOwned(db: Queryable, settlements: readonly Settlement[]): Promise<Settled[]> {
  const made = settlements.flatMap(({ id: deliveryId, claim, claimedAt: startedAt, calls }) =>
    calls.map(({ request, ...call }) => ({
      deliveryId,
      claim,
      startedAt,
      request: request && encryptProfile(db.keys, { request }, attemptPlace(deliveryId, claim)),
      ...call,
    })),
  );
  return db.run(SETTLE_ALL, { ...given.bind(settlements), ...calls.bind(made) });
}
