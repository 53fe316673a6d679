import {
  addressHash,
  type Channel,
  displayAddress,
  fingerprint,
  keys,
  type SendRef,
  type SuppressionReason,
} from "@postrider/core";
import { type SQL, sql } from "drizzle-orm";
import type { Queryable } from "../db.ts";
import { all, array, is, iso } from "../fragments.ts";

export interface NewSuppression {
  channel: Channel;
  address: string;
  reason: SuppressionReason;
  /** Whose address it was, if that is known. */
  owner: Owner | undefined;
}

type Owner = Pick<SendRef, "tenant" | "recipient">;

/** Lets erasure find an address that its owner has since replaced. */
export function ownerHash({ tenant, recipient }: Owner): string {
  return fingerprint(`${tenant}\0${recipient}`);
}

/** Says whether the address was not suppressed before. */
export async function suppress(db: Queryable, { channel, address, reason, owner }: NewSuppression): Promise<boolean> {
  // A complaint stops only that tenant's mail. The rest are facts about the address, and replace a complaint.
  const tenant = (reason === "complaint" && owner?.tenant) || "";
  const added = await db.query(sql`
    insert into postrider.suppression as s (hash, tenant, channel, reason, address, owner)
    values (${addressHash(channel, address)}, ${tenant}, ${channel}, ${reason}, ${displayAddress(channel, address)}, ${owner ? ownerHash(owner) : null})
    on conflict (hash, tenant) do update set reason = excluded.reason, at = excluded.at
    where s.reason = 'complaint' and excluded.reason <> 'complaint' returning 1`);
  return added.length > 0;
}

export interface SuppressionView {
  hash: string;
  /** Null when it holds in every tenant. */
  tenant: string | null;
  channel: Channel;
  reason: SuppressionReason;
  address: string | null;
  at: string;
}

export interface SuppressionSearch {
  hashes?: readonly string[] | undefined;
  channel?: string | undefined;
  tenant?: string | undefined;
  reason?: string | undefined;
}

const VIEW = sql`hash, nullif(tenant, '') as tenant, channel, reason, address, ${iso("at")} as at`;

function matches({ hashes, channel, tenant, reason }: SuppressionSearch): SQL {
  return all(
    hashes && sql`hash = any (${array(hashes, "text")})`,
    is("channel", channel),
    is("s.tenant", tenant),
    is("reason", reason),
  );
}

/** `after` is the hash and then the tenant of the last of a page. */
export function listSuppressions(
  db: Queryable,
  search: SuppressionSearch,
  limit: number,
  after = "",
): Promise<SuppressionView[]> {
  return db.query(sql`select ${VIEW} from postrider.suppression s
    where ${matches(search)} and (hash, s.tenant) > (${after.slice(0, 32)}, ${after.slice(32)}) order by hash, s.tenant limit ${limit}`);
}

/** An endpoint's circuit goes too, or its days of failure would disable it again at the next one. */
export function liftSuppressions(
  db: Queryable,
  search: SuppressionSearch & { hashes: readonly string[] },
): Promise<SuppressionView[]> {
  return db.query(sql`
    with opened as (delete from postrider.gate where key = any (${array(search.hashes.map(keys.address), "text")}) and kind = 'circuit_open')
    delete from postrider.suppression s where ${matches(search)} returning ${VIEW}`);
}
