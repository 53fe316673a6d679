import { drizzle } from "drizzle-orm/postgres-js";
import postgres from "postgres";
import { payOut } from "./pay-out.ts";
import { accounts } from "./schema.ts";

const [id, cents] = process.argv.slice(2);
const url = process.env.DATABASE_URL;
if (!url || !id || !/^[1-9]\d{0,8}$/.test(cents ?? "")) {
  console.error("Set DATABASE_URL, and give a payout's id and its amount in cents, such as: payout-1 2500");
  process.exit(1);
}

const client = postgres(url, { onnotice: () => {} });
await client`create table if not exists accounts (id text primary key, email text not null, balance_cents integer not null)`;
await client`create table if not exists payouts (id text primary key, account_id text not null, cents integer not null)`;
const db = drizzle(client);
await db.insert(accounts).values({ id: "ana", email: "ana@example.com", balanceCents: 10_000 }).onConflictDoNothing();

try {
  await payOut(db, { id, accountId: "ana", cents: Number(cents) });
  console.log(`Committed ${id}.`);
} catch (error) {
  console.error(
    `Rolled back ${id}: ${((error as Error).cause as Error | undefined)?.message ?? (error as Error).message}`,
  );
  process.exitCode = 1;
}
await client.end();
