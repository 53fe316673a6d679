import type { PgColumn } from "drizzle-orm/pg-core";
import { installation, tenantProvider } from "../schema/index.ts";

/** A text column that holds what `keys.encrypt(value, [table's name, ...key's values])` gave, or null. */
export interface EncryptedColumn {
  column: PgColumn;
  /** The table's primary key. */
  key: PgColumn[];
}

/** `postrider encrypt` moves each of these to the newest key. */
export const ENCRYPTED_COLUMNS: EncryptedColumn[] = [
  { column: tenantProvider.options, key: [tenantProvider.channel, tenantProvider.tenant] },
  { column: installation.tokenSecret, key: [installation.singleton] },
];
