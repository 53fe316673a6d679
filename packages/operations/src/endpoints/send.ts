import {
  invalidInput,
  LIMITS,
  matchesPattern,
  nameSchema,
  newTestMessage,
  PostriderError,
  REASONS,
  shown,
} from "@postrider/core";
import * as store from "@postrider/store";
import { z } from "zod";
import { auditChange } from "../auditing.ts";
import { type Context, deliveryId, flag, inSteps, operation, tenant, time } from "../operation.ts";
import { sampleOfSchema } from "../sample.ts";
import { changing, oneEndpoint, refuseDisabled, requireEndpoint } from "./endpoint.ts";

export interface EventType {
  name: string;
  label: string;
  /** From the payload schema's own `describe`. */
  description: string | null;
  /** The JSON Schema of a message's `data`. */
  schema: Record<string, unknown>;
  example: unknown;
}

async function listEventTypes({ db, settings }: Context): Promise<EventType[]> {
  const outline = await store.findOutline(db, settings);
  if (!outline)
    throw new PostriderError("not_ready", "The event types are not known until a planner has run.", {
      fix: "Start the fleet, or give createClient the config.",
    });
  return outline.webhooks.eventTypes.map(({ name, label, schema: text }) => {
    const schema = JSON.parse(text);
    return { name, label, description: schema.description ?? null, schema, example: sampleOfSchema(text) };
  });
}

async function beginResending({ db, actor }: Context, endpoint: store.EndpointKey): Promise<store.Resending> {
  // Rounded up, since the database's clock has microseconds.
  const asOf = new Date(Math.ceil((await store.readClockAndTenants(db, [])).now)).toISOString();
  return { endpoint, asOf, actor };
}

const RECOVERY_BATCH = 500;

export const sending = {
  eventTypes: operation({
    name: "endpoints/event-types",
    summary: "Lists the notifications that an endpoint can receive, each with its JSON Schema and an example",
    method: "GET",
    audience: "application",
    input: z.strictObject({ tenant: tenant.unwrap().optional() }),
    run: async (context) => ({ items: await listEventTypes(context) }),
  }),
  test: operation({
    name: "endpoints/test",
    summary: "Sends an example event, marked as a test, to one endpoint",
    method: "POST",
    audience: "application",
    audit: { action: "sent a test event", subject: "endpoint" },
    input: oneEndpoint.extend({ notification: nameSchema.optional() }),
    async run(context, { notification, ...key }) {
      await requireEndpoint(context.db, key);
      const types = await listEventTypes(context);
      return changing(context, key, async (tx, endpoint) => {
        refuseDisabled(endpoint);
        const type = notification
          ? types.find(({ name }) => name === notification)
          : (types.find(({ name }) => endpoint.events.some((it) => matchesPattern(it, name))) ?? types[0]);
        if (!type) {
          const names = types.slice(0, 20).map(({ name }) => name);
          throw invalidInput(
            `notification: must be one with a webhook channel (${names.join(", ") || "there is none"})`,
          );
        }
        if ((await store.countTestEvent(tx, key.tenant)) > LIMITS.testEventsPerMinute) {
          const problem = `A tenant can send ${LIMITS.testEventsPerMinute} test events a minute.`;
          throw new PostriderError("rate_limited", problem, { fix: "Try again in a minute." });
        }
        const { messageId, idempotencyKey } = newTestMessage();
        await store.appendTestEvent(tx, key, messageId, {
          notification: type.name,
          idempotencyKey,
          payload: type.example,
        });
        await store.probeEndpointNow(tx, key);
        return { messageId };
      });
    },
  }),
  resend: operation({
    name: "endpoints/resend",
    summary: "Sends one message again under the same webhook-id, even if it was accepted",
    method: "POST",
    audience: "application",
    audit: { action: "resent an endpoint's message", subject: "endpoint" },
    input: oneEndpoint.extend({ messageId: deliveryId }),
    async run(context, { messageId, ...key }) {
      const request = await beginResending(context, key);
      return changing(context, key, async (tx, endpoint) => {
        refuseDisabled(endpoint);
        const resent = await store.repeatIfAtRest(tx, request, messageId);
        const [message] = (await store.listEndpointMessages(tx, key, { messageId }, 1)).rows;
        if (!message) throw new PostriderError("not_found", `The endpoint "${key.id}" has no message ${messageId}.`);
        const { state, reason } = shown(message);
        if (message.erased) throw invalidInput("This message's content has been erased, so it cannot be sent again.");
        if (!resent && reason && (state === "skipped" || reason === "cancelled")) {
          const problem = `This message was not meant to go (${REASONS[reason]}), so it cannot be sent again.`;
          throw new PostriderError("invalid_input", problem, { reason: "message_withheld" });
        }
        await store.probeEndpointNow(tx, key);
        // `resent` is false if it was already on its way, or a cancel has covered it since.
        return { messageId, resent };
      });
    },
  }),
  recover: operation({
    name: "endpoints/recover",
    summary: "Sends again, once each, what failed or was skipped while the endpoint was disabled, since a time",
    method: "POST",
    audience: "application",
    audit: "by_itself",
    input: oneEndpoint.extend({ since: time, dryRun: flag }),
    async run(context, { since, dryRun, ...key }) {
      const db = store.indexed(context.db);
      const request = await beginResending(context, key);
      const endpoint = await requireEndpoint(db, key);
      if (!dryRun) refuseDisabled(endpoint);
      const total = { count: 0, erased: 0 };
      async function recover(tx: store.Queryable, kept: store.Resendable[]): Promise<number> {
        const count = await store.recoverIfStillMissed(tx, request, kept);
        if (count === 0 || total.count > 0) return count;
        await auditChange(context, tx, { action: "recovered an endpoint's messages", subject: "endpoint" }, key);
        await store.probeEndpointNow(tx, key);
        return count;
      }
      for (const stage of store.MISSED_STAGES)
        await inSteps<string>(context, "", async (after) => {
          const { missed, next } = await store.listMissed(db, request, { since, stage, after, limit: RECOVERY_BATCH });
          const kept = missed.filter(({ erased }) => !erased);
          total.erased += missed.length - kept.length;
          total.count += dryRun || kept.length === 0 ? kept.length : await db.transaction((tx) => recover(tx, kept));
          return next;
        });
      return total;
    },
  }),
};
