import type { Outcome, Provider } from "@postrider/core";
import { z } from "zod";
import { jsonPost } from "./http/client.ts";
import type { Reply } from "./http/exchange.ts";
import { type RecipientUrlOptions, recipientClient, recipientUrl, recipientUrlFields } from "./http/recipient-urls.ts";
import { byStatus, failureOf, isSuccess, outcomeOf } from "./http/replies.ts";
import { identity, parseOptions } from "./options.ts";

export type SlackOptions = RecipientUrlOptions;

const schema = z.strictObject(recipientUrlFields);

/** The webhook was revoked, or its channel or workspace is gone. */
const DEAD_WEBHOOK = new Set([
  "channel_is_archived",
  "channel_not_found",
  "invalid_token",
  "no_active_hooks",
  "no_service",
  "no_service_id",
  "no_team",
  "team_disabled",
  "user_not_found",
]);

/** Posts to each recipient's incoming webhook. The text is Slack's mrkdwn. */
export function slack(options: SlackOptions = {}): Provider<"slack"> {
  const settings = parseOptions("slack", schema, options);
  const http = recipientClient(settings);
  return {
    ...identity("slack", options),
    channel: "slack",
    async send({ to, content }, { signal }): Promise<Outcome> {
      const request = jsonPost(recipientUrl(to, settings), {}, { text: content.text });
      // The path is the webhook's secret, and error pages like to quote it.
      const { pathname } = new URL(to);
      return outcomeOf(await http.request(request, signal), read, pathname.length > 1 ? [pathname] : []);
    },
    open: http.open,
    close: http.close,
  };
}

/** The whole body is Slack's code. */
function read(reply: Reply): Outcome {
  const code = reply.body.trim();
  if (isSuccess(reply) && code === "ok") return { kind: "accepted" };
  const failure = failureOf(reply, /^[a-z_]+$/.test(code) ? code : undefined);
  if (DEAD_WEBHOOK.has(code) && reply.status < 500) return { kind: "invalid_recipient", ...failure };
  return byStatus(reply, failure, "address");
}
