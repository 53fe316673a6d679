import { randomBytes } from "node:crypto";
import { isNull, sql } from "drizzle-orm";
import { only, type Queryable } from "../connection/db.ts";
import { encryptionKey, installation } from "../schema/index.ts";
import { exists } from "../sql/expressions.ts";
import { pick, result, statement } from "../sql/statement.ts";
import { prepareToStoreSecrets } from "./needed-keys.ts";

const PLACE = ["installation", "true"];

const READ_SECRETS = statement`select ${result({
  ...pick(installation, "secret", "tokenSecret"),
  isEncrypted: exists(sql`${encryptionKey}`),
})} from ${installation}`;

/**
 * What browsers' tokens are sealed with. A token opens decrypted values, so in an encrypted database a dump must not be
 * enough to make one. It is stored under the key and not derived from it, so that tokens outlast a rotation.
 */
export async function findTokenSecret(db: Queryable): Promise<string> {
  const { secret, tokenSecret, isEncrypted } = await only(db.run(READ_SECRETS));
  if (tokenSecret) return db.keys.decrypt(tokenSecret, PLACE);
  if (!isEncrypted && !db.keys.isOn) return secret;
  const refusal = await prepareToStoreSecrets(db);
  if (refusal) throw refusal;
  const fresh = db.keys.encrypt(randomBytes(32).toString("hex"), PLACE);
  await db.update(installation).set({ tokenSecret: fresh }).where(isNull(installation.tokenSecret));
  // Another process may have been first.
  return findTokenSecret(db);
}
