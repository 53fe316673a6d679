import { z } from "zod";
import type { Address } from "../channels/addresses.ts";
import { type Channel, channelOf } from "../channels/index.ts";
import { boundedText } from "../values/index.ts";
import type { Suppression } from "./permission.ts";

export const sandboxSchema = z.strictObject({
  allow: z.array(boundedText(4096).trim(), 'must list patterns such as "*@example.com"').default([]),
});

export type Sandbox = z.output<typeof sandboxSchema>;

const NOBODY: Sandbox = { allow: [] };

/** A database that `migrate --adopt` took over is in the sandbox whether or not the config has one. */
export function sandboxOf(configured: Sandbox | undefined, isAdopted: boolean): Sandbox | undefined {
  return configured ?? (isAdopted ? NOBODY : undefined);
}

const literal = (text: string): string => text.replace(/[^\w\s]/g, "\\$&");
const wildcards = (pattern: string, star: string): string => pattern.split("*").map(literal).join(star);

/** A star in a host stops at the host's end, and no pattern for a mailbox or a number matches a URL. */
function toRegExp(pattern: string): RegExp {
  if (pattern === "*") return /^/;
  const [, origin, path = ""] = /^([^/]*\/\/[^/]*)(.*)$/s.exec(pattern) ?? [];
  if (origin) return new RegExp(`^${wildcards(origin.toLowerCase(), "[^/]*")}${wildcards(path || "/", ".*")}$`);
  const compact = pattern.startsWith("+") ? pattern.replace(/[\s().-]/g, "") : pattern;
  return new RegExp(`^(?!https?://)${wildcards(compact, ".*")}$`, "i");
}

const compiled = new WeakMap<Sandbox, RegExp[]>();

function allows(sandbox: Sandbox, text: string): boolean {
  const patterns = compiled.get(sandbox) ?? sandbox.allow.map(toRegExp);
  compiled.set(sandbox, patterns);
  // As it will be called: with dots resolved, and with no credentials that could pass for a host.
  const url = /^https?:\/\//i.test(text) && URL.parse(text);
  const target = url ? url.origin + url.pathname + url.search : text;
  return patterns.some((pattern) => pattern.test(target));
}

/**
 * The addresses that the sandbox keeps a message from. They count as suppressed, so that whatever leaves out a
 * suppressed device or copy leaves them out too.
 */
export function listSandboxed(
  sandbox: Sandbox | undefined,
  channel: Channel,
  addresses: readonly Pick<Address, "text" | "hash">[],
): Suppression[] {
  if (!sandbox || channelOf(channel).keep) return [];
  return addresses.flatMap(({ text, hash }) => (allows(sandbox, text) ? [] : { hash, reason: "sandboxed" }));
}

export function describeSandbox({ allow }: Sandbox): string {
  return allow.length > 0
    ? `In the sandbox: messages go only to ${allow.join(", ")}, and to inboxes.`
    : "In the sandbox, which allows no address: messages go only to inboxes.";
}
