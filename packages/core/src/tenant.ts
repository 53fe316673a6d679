import { z } from "zod";
import { rateLimitSchema } from "./duration.ts";
import { dataSchema } from "./json.ts";
import { LIMITS } from "./limits.ts";
import { localeSchema } from "./locale.ts";
import { quietHoursSchema, timeZoneSchema } from "./quiet-hours.ts";
import { CHANNELS } from "./states.ts";
import { boundedText } from "./text.ts";

export const tenantIdSchema = boundedText(LIMITS.tenantLength);

/** `shop@example.com` or `Shop <shop@example.com>`. */
export const senderSchema = boundedText(320).regex(
  /^(?:[^\p{Cc}<>]*<[^\s<>@]+@[^\s<>@]+>|[^\s<>@,]+@[^\s<>@,]+)$/u,
  'must be an address such as "shop@example.com" or "Shop <shop@example.com>"',
);

export const tenantSettingsSchema = z.strictObject({
  /** Templates see these as `tenant.NAME`. */
  data: dataSchema.optional(),
  locale: localeSchema.optional(),
  timeZone: timeZoneSchema.optional(),
  quietHours: quietHoursSchema.optional(),
  from: senderSchema.optional(),
  replyTo: senderSchema.optional(),
  /** In place of each channel's `tenantRateLimit`. Stored as parsed, with `per` in milliseconds. */
  rateLimits: z.partialRecord(z.enum(CHANNELS), rateLimitSchema).optional(),
});

export type TenantSettings = z.output<typeof tenantSettingsSchema>;
