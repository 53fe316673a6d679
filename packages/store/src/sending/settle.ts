import { type Channel, DAY, type DeliveryRef, type Outcome, type State, type Step } from "@postrider/core";
import { type SQL, sql } from "drizzle-orm";
import { type Db, queryByIndex } from "../db.ts";
import { ago, array, DELIVERY_REF } from "../fragments.ts";
import { recordset } from "../recordset.ts";
import type { DeviceEnding } from "./claim.ts";

export interface AttemptRecord {
  /** Which of a push's devices; 0 on other channels. */
  part: number;
  provider: string;
  outcome: Outcome["kind"];
  code?: string | undefined;
  detail?: string | undefined;
  durationMs?: number;
}

export interface Settlement extends Step {
  id: string;
  claim: number;
  detail?: string | undefined;
  providerMessageId?: string | undefined;
  provider?: string | undefined;
  locale?: string | undefined;
  templateVersion?: string | undefined;
  /** The endpoint as it is now, if that was corrected since planning. */
  target?: string | undefined;
  reached?: boolean;
  devices?: Record<string, DeviceEnding>;
  /** Quiet hours defer and never drop, so their wait does not use up the deadline. */
  extendsDeadline?: boolean;
  /** Written by the sweep on behalf of a worker that did not answer. */
  lapsed?: boolean;
  /** When the claim began, by the database's clock. Needed with `calls`. */
  claimedAt?: number;
  calls: AttemptRecord[];
}

export interface Settled {
  id: string;
  claim: number;
  was: State;
  /** The recipient opted out of something while it was being sent. */
  optOuts: { scope: string; channel: string }[] | null;
}

const settlements = recordset<Settlement>({
  id: "uuid",
  claim: "integer",
  state: "postrider.state",
  reason: "text",
  attempts: "integer",
  doubt: "boolean",
  delayMs: "span",
  detail: "text",
  providerMessageId: "text",
  provider: "text",
  locale: "text",
  templateVersion: "text",
  target: "text",
  reached: "boolean",
  devices: "jsonb",
  extendsDeadline: "boolean",
  lapsed: "boolean",
  claimedAt: "time",
});

const attempts = recordset<AttemptRecord & Pick<Settlement, "id" | "claim" | "claimedAt">>({
  id: "uuid",
  claim: "integer",
  claimedAt: "time",
  part: "smallint",
  provider: "text",
  outcome: "text",
  code: "text",
  detail: "text",
  durationMs: "integer",
});

export const LEASE_EXPIRED = "lease expired";

/**
 * Stores attempts, and moves each delivery that its claim still owns. A claim whose lease lapsed still owns it until
 * a later claim or an operator takes over, and an acceptance counts whenever it comes. Ids must be distinct.
 * Returns the deliveries that it moved.
 */
export function settleIfStillOwned(outcomes: readonly Settlement[]): SQL {
  const calls = outcomes.flatMap(({ id, claim, claimedAt, calls }) =>
    calls.map((call) => ({ id, claim, claimedAt, ...call })),
  );
  return sql`with answered as materialized (
      select o.*, held.state as was, held.state in ('accepted', 'delivered', 'bounced') as confirmed,
        held.claim = o.claim and (held.state = 'sending' or (held.lapsed and held.state in ('uncertain', 'pending', 'queued'))) as owned
      from (select * from ${settlements(outcomes)} given order by id) o
      cross join lateral (select state, claim, lapsed from postrider.delivery where id = o.id for update) held
    ), recorded as (
      insert into postrider.attempt as a (delivery_id, claim, started_at, part, provider, outcome, code, detail, duration_ms)
      select * from ${attempts(calls)} c where id = any (array(select id from answered))
      on conflict (delivery_id, claim, part) do update
      set outcome = excluded.outcome, code = excluded.code, duration_ms = excluded.duration_ms,
        detail = coalesce(excluded.detail, 'answered after its lease had expired')
      where a.code = ${LEASE_EXPIRED}
    )
    update postrider.delivery d set
      state = case when o.confirmed then d.state else o.state end,
      reason = case when d.state = 'bounced' then d.reason else o.reason end,
      detail = case when o.confirmed then d.detail when o.state = 'accepted' then null else coalesce(o.detail, d.detail) end,
      attempts = case when d.claim = o.claim then o.attempts else d.attempts end,
      doubt_since = case when o.doubt then coalesce(d.doubt_since, d.claimed_at) end,
      next_attempt_at = postrider.now() + o.delay_ms, ready = coalesce(o.delay_ms = '0', false),
      deadline_at = d.deadline_at + case when o.extends_deadline then o.delay_ms else '0' end,
      fallback_at = d.fallback_at + case when o.extends_deadline then o.delay_ms else '0' end,
      provider = coalesce(o.provider, d.provider), provider_message_id = coalesce(o.provider_message_id, d.provider_message_id),
      locale = coalesce(o.locale, d.locale), template_version = coalesce(o.template_version, d.template_version),
      target = coalesce(o.target, d.target), reached = d.reached or coalesce(o.reached, false), devices = coalesce(o.devices, d.devices),
      frozen = case when o.state <> 'accepted' then d.frozen end,
      lapsed = coalesce(o.lapsed, false), lease_until = null, lookup_at = null, changed_at = postrider.now()
    from answered o where d.id = o.id and (o.owned or o.state = 'accepted')
    returning d.id, o.claim, o.was, case when o.state = 'accepted' and exists (select from postrider.preference) then (
      select json_agg(json_build_object('scope', p.scope, 'channel', p.channel)) from postrider.preference p
      where p.tenant = d.tenant and p.recipient = (select recipient from postrider.send where id = d.send_id)
        and not p.enabled and p.changed_at >= o.claimed_at) end as opt_outs`;
}

export type DueLookup = DeliveryRef & { provider: string; claim: number; attempts: number };

/** Uncertain deliveries to ask a provider about. Each is asked less and less often, for three days. */
export function takeDueLookups(
  db: Db,
  channel: Channel,
  providers: readonly string[],
  limit: number,
): Promise<DueLookup[]> {
  return queryByIndex(
    db,
    sql`update postrider.delivery d set lookup_at = postrider.now() + greatest(interval '2 seconds', (postrider.now() - changed_at) / 2)
    from postrider.send s where s.id = d.send_id and d.id = any (array(
      select id from postrider.delivery where state = 'uncertain' and channel = ${channel} and provider = any (${array(providers, "text")})
        and coalesce(lookup_at, changed_at) <= postrider.now() and changed_at > ${ago(3 * DAY)}
      limit ${limit} for update skip locked))
    returning ${DELIVERY_REF}, d.claim, d.attempts`,
  );
}
