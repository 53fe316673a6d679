import { eq, sql } from "drizzle-orm";
import type { PostgresJsDatabase } from "drizzle-orm/postgres-js";
import { publish } from "postrider/client";
import { payoutSent } from "./notifications.ts";
import { accounts, payouts } from "./schema.ts";

const euros = new Intl.NumberFormat("en", { style: "currency", currency: "EUR" });

/** The payout, the new balance and the email commit together, or none of them does. */
export function payOut(db: PostgresJsDatabase, payout: typeof payouts.$inferInsert): Promise<void> {
  return db.transaction(async (tx) => {
    await tx.insert(payouts).values(payout);
    const [account] = await tx
      .update(accounts)
      .set({ balanceCents: sql`${accounts.balanceCents} - ${payout.cents}` })
      .where(eq(accounts.id, payout.accountId))
      .returning();
    if (!account) throw new Error(`There is no account "${payout.accountId}".`);

    await publish(tx, payoutSent, {
      idempotencyKey: `${payout.id}:sent`,
      to: { id: account.id, email: account.email },
      payload: { payoutId: payout.id, amount: euros.format(payout.cents / 100) },
    });

    // Checked last on purpose: even after `publish`, a rollback takes the email back.
    if (account.balanceCents < 0) throw new Error("The balance is too low.");
  });
}
