import { sql } from "drizzle-orm";
import { bigint, boolean, index, primaryKey, text } from "drizzle-orm/pg-core";
import { identifier, instant, jsonb, NOW, postrider } from "./columns.ts";

/** Any marker but the usual one, which is for one key of one notification and tenant. */
export const IS_UNUSUAL = sql`(idempotency_key = '' or tenant = '' or notification = '' or recipient <> '')`;

/**
 * Planning and claims both check this marker, so it stops whatever a cancel cannot reach at once. An empty column
 * matches anything. With no key, it covers only what was published by `at`.
 */
export const cancellation = postrider.table(
  "cancellation",
  {
    idempotencyKey: identifier("idempotency_key").notNull(),
    tenant: identifier("tenant").notNull(),
    notification: identifier("notification").notNull(),
    recipient: identifier("recipient").notNull().default(""),
    at: instant("at").notNull().default(NOW),
    actor: text("actor").notNull(),
    /** Set once retention has looked at one with no key: when it may look again. */
    reviewAt: instant("review_at"),
  },
  (t) => [
    primaryKey({ name: "cancellation_pkey", columns: [t.idempotencyKey, t.tenant, t.notification, t.recipient] }),
    index("cancellation_age").on(t.at),
    index("cancellation_unusual").on(t.recipient, t.tenant).where(IS_UNUSUAL),
  ],
);

/**
 * An operator's cancel of what they were shown. Unlike a `cancellation`, it covers only what was waiting at `asOf`, and
 * bars no replay. An empty tenant, notification or recipient matches anything.
 */
export const stop = postrider.table(
  "stop",
  {
    id: bigint("id", { mode: "number" }).generatedAlwaysAsIdentity().primaryKey(),
    at: instant("at").notNull().default(NOW),
    actor: text("actor").notNull(),
    tenant: identifier("tenant").notNull(),
    notification: identifier("notification").notNull(),
    recipient: identifier("recipient").notNull(),
    /** When it was counted. */
    asOf: instant("as_of").notNull(),
    /** On when an event was published. */
    since: instant("since"),
    until: instant("until"),
    /** Null for every channel. */
    channels: jsonb("channels").$type<string[]>(),
    /** Whether each key that was chosen by name is covered, by the key's hash, since a key can name a person. */
    keys: jsonb("keys").$type<Record<string, boolean>>(),
    /** Whether it covers the other keys' sends that were due at `asOf`, and those that were not. */
    due: boolean("due").notNull(),
    scheduled: boolean("scheduled").notNull(),
    /** When retention may next look at it. */
    reviewAt: instant("review_at"),
  },
  (t) => [index("stop_recipient").on(t.recipient, t.tenant), index("stop_age").on(t.at)],
);

/**
 * The last event that was published under a `replaceKey`, for one recipient or, with none, for a whole audience.
 * `postrider.publish` numbers these events, and writes this row. Planning and claims both check it.
 */
export const replacement = postrider.table(
  "replacement",
  {
    tenant: identifier("tenant").notNull(),
    recipient: identifier("recipient").notNull(),
    key: identifier("key").notNull(),
    notification: identifier("notification").notNull(),
    idempotencyKey: identifier("idempotency_key").notNull(),
    /**
     * The numbers of the first and the last in its run of events with this idempotency key. A repeat replaces nothing.
     * `since` is 0 until another key has been seen, since the run may be older than this row.
     */
    since: bigint("since", { mode: "number" }).notNull(),
    latest: bigint("latest", { mode: "number" }).notNull(),
    at: instant("at").notNull().default(NOW),
  },
  (t) => [
    primaryKey({ name: "replacement_pkey", columns: [t.tenant, t.recipient, t.key] }),
    index("replacement_age").on(t.at),
  ],
);
