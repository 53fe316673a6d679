import { sql } from "drizzle-orm";
import type { Queryable } from "../db.ts";
import { recordset } from "../recordset.ts";

export interface SlotRequest {
  key: string;
  intervalMs: number;
  count: number;
}

export interface Booking {
  key: string;
  granted: number;
  /** Until the first granted slot or, if none was granted, the next free one. */
  waitMs: number;
}

const requests = recordset<SlotRequest>({ key: "text", intervalMs: "float8", count: "integer" });
const NOW = sql`(date_part('epoch', postrider.now()) * 1000)`;

/** GCRA with no burst: books evenly spaced slots, as many as start within `horizonMs`. Keys must be distinct. */
export function bookSlots(db: Queryable, wanted: readonly SlotRequest[], horizonMs: number): Promise<Booking[]> {
  return db.query(sql`
    insert into postrider.rate as r (key, interval_ms, granted, next_slot)
    select key, interval_ms, fitting, ${NOW} + fitting * interval_ms
    from (select *, least(count, floor(${horizonMs}::float8 / interval_ms) + 1) as fitting from ${requests(wanted)} w) fitted order by key
    on conflict (key) do update set interval_ms = excluded.interval_ms, (granted, next_slot) = (
      select fitting, start + fitting * excluded.interval_ms
      from (select greatest(r.next_slot, ${NOW}) as start) free,
        lateral (select greatest(0, least(excluded.granted, floor((${NOW} + ${horizonMs}::float8 - start) / excluded.interval_ms) + 1)) as fitting) fit)
    returning key, granted, next_slot - granted * interval_ms - ${NOW} as wait_ms`);
}
