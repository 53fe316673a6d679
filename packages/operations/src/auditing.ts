import { addAuditToRun, type Queryable } from "@postrider/store";
import { type Caller, isAudited } from "./callers.ts";

export interface AuditedAs {
  /** In the past tense, such as "added an endpoint". */
  action: string;
  /** What the `id` in its input or its result names. */
  subject?: "recipient" | "tenant" | "endpoint";
}

/**
 * How an operation that changes something gets into the audit log. With an action, `perform` commits the change and its
 * entry together. One that commits in steps, or has more to record, writes its entry `by_itself`, with its first change.
 */
export type Auditing = AuditedAs | "by_itself" | "never";

type Named = Partial<Record<"id" | "tenant" | "recipient" | "topic" | "notification", string>> & {
  recipients?: unknown[];
  items?: unknown[];
  events?: { notification: string }[];
  dryRun?: boolean;
};

/** It records only names, and never an address, a secret or a payload. */
export async function auditChange(
  context: { actor: string; caller: Caller },
  tx: Queryable,
  { action, subject = "recipient" }: AuditedAs,
  input: unknown,
  result?: unknown,
): Promise<void> {
  const { id = (result as Named | undefined)?.id, tenant, recipient, topic, events, dryRun, ...rest } = input as Named;
  const affected = (rest.recipients ?? rest.items ?? events)?.length ?? 1;
  if (!isAudited(context) || dryRun || affected === 0) return;
  const published = new Set(events?.map((it) => it.notification));
  const notification = published.size === 1 ? [...published][0] : rest.notification;
  const selection = { tenant, recipient, topic, notification, ...(id && { [subject]: id }) };
  await addAuditToRun(tx, { actor: context.actor, action, selection, affected });
}
