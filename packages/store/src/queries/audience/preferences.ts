import type { Preference, StoredChoice } from "@postrider/core";
import { type SQL, type SQLWrapper, sql } from "drizzle-orm";
import { alias } from "drizzle-orm/pg-core";
import type { Queryable } from "../../connection/db.ts";
import { NOW, preference } from "../../schema/index.ts";
import { countOf, exists, lockId, matching, orAll, probeEach } from "../../sql/expressions.ts";
import { assign, insertInto, jsonObject, jsonRows, pick, result, statement } from "../../sql/statement.ts";
import { type Marked, NEXT_CHOICE, optOutAddresses, releaseAddresses } from "./address-opt-outs.ts";

export type PreferenceKey = Pick<typeof preference.$inferSelect, "tenant" | "recipient" | "scope" | "channel">;

const choice = alias(preference, "choice");

const CHOICE = {
  ...pick(choice, "scope", "channel", "enabled", "seq"),
  isDefault: sql<boolean>`${choice.recipient} = ''`,
};

type Owner = Record<"tenant" | "recipient", string | SQLWrapper>;

/** The recipient's own, and the tenant's defaults. */
function choicesOf({ tenant, recipient }: Owner): SQL {
  const rows = probeEach(
    [[preference.recipient, orAll(recipient)]],
    (isOne) => sql`select * from ${preference} where ${preference.tenant} = ${tenant} and ${isOne}`,
  );
  return sql`(${rows}) ${choice}`;
}

export function preferencesOf(owner: Owner): SQL<Preference[] | null> {
  return jsonRows(CHOICE, choicesOf(owner));
}

/** The recipient's own alone, with the opt-ins that may have overridden them. */
export function optOutsSince(owner: Owner, since: SQL): SQL<Preference[] | null> {
  return jsonRows(
    CHOICE,
    sql`${preference} ${choice} where ${matching(choice, owner)} and ${choice.changedAt} >= ${since}`,
  );
}

export function listChoices(db: Queryable, owner: Owner): Promise<StoredChoice[]> {
  const fields = { ...CHOICE, replaced: sql<StoredChoice["replaced"]>`${choice.replaced}` };
  return db.run(statement`select ${result(fields)} from ${choicesOf(owner)} where not starts_with(${choice.scope}, ${IMPORTED})
    order by ${CHOICE.isDefault}, ${choice.scope}, ${choice.channel}`);
}

/** Starts the scope of a row that notes an imported opt-out. It covers no notification, and is no choice. */
export const IMPORTED = "imported:";

type ListedPreference = Omit<Preference, "seq"> & { override?: true };

export async function listPreferences(db: Queryable, tenant: string, recipient: string): Promise<ListedPreference[]> {
  const choices = await listChoices(db, { tenant, recipient });
  return choices.map(({ seq, replaced: _, ...it }) => (it.enabled && seq > 0 ? { ...it, override: true } : it));
}

// Each choice is one statement that writes its own row, so choices made at once need no lock. One that starts after
// another has committed gets a higher number, and those that overlap may be taken in either order.

const other = alias(preference, "other");

/** The previous release counts within a recipient, and may run beside this one. */
export function nextSeq({ tenant, recipient }: Owner): SQL {
  return sql`(select greatest(${NEXT_CHOICE}, max(${other.seq}) + 1) from ${preference} ${other}
    where ${matching(other, { tenant, recipient })})`;
}

const ON_CONFLICT = sql`on conflict on constraint preference_pkey do update set`;
const LATEST_SEQ = sql`greatest(${preference.seq}, excluded.seq)`;

export function onOptIn(override: boolean): SQL {
  // Saying yes again must not take away an earlier override, and so stop messages.
  const seq = override ? LATEST_SEQ : sql`case when ${preference.enabled} then ${preference.seq} else 0 end`;
  const set = { enabled: sql`true`, seq, replaced: sql`null`, byRecipient: sql`false`, changedAt: NOW };
  return sql`${ON_CONFLICT} ${assign(preference, set)}
    where ${override ? sql`true` : sql`${preference.enabled} or not ${preference.byRecipient}`}`;
}

/** False if the recipient's own opt-out stands in its place. */
export async function optIn(db: Queryable, key: PreferenceKey, { override = false }): Promise<boolean> {
  const row = { enabled: sql`true`, seq: override ? nextSeq(key) : sql`0`, ...key };
  const stored = await db.run(sql`${insertInto(preference, row)} ${onOptIn(override)} returning 1`);
  await releaseAddresses(db, key.tenant, [key.recipient]);
  return stored.length > 0;
}

/** Two categories have nothing in common, and nor have two notifications or two channels. */
const MAY_OVERLAP = sql`(${other.scope} = ${preference.scope} or split_part(${other.scope}, ':', 1) <> split_part(${preference.scope}, ':', 1))
  and (${other.channel} = ${preference.channel} or 'all' in (${other.channel}, ${preference.channel}))`;

/** A mail client may post one click many times, and what was on before the first must not be forgotten. */
const IS_REPEAT = sql`not ${preference.enabled} and not ${exists(sql`${preference} ${other}
  where ${matching(other, pick(preference, "tenant", "recipient"))}
    and ${other.enabled} and ${other.seq} > ${preference.seq} and ${MAY_OVERLAP}`)}`;

const onOptOut = (isRepeat: SQL): SQL =>
  sql`${ON_CONFLICT} ${assign(preference, {
    enabled: sql`false`,
    seq: sql`case when ${isRepeat} then ${preference.seq} else ${LATEST_SEQ} end`,
    replaced: sql`case when ${isRepeat} then ${preference.replaced} else ${jsonObject(pick(preference, "enabled", "seq"))}::jsonb end`,
    byRecipient: sql`excluded.by_recipient or (${preference.byRecipient} and not ${preference.enabled})`,
    changedAt: NOW,
  })}`;

export const ON_OPT_OUT = onOptOut(IS_REPEAT);

interface OptOutOptions {
  byRecipient?: boolean;
  /** This scope takes the new number even if it was already off, so that undoing the choice leaves it off. */
  renew?: string | undefined;
}

/** The scopes share one number, by which they are known to be one choice. */
export async function optOut(
  db: Queryable,
  key: Omit<PreferenceKey, "scope">,
  scopes: readonly string[],
  { byRecipient = false, renew }: OptOutOptions = {},
): Promise<void> {
  const row = {
    ...pick(key, "tenant", "recipient", "channel"),
    scope: sql`given.scope`,
    enabled: sql`false`,
    seq: nextSeq(key),
    byRecipient: sql`${byRecipient}::boolean`,
  };
  await db.run(sql`${insertInto(preference, row)} from unnest(${sql.param([...new Set(scopes)])}::text[]) given (scope) order by given.scope
    ${renew ? onOptOut(sql`${preference.scope} <> ${renew} and ${IS_REPEAT}`) : ON_OPT_OUT}`);
}

/** An opt-out by whoever reads these addresses, as through a link. It holds for the addresses too. Run it in a transaction. */
export async function unsubscribeReader(
  tx: Queryable,
  key: Omit<PreferenceKey, "scope">,
  scopes: readonly string[],
  addresses: readonly Marked[],
  { renew }: Pick<OptOutOptions, "renew"> = {},
): Promise<void> {
  await optOut(tx, key, scopes, { byRecipient: true, renew });
  await optOutAddresses(
    tx,
    scopes.map((scope) => ({ ...key, scope, addresses })),
  );
}

/** Puts back what an opt-out took the place of. It does nothing if another choice has taken that one's place since. */
export async function undoOptOutIfUnchanged(
  db: Queryable,
  owner: Record<keyof Owner, string>,
  choice: StoredChoice,
): Promise<void> {
  const key = { ...pick(owner, "tenant", "recipient"), ...pick(choice, "scope", "channel") };
  const isIt = sql`${matching(preference, key)} and not ${preference.enabled} and ${preference.seq} = ${choice.seq}`;
  if (!choice.replaced) await db.delete(preference).where(isIt);
  else
    await db
      .update(preference)
      .set({ replaced: null, changedAt: NOW, ...choice.replaced })
      .where(isIt);
  await releaseAddresses(db, owner.tenant, [owner.recipient]);
}

/** For a change that is planned from the choices that it has read. */
export async function lockChoices(tx: Queryable, { tenant, recipient }: Record<keyof Owner, string>): Promise<void> {
  await tx.run(sql`select pg_advisory_xact_lock(${lockId(JSON.stringify(["choices", tenant, recipient]))})`);
}

export async function clearPreference(db: Queryable, key: PreferenceKey): Promise<void> {
  await db.delete(preference).where(matching(preference, key));
  await releaseAddresses(db, key.tenant, [key.recipient]);
}

/** It reads the whole table, so it is for `doctor` alone. */
export function countCategoryOptOuts(db: Queryable): Promise<{ scope: string; optOuts: number }[]> {
  return db
    .select({ scope: preference.scope, optOuts: countOf() })
    .from(preference)
    .where(sql`not ${preference.enabled} and starts_with(${preference.scope}, 'category:')`)
    .groupBy(preference.scope)
    .orderBy(preference.scope);
}
