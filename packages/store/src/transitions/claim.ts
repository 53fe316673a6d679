import { DecryptionError, type Keyring, type Suppression } from "@postrider/core";
import { eq, sql } from "drizzle-orm";
import { alias } from "drizzle-orm/pg-core";
import type { Db } from "../connection/db.ts";
import { decryptProfile, recipientPlace, sendPlace } from "../encryption/profiles.ts";
import {
  decryptContent,
  decryptStoredMessage,
  encryptedContentOf,
  type MaybeUnreadable,
} from "../encryption/values.ts";
import { addressOptOutsOf } from "../queries/audience/address-opt-outs.ts";
import { preferencesOf } from "../queries/audience/preferences.ts";
import { endpointStanding, stored } from "../queries/audience/profiles.ts";
import { IS_SANDBOXED } from "../queries/audience/tenants.ts";
import { content, contentOf } from "../queries/records/content.ts";
import { holdsOn } from "../queries/sending/holds.ts";
import { keyPauseOn, pausesOn } from "../queries/sending/pauses.ts";
import { isCancelled, onChannel } from "../queries/stopping/cancellations.ts";
import { replacedFor } from "../queries/stopping/replacements.ts";
import { templateRevisions } from "../queries/templates/templates.ts";
import { delivery, NOW, type StoredMessage, send, storedMessage, suppression, tenant } from "../schema/index.ts";
import { exists, inState, isDelivery } from "../sql/expressions.ts";
import { type FullRecord, recordset } from "../sql/recordset.ts";
import { assign, input, jsonRows, lookUp, oneRow, pick, type RowOf, result, statement } from "../sql/statement.ts";
import { ahead, epochMs } from "../sql/time.ts";
import type { Transition } from "./transition.ts";

export const CLAIM: Transition = { name: "claim", from: ["queued"], to: ["sending"] };

const given = recordset("given", pick(delivery, "id", "admission", "claimToken", "provider"));
const mine = given.as("mine");
const locked = alias(delivery, "locked");
const d = alias(delivery, "claimed");
const s = alias(send, "its_send");
const IS_ITS_MESSAGE = sql`${d.claim} > 1 and ${storedMessage.deliveryId} = ${d.id}`;
const HASHES = sql`addresses.hashes`;

/** Everything that the recheck and the message need, read in the claim's own snapshot. */
const FACTS = {
  ...pick(d, "id", "claim", "sendId", "endings", "resent", "addressMarks"),
  ...pick(s, "tenant", "idempotencyKey", "recipient", "erased", "inline"),
  /** Spent before this claim. */
  attempts: sql<number>`${d.attempts} - 1`,
  now: epochMs(d.changedAt),
  publishedAt: epochMs(s.publishedAt),
  dueAt: epochMs(s.dueAt),
  deadlineAt: epochMs(d.deadlineAt),
  doubtSince: epochMs(d.doubtSince),
  frozen: lookUp(storedMessage.frozen, IS_ITS_MESSAGE),
  repeatUntil: epochMs(lookUp(storedMessage.repeatUntil, IS_ITS_MESSAGE)),
  digest: sql<boolean>`${s.eventId} is null`,
  ...pick(content, "payload", "version", "settled"),
  encrypted: encryptedContentOf(content),
  traceparent: sql<string | null>`${content.options} ->> 'traceparent'`,
  stored: stored("profile", s),
  endpoint: endpointStanding(s),
  tenantSettings: lookUp(tenant.settings, eq(tenant.id, d.tenant)),
  cancelled: isCancelled(onChannel(s, d.channel)),
  replaced: sql<boolean>`${replacedFor(s)} is not null`,
  /** On `route: "first"`, another channel has already been accepted. */
  superseded: sql<boolean>`${d.routeRank} is not null
    and ${exists(sql`${delivery} where ${delivery.sendId} = ${d.sendId} and ${inState("accepted", "delivered")} offset 0`)}`,
  preferences: preferencesOf(s),
  addressOptOuts: addressOptOutsOf(s, d.channel, HASHES),
  sandboxed: IS_SANDBOXED,
  templateRevisions: templateRevisions(d),
  suppressions: jsonRows(
    pick(suppression, "hash", "reason", "tenant"),
    sql`${suppression} where ${suppression.hash} = any (${HASHES}) and (${suppression.tenant} = '' or ${suppression.tenant} = ${d.tenant})`,
  ),
  holds: holdsOn(d.channel, sql`array[${d.tenant}]`, HASHES),
  pauses: pausesOn(sql`array[${d.tenant}]`),
  keyPause: keyPauseOn(s, d.channel),
};

/** Its `claimToken` is random, and the same when the request is retried. */
export type ClaimRequest = FullRecord<typeof given>;
export interface Claimed extends Omit<RowOf<typeof FACTS>, "frozen" | "suppressions">, MaybeUnreadable {
  frozen: StoredMessage | null;
  suppressions: Suppression[] | null;
}

/** In place, and never throwing: the claims are committed, and each has to be settled. */
function decryptClaim(keys: Keyring, row: RowOf<typeof FACTS>): Claimed {
  const claimed = decryptContent(keys, row) as Claimed;
  claimed.inline &&= decryptProfile(keys, row.inline, sendPlace(row.sendId));
  claimed.stored &&= decryptProfile(keys, row.stored, recipientPlace(row.tenant, row.recipient));
  const frozen = row.frozen === null ? null : decryptStoredMessage(keys, row.id, row.frozen);
  if (frozen instanceof DecryptionError) claimed.unreadable ??= frozen;
  claimed.frozen = frozen instanceof DecryptionError ? null : frozen;
  return claimed;
}

const CLAIM_ALL = statement`
  with mine as materialized (
    select given.*, (${locked.state} = 'queued')::integer as fresh
    from ${given} cross join ${oneRow(delivery, locked, eq(locked.id, given.id), "for update skip locked")}
    where ${locked.admission} = ${given.admission}
      and (${locked.state} = 'queued' or (${locked.state} = 'sending' and ${locked.claimToken} = ${given.claimToken}))
  ), ${d} as (
    update ${delivery} set ${assign(delivery, {
      state: "sending",
      claim: sql`${delivery.claim} + mine.fresh`,
      attempts: sql`${delivery.attempts} + mine.fresh`,
      ...pick(mine, "claimToken", "provider"),
      lapsed: false,
      changedAt: NOW,
      leaseUntil: ahead(input("leaseMs", "float8")),
    })}
    from mine where ${isDelivery(mine.id)}
    returning ${delivery}.*
  )
  select ${result(FACTS)}
  from ${d}
  cross join ${oneRow(send, s, eq(s.id, d.sendId))}
  left join ${contentOf(s)} on true
  cross join lateral (
    select array(select jsonb_array_elements_text(coalesce(${s.inlineHashes} -> ${d.channel}, ${stored("hashes", s)} -> ${d.channel}))) as hashes
    limit 1
  ) addresses`;

/**
 * Only a delivery's current admission can claim it. Asking again with the same token returns the same claim, so a
 * lost acknowledgement strands nothing. A row that someone else has locked is left for the sweep.
 */
export async function claimIfAdmitted(db: Db, wanted: readonly ClaimRequest[], leaseMs: number): Promise<Claimed[]> {
  const rows = await db.byIndex.run(CLAIM_ALL, { ...given.bind(wanted), leaseMs });
  return rows.map((row) => decryptClaim(db.keys, row));
}
