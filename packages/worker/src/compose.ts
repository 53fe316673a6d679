import {
  type Addresses,
  type Attachment,
  type Channel,
  type Contents,
  type EmailContent,
  end,
  type KnownNotification,
  LIMITS,
  messageOf,
  type Outcome,
  type Profile,
  type RenderInput,
  readPayload,
  renderContent,
  templateVariables,
  unsubscribeScope,
  unsubscribeUrl,
  type Variant,
  wait,
} from "@postrider/core";
import type { Runtime } from "@postrider/runtime";
import { type Claimed, listDigestItems } from "@postrider/store";
import { AWAIT_DEPLOY_MS, historyOf, type Result } from "./recheck.ts";
import { persist } from "./shared-commit.ts";

export interface Draft {
  definition: KnownNotification;
  channel: Channel;
  tenant: string;
  claimed: Claimed;
  profile: Profile;
  variant: Variant;
}

/** The content, or how the delivery ends without a call, or a failure that is worth another try. */
export type Composed = { content: Contents[Channel] } | { result: Result } | { outcome: Outcome };

export function addressOf(channel: Exclude<Channel, "push">, { profile, claimed }: Draft): Addresses[Channel] {
  if (channel === "inbox") return claimed.recipient;
  if (channel !== "webhook") return profile[channel === "sms" ? "phone" : channel] ?? "";
  const { url = "", secret = "", previous } = profile.webhook ?? {};
  return { url, secrets: previous && Date.parse(previous.until) > claimed.now ? [secret, previous.secret] : [secret] };
}

function encode(attachments: readonly Attachment[]): EmailContent["attachments"] {
  const bytes = attachments.reduce((total, { content }) => total + Buffer.byteLength(content), 0);
  if (bytes > LIMITS.attachmentBytes)
    throw new Error(`attachments: ${bytes} bytes is over the limit of ${LIMITS.attachmentBytes}; send a link`);
  return attachments.map(({ filename, content, contentType }) => ({
    filename,
    base64: Buffer.from(content).toString("base64"),
    contentType,
  }));
}

function renderInput({ settings, installation }: Runtime, draft: Draft, payloads: unknown[]): RenderInput {
  const { definition, tenant, claimed, profile } = draft;
  const { recipient, digest, publishedAt } = claimed;
  const scope = unsubscribeScope(definition);
  const offered = !definition.required && draft.channel !== "webhook" ? settings.publicUrl : undefined;
  return {
    definition,
    payloads,
    digest,
    recipient,
    profile,
    tenant,
    tenantSettings: claimed.tenantSettings ?? {},
    publishedAt,
    unsubscribeUrl: offered && unsubscribeUrl(offered, installation.secret, { tenant, recipient, scope }),
  };
}

export async function compose(runtime: Runtime, draft: Draft): Promise<Composed> {
  const { definition, channel, claimed } = draft;
  const history = historyOf(claimed);
  const failed = (detail: string): Composed => ({ result: { ...end(history, "dead", "render_failed"), detail } });
  if (claimed.erased) return failed("retention has erased its content; publish the event again");
  const items = claimed.digest
    ? await persist(runtime.log, () => listDigestItems(runtime.db, claimed.sendId, channel))
    : [claimed];
  if (items.length === 0)
    return { result: { ...end(history, "skipped", "cancelled"), detail: "every item was cancelled" } };

  const payloads: unknown[] = [];
  for (const { payload, version } of items) {
    if ((version ?? 0) > definition.version) return { result: wait(history, "awaiting_deploy", AWAIT_DEPLOY_MS) };
    const read = readPayload(definition, payload, version);
    if (!read.ok) return failed(`${read.problem}; if the schema changed, raise its version and add upgrade`);
    payloads.push(read.value);
  }

  const input = renderInput(runtime, draft, payloads);
  const load =
    channel === "email"
      ? (definition.channels.email?.attachments as ((variables: object) => Promise<Attachment[]>) | undefined)
      : undefined;
  let loading = false;
  try {
    const content = await renderContent(channel, draft.variant, input);
    if (!load) return { content };
    loading = true;
    const attachments = await load(templateVariables(input));
    loading = false;
    return { content: { ...content, attachments: encode(attachments) } };
  } catch (error) {
    // A template fails the same way every time, while the place that holds a file may be back in a minute.
    if (!loading) return failed(messageOf(error));
    return { outcome: { kind: "retry", code: "attachments not loaded", detail: messageOf(error), isolated: true } };
  }
}
