import type {
  Channel,
  Gate,
  Message,
  Pause,
  Preference,
  RawProfile,
  Reason,
  Suppression,
  TenantSettings,
} from "@postrider/core";
import { sql } from "drizzle-orm";
import { type Db, type Queryable, queryByIndex } from "../db.ts";
import { ahead, array, epochMs, WITH_SEND } from "../fragments.ts";
import { isCancelled, preferencesOf } from "../planning/facts.ts";
import { recordset } from "../recordset.ts";
import { GATE_JSON, PAUSES_JSON } from "./gates.ts";

export interface ClaimRequest {
  id: string;
  admission: number;
  /** Random, and the same when this request is retried. */
  token: number;
  provider: string;
}

export interface Frozen {
  provider: string;
  /** When its idempotency key was first used. */
  at: number;
  message: Message;
}

export type DeviceEnding = "accepted" | "invalid_recipient" | "rejected" | "unknown";

/** A claimed delivery, with everything that its recheck and its message need, read in the claim's own snapshot. */
export interface Claimed {
  id: string;
  claim: number;
  sendId: string;
  idempotencyKey: string;
  recipient: string;
  now: number;
  publishedAt: number;
  deadlineAt: number;
  doubtSince: number | null;
  /** Spent before this claim. */
  attempts: number;
  reached: boolean;
  frozen: Frozen | null;
  devices: Record<string, DeviceEnding> | null;
  digest: boolean;
  erased: boolean;
  payload: unknown;
  version: number | null;
  traceparent: string | null;
  inline: RawProfile | null;
  stored: RawProfile | null;
  tenantSettings: TenantSettings | null;
  cancelled: boolean;
  /** On `route: "first"`, another channel has already been accepted. */
  superseded: boolean;
  preferences: Preference[] | null;
  suppressions: Suppression[] | null;
  gates: Gate[] | null;
  pauses: Pause[] | null;
}

// In these statements `offset 0` keeps the test of state out of the lookup by id. Inside it, Postgres may choose the
// index of everything in flight, and read all of that for each row.

const requests = recordset<ClaimRequest>({ id: "uuid", admission: "integer", token: "integer", provider: "text" });

/**
 * Only a delivery's current admission can claim it. Asking again with the same token returns the same claim, so a
 * lost acknowledgement strands nothing. A row that someone else has locked is left for the sweep.
 */
export function claimIfAdmitted(
  db: Db,
  channel: Channel,
  providers: readonly string[],
  wanted: readonly ClaimRequest[],
  leaseMs: number,
): Promise<Claimed[]> {
  const scoped = providers.map((name) => `/${channel}/${name}`);
  return queryByIndex(
    db,
    sql`with mine as materialized (
      select w.*, (held.state = 'queued')::integer as fresh from ${requests(wanted)} w cross join lateral (
        select state, admission, claim_token from postrider.delivery where id = w.id offset 0 for update skip locked) held
      where held.admission = w.admission and (held.state = 'queued' or (held.state = 'sending' and held.claim_token = w.token))
    ), claimed as (
      update postrider.delivery d set state = 'sending', claim = d.claim + m.fresh, attempts = d.attempts + m.fresh,
        claim_token = m.token, provider = m.provider, lapsed = false, next_attempt_at = null,
        claimed_at = postrider.now(), changed_at = postrider.now(), lease_until = ${ahead(leaseMs)}
      from mine m where d.id = m.id
      returning d.id, d.claim, d.send_id, d.attempts, d.reached, d.frozen, d.devices, d.claimed_at, d.deadline_at, d.doubt_since,
        d.tenant, d.channel, d.route_rank
    )
    select d.id, d.claim, d.send_id, s.idempotency_key, s.recipient, d.attempts - 1 as attempts, d.reached, d.frozen, d.devices,
      ${epochMs("d.claimed_at")} as now, ${epochMs("s.published_at")} as published_at,
      ${epochMs("d.deadline_at")} as deadline_at, ${epochMs("d.doubt_since")} as doubt_since,
      s.event_id is null as digest, s.erased, e.payload, e.version, e.options ->> 'traceparent' as traceparent,
      s.inline, r.profile as stored, (select settings from postrider.tenant where id = d.tenant) as tenant_settings,
      ${isCancelled("s")} as cancelled, ${preferencesOf("s.tenant", "s.recipient")} as preferences, ${PAUSES_JSON} as pauses,
      d.route_rank is not null and (select count(*) > 0 from postrider.delivery
        where send_id = d.send_id and state in ('accepted', 'delivered')) as superseded,
      (select json_agg(json_build_object('hash', hash, 'reason', reason)) from postrider.suppression
        where hash = any (address.hashes) and (tenant = '' or tenant = d.tenant)) as suppressions,
      (select json_agg(${GATE_JSON}) from postrider.gate g where exists (select from postrider.gate) and key = any (array(
        select 'address/' || hash from unnest(address.hashes) hash union all
        select unnest(array['account' || name, 'sender' || name || '/' || d.tenant]) from unnest(${array(scoped, "text")}) name))) as gates
    from claimed d ${WITH_SEND}
    left join lateral (select * from postrider.event where id = s.event_id offset 0) e on true
    left join lateral (select * from postrider.recipient where tenant = s.tenant and id = s.recipient offset 0) r on true
    cross join lateral (select array(select jsonb_array_elements_text(coalesce(s.inline_hashes -> d.channel, r.hashes -> d.channel))) as hashes offset 0) address`,
  );
}

export interface HandBack {
  id: string;
  admission: number;
  reason: Reason | null;
  /** With none, it keeps its place in line. */
  delayMs: number;
}

const handBacks = recordset<HandBack>({ id: "uuid", admission: "integer", reason: "text", delayMs: "span" });

export async function handBackIfStillQueued(db: Db, returned: readonly HandBack[]): Promise<void> {
  await queryByIndex(
    db,
    sql`with mine as materialized (
      select h.* from ${handBacks(returned)} h cross join lateral (
        select state, admission from postrider.delivery where id = h.id offset 0 for update skip locked) held
      where held.state = 'queued' and held.admission = h.admission
    )
    update postrider.delivery d set state = 'pending', reason = m.reason, ready = m.delay_ms = '0', changed_at = postrider.now(),
      next_attempt_at = case when m.delay_ms = '0' then d.next_attempt_at else postrider.now() + m.delay_ms end
    from mine m where d.id = m.id`,
  );
}

export interface Freezing {
  id: string;
  claim: number;
  /** A `Frozen` as JSON text, which keeps the order of its fields. */
  json: string;
}

const freezings = recordset<Freezing>({ id: "uuid", claim: "integer", json: "text" });

/** Returns the ids it stored. A missing id has lost its claim, and must not be sent. */
export function freezeIfStillSending(db: Db, messages: readonly Freezing[]): Promise<{ id: string }[]> {
  return queryByIndex(
    db,
    sql`with mine as materialized (
      select f.* from (select * from ${freezings(messages)} given order by id) f cross join lateral (
        select state, claim from postrider.delivery where id = f.id offset 0 for update) held
      where held.state = 'sending' and held.claim = f.claim
    ) update postrider.delivery d set frozen = m.json::json from mine m where d.id = m.id returning d.id`,
  );
}

export interface DigestItem {
  payload: unknown;
  version: number | null;
}

export function listDigestItems(db: Queryable, digestId: string, channel: Channel): Promise<DigestItem[]> {
  return db.query(sql`
    select e.payload, e.version from postrider.delivery d ${WITH_SEND} join postrider.event e on e.id = s.event_id
    where d.digest_id = ${digestId} and d.channel = ${channel} and d.reason = 'digested' and not ${isCancelled("s")}
    order by s.due_at, s.id`);
}
