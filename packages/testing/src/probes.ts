import type { Envelope, Settings } from "@postrider/core";
import { DELIVERY_VIEW, type DeliveryView, type EmbeddedDb, jsonb, queryOne, WITH_SEND } from "@postrider/store";
import { sql } from "drizzle-orm";

/** Stops the database's clock, which every due time, window and lease reads, and records what is published. */
export async function instrument({ pglite }: EmbeddedDb): Promise<void> {
  await pglite.exec(`
    create or replace function postrider.now() returns timestamptz language sql stable as
      $$ select current_setting('postrider.now')::timestamptz $$;
    create table postrider.published (seq serial, envelope jsonb);
    create function postrider.note_published() returns trigger language plpgsql as
      $$ begin insert into postrider.published (envelope) values (new.envelope); return null; end $$;
    create trigger note_published after insert on postrider.outbox for each row execute function postrider.note_published();`);
}

export async function setClock(db: EmbeddedDb, at: number): Promise<void> {
  await db.query(sql`select set_config('postrider.now', ${new Date(at).toISOString()}, false)`);
}

export async function listPublished(db: EmbeddedDb, skip: number): Promise<Envelope[]> {
  const rows = await db.query<{ envelope: Envelope }>(
    sql`select envelope from postrider.published order by seq offset ${skip}`,
  );
  return rows.map((row) => row.envelope);
}

/** Events that are still in the outbox. */
export async function listWaitingEvents(db: EmbeddedDb): Promise<Envelope[]> {
  const rows = await db.query<{ envelope: Envelope }>(sql`select envelope from postrider.outbox order by seq`);
  return rows.map((row) => row.envelope);
}

export function listDeliveries(db: EmbeddedDb): Promise<DeliveryView[]> {
  return db.query(sql`select ${DELIVERY_VIEW} from postrider.delivery d ${WITH_SEND} order by d.id`);
}

/** The cheap half of `Activity.busy`. Polling takes the one connection from the work that it is waiting for. */
export async function isSending(db: EmbeddedDb): Promise<boolean> {
  return (
    (await db.query(sql`select 1 from postrider.delivery where state in ('queued', 'sending') limit 1`)).length > 0
  );
}

export interface Activity {
  /** Something is being planned, woken or sent. */
  busy: boolean;
  /** Something is due. Only the feeder knows whether a pause, a gate or a rate limit holds it. */
  ready: boolean;
  /** Rises whenever the feeder lets something go. */
  admissions: number;
  /** A sweep or retention has something to do. */
  chores: boolean;
  /** When the next thing falls due. */
  nextAt: number | null;
}

export function readActivity(db: EmbeddedDb, { notifications, deployGrace }: Settings): Promise<Activity> {
  const versions = jsonb(Object.fromEntries([...notifications].map(([id, { version }]) => [id, version])));
  const graceEnds = sql`published_at + ${deployGrace}::float8 * interval '1 millisecond'`;
  return queryOne(
    db,
    sql`select
      exists (select from postrider.outbox where version <= (${versions} ->> notification)::integer or ${graceEnds} < postrider.now())
      or exists (select from postrider.delivery where state in ('queued', 'sending')
        or (state = 'pending' and not ready and next_attempt_at <= postrider.now()
          and not (reason is not distinct from 'collecting' and exists (select from postrider.outbox)))) as busy,
      exists (select from postrider.delivery where state = 'pending' and ready) as ready,
      (select coalesce(sum(admission), 0)::integer from postrider.delivery) as admissions,
      exists (select from postrider.delivery where (state = 'pending' and deadline_at <= postrider.now())
        or (state not in ('accepted', 'delivered') and fallback_at is not null
          and (state in ('dead', 'bounced', 'skipped') or fallback_at <= postrider.now())))
      or exists (select from postrider.send where review_at <= postrider.now()) as chores,
      (select ceil(extract(epoch from min(at)) * 1000)::float8 from (
        select unnest(array[next_attempt_at, deadline_at]) as at from postrider.delivery where state = 'pending'
        union all select fallback_at from postrider.delivery where state not in ('accepted', 'delivered') and isfinite(fallback_at)
        union all select ${graceEnds} + interval '1 millisecond' from postrider.outbox
        union all select to_timestamp(next_slot / 1000) from postrider.rate
        union all select closed_until from postrider.gate) times where at > postrider.now()) as next_at`,
  );
}
