import { randomBytes } from "node:crypto";
import {
  DAY,
  duration,
  listHashAliases,
  PostriderError,
  readProfile,
  recipientIdSchema,
  recipientSchema,
  recipientWith,
  redactAddresses,
  webhookSecretSchema,
} from "@postrider/core";
import * as store from "@postrider/store";
import { z } from "zod";
import { eraseRecipient } from "./erase.ts";
import { exportRecipient } from "./export.ts";
import { ITEMS_PER_CALL, operation, tenant } from "./operation.ts";

const one = z.strictObject({ tenant, id: recipientIdSchema });

export const newWebhookSecret = (): string => `whsec_${randomBytes(32).toString("base64")}`;

export const rotation = { secret: webhookSecretSchema.optional(), overlap: duration().default(DAY) };

export async function rotateSecretOf(
  tx: store.Queryable,
  { tenant, id, secret = newWebhookSecret(), overlap }: z.output<typeof one> & z.output<z.ZodObject<typeof rotation>>,
): Promise<{ secret: string; previousSecretUntil: string | null }> {
  const stored = await store.findRecipient(tx, { tenant, id }, { lock: true });
  const { webhook } = readProfile(null, stored?.profile ?? null, {}).profile;
  if (!webhook) throw new PostriderError("not_found", `The recipient "${id}" has no webhook. Store one first.`);
  // A retry of this call must not push out the secret that the receiver still uses.
  if (webhook.secret === secret) return { secret, previousSecretUntil: webhook.previous?.until ?? null };
  const until = new Date((await store.readClockAndTenants(tx, [])).now + overlap).toISOString();
  const previous = { secret: webhook.secret, until };
  await store.upsertRecipients(tx, tenant, [{ id, webhook: { ...webhook, secret, previous } }]);
  return { secret, previousSecretUntil: until };
}

export const recipients = {
  set: operation({
    name: "recipients/set",
    summary: "Stores a recipient. A field that is left out or blank is kept, and null clears one",
    method: "POST",
    audience: "application",
    audit: { action: "stored recipients" },
    input: recipientWith({ tenant }),
    async run({ db }, { tenant, ...patch }) {
      await store.upsertRecipients(db, tenant, [patch]);
      return { id: patch.id };
    },
  }),
  setMany: operation({
    name: "recipients/set-many",
    summary: "Stores many recipients at once, all or none",
    method: "POST",
    audience: "application",
    audit: { action: "stored recipients" },
    input: z.strictObject({
      tenant,
      recipients: z.array(z.unknown()).max(ITEMS_PER_CALL).pipe(z.array(recipientSchema)),
    }),
    async run({ db }, { tenant, recipients }) {
      await store.upsertRecipients(db, tenant, recipients);
      return { stored: recipients.length };
    },
  }),
  get: operation({
    name: "recipients/get",
    summary: "Shows a recipient's profile, preferences, topics and suppressions, without secrets",
    method: "GET",
    audience: "application",
    input: one,
    async run({ db }, { tenant, id }) {
      const stored = await store.findRecipient(db, { tenant, id });
      const preferences = await store.listPreferences(db, tenant, id);
      const topics = await store.listTopicsOf(db, tenant, id);
      if (!stored && topics.length === 0 && preferences.every((it) => it.isDefault)) {
        throw new PostriderError("not_found", `Nothing is stored for the recipient "${id}" in the tenant "${tenant}".`);
      }
      const { profile, problems } = readProfile(null, stored?.profile ?? null, {});
      const aliased = listHashAliases(profile).flatMap(({ former, hash }) => [former, hash]);
      const hashes = [...Object.values(stored?.hashes ?? {}).flat(), ...aliased];
      const found = await store.listSuppressions(db, { hashes }, 1000);
      const suppressions = found.items.filter((it) => (it.tenant ?? tenant) === tenant);
      const shown = { ...profile, ...redactAddresses(profile) };
      return { tenant, id, ...shown, problems: Object.values(problems), preferences, topics, suppressions };
    },
  }),
  export: exportRecipient,
  rotateWebhookSecret: operation({
    name: "recipients/rotate-webhook-secret",
    summary: "Gives an endpoint a new secret, and signs with the old one too until the overlap ends",
    method: "POST",
    audience: "application",
    audit: { action: "rotated a webhook secret" },
    input: one.extend(rotation),
    run: ({ db }, input) => db.transaction((tx) => rotateSecretOf(tx, input)),
  }),
  erase: eraseRecipient,
};
