import type { Heard } from "../rig/heard.ts";
import type { Rig } from "../rig/rig.ts";

/** What Postrider says of one delivery. Times are in seconds, by the database's clock. */
export interface Recorded {
  id: string;
  state: string;
  reason: string | null;
  detail: string | null;
  changedAt: number;
  calls: { at: number; outcome: string; code: string | null; detail: string | null }[];
}

/** By key, recipient and channel. An item of a digest shares the fate of the digest's own delivery. */
export async function readRecords({ sql }: Rig) {
  const rows =
    await sql`select s.idempotency_key || '/' || s.recipient || '/' || own.channel as name, d.id, d.state, d.reason,
      d.detail, date_part('epoch', d.changed_at) as "changedAt",
      (select coalesce(json_agg(json_build_object('at', date_part('epoch', started_at), 'outcome', outcome, 'code', code, 'detail', detail) order by claim), '[]')
        from postrider.attempt where delivery_id = d.id) as calls
    from postrider.delivery own join postrider.send s on s.id = own.send_id
    join postrider.delivery carrier
      on carrier.send_id = case when own.state = 'digested' then s.digest_id else own.send_id end and carrier.channel = own.channel
    join postrider.deliveries d on d.id = carrier.id
    where s.event_id is not null and s.tenant not like 'bad-%'`;
  return new Map<string, Recorded>(rows.map(({ name, ...recorded }) => [name, recorded as Recorded]));
}

export interface Case {
  policy: string;
  recorded: Recorded | undefined;
  copies: Heard[];
  /** The cancel and the opt-out that apply. `at` is null if the application died before it knew of the commit. */
  stops: { reason: string; at: number | null }[];
  sure: boolean;
  /** The right answer of its `when` is false. */
  unwanted: boolean;
  wasRefused: boolean;
  wasInFlight: boolean;
}
