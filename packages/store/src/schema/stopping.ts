import { sql } from "drizzle-orm";
import { index, primaryKey, text } from "drizzle-orm/pg-core";
import { identifier, instant, NOW, postrider } from "./columns.ts";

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
