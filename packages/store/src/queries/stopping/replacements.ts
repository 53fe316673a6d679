import { DAY, type Plan } from "@postrider/core";
import { and, type SQL, type SQLWrapper, sql } from "drizzle-orm";
import { alias } from "drizzle-orm/pg-core";
import type { Queryable } from "../../connection/db.ts";
import { NOW, replacement, scheduledEvent, send } from "../../schema/index.ts";
import { exists, matching, orAll, probeEach } from "../../sql/expressions.ts";
import { type FullRecord, recordset } from "../../sql/recordset.ts";
import { assign, pick, result, statement } from "../../sql/statement.ts";
import { ago } from "../../sql/time.ts";

type Replaceable = Record<
  "tenant" | "recipient" | "notification" | "idempotencyKey" | "replaceKey" | "replaceSeq",
  SQLWrapper
>;

const isReplacedByMarker = (row: Replaceable): SQL => sql`${replacement.latest} > ${row.replaceSeq}
      and (${replacement.since} > ${row.replaceSeq}
        or (${replacement.notification}, ${replacement.idempotencyKey}) <> (${row.notification}, ${row.idempotencyKey}))`;

/** Null unless a later event has replaced it. It is empty if that was for everyone, and otherwise its recipient. */
export function replacedFor(row: Replaceable): SQL<string | null> {
  const underItsKey = matching(replacement, { tenant: row.tenant, key: row.replaceKey });
  const markers = probeEach(
    [[replacement.recipient, orAll(row.recipient)]],
    (isOne) =>
      sql`select ${replacement.recipient} from ${replacement} where ${and(underItsKey, isOne, isReplacedByMarker(row))}`,
  );
  return sql`(case when ${row.replaceKey} is not null then (${markers} order by 1 limit 1) end)`;
}

const replacing = recordset("replacing", pick(send, "tenant", "recipient", "replaceKey", "replaceSeq"));

/** An event's key and number, for one of its recipients or, with none, for its whole audience. */
export type Replacing = FullRecord<typeof replacing>;

const found = alias(send, "found");
const UNDER_ITS_KEY = sql`${send} where ${matching(send, pick(replacing, "tenant", "replaceKey"))}`;

// Of a whole audience, the rest are stopped when their time comes.
const LIST_REPLACED = statement`select ${result(pick(found, "id"))} from ${replacing} cross join lateral (
    select * from ${UNDER_ITS_KEY} and ${send.recipient} = ${replacing.recipient}
    union all (select * from ${UNDER_ITS_KEY} and ${replacing.recipient} = '' limit 1000)) ${found}
  where ${replacedFor(found)} is not null`;

export async function listReplacedSends(tx: Queryable, events: readonly Replacing[]): Promise<string[]> {
  return (await tx.run(LIST_REPLACED, replacing.bind(events))).map(({ id }) => id);
}

const scheduledUnder = (tenant: SQLWrapper, key: SQLWrapper): SQL =>
  sql`${scheduledEvent} where (${scheduledEvent.envelope} ->> 'replaceKey') collate "C" = ${key} and ${scheduledEvent.tenant} = ${tenant}`;

// The time is a test and not a condition, so that Postgres keeps to the index of keys.
const BRING_FORWARD = sql`update ${scheduledEvent} set ${assign(scheduledEvent, { dueAt: NOW })}
  where ${scheduledEvent.id} = any (array(select found.id from ${replacing} cross join lateral (
    select ${scheduledEvent.id} from ${scheduledUnder(replacing.tenant, replacing.replaceKey)}
      and (${scheduledEvent.dueAt} > ${NOW}) is true
      and (${scheduledEvent.envelope} -> 'replaceSeq')::bigint < ${replacing.replaceSeq} for update skip locked) found))`;

/** Has a planner look now at the topics' events that these may have replaced, so that it is on record before their time. */
export async function bringReplacedForward(tx: Queryable, events: readonly Replacing[]): Promise<void> {
  if (events.length > 0) await tx.run(BRING_FORWARD, replacing.bind(events));
}

const repeats = recordset("repeats", pick(send, "id", "replaceKey", "replaceSeq"));

/**
 * A send whose key is published again stands for that later event too. Otherwise one that was in a call while it was
 * replaced, and was then asked for again, would be stopped at its retry.
 */
export async function renewRepeated(tx: Queryable, { verdicts }: Plan): Promise<void> {
  const renewed = verdicts.flatMap(({ decision, sendId: id, candidate: { event, cancelled } }) =>
    decision.kind === "repeat" && event.replaceKey && !cancelled
      ? { id, ...pick(event, "replaceKey", "replaceSeq") }
      : [],
  );
  if (renewed.length === 0) return;
  await tx.run(
    sql`update ${send} set ${assign(send, pick(repeats, "replaceKey", "replaceSeq"))} from ${repeats}
      where ${send.id} = any (array[${repeats.id}]) and coalesce(${send.replaceSeq}, 0) < ${repeats.replaceSeq}`,
    repeats.bind(renewed),
  );
}

const hasEarlierSend = (recipient?: SQLWrapper): SQL =>
  exists(sql`${send} where ${matching(send, { tenant: replacement.tenant, replaceKey: replacement.key, recipient })}
    and ${isReplacedByMarker(send)} offset 0`);

/** Nothing that it replaced is left. A schedule also reads it, to tell who has had an occurrence that is still under way. */
export const REPLACEMENT_IS_SPENT = sql`${replacement.at} < ${ago(2 * DAY)}
  and not case when ${replacement.recipient} = '' then ${hasEarlierSend()} else ${hasEarlierSend(replacement.recipient)} end
  and not ${exists(sql`${scheduledUnder(replacement.tenant, replacement.key)} offset 0`)}`;
