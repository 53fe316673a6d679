import { integer, pgTable, text } from "drizzle-orm/pg-core";

export const accounts = pgTable("accounts", {
  id: text("id").primaryKey(),
  email: text("email").notNull(),
  balanceCents: integer("balance_cents").notNull(),
});

export const payouts = pgTable("payouts", {
  id: text("id").primaryKey(),
  accountId: text("account_id").notNull(),
  cents: integer("cents").notNull(),
});
