import { addressHash, type Channel, displayAddress, type SuppressionReason } from "@postrider/core";
import { sql } from "drizzle-orm";
import type { Queryable } from "./db.ts";

export interface NewSuppression {
  channel: Channel;
  address: string;
  reason: SuppressionReason;
  /** For a complaint, which stops only this tenant's mail. */
  tenant?: string | undefined;
  /** False when the address's owner may have been erased, so that only its hash is kept. */
  readable?: boolean;
}

/** Says whether the address was not suppressed before. */
export async function suppress(
  db: Queryable,
  { channel, address, reason, tenant = "", readable = true }: NewSuppression,
): Promise<boolean> {
  const added = await db.query(sql`
    insert into postrider.suppression (hash, tenant, channel, reason, address)
    values (${addressHash(channel, address)}, ${tenant}, ${channel}, ${reason}, ${readable ? displayAddress(channel, address) : null})
    on conflict do nothing returning 1`);
  return added.length > 0;
}
