import type { EmailContent, Message } from "@postrider/core";

export interface Mailbox {
  name: string;
  address: string;
}

export interface Email extends Omit<EmailContent, "from" | "replyTo"> {
  from: Mailbox;
  replyTo: Mailbox | undefined;
  to: string;
}

/** A line break in a user's text would start a header of its own. */
function oneLine(text: string): string {
  return text.replace(/[\p{Cc}\u2028\u2029]+/gu, " ");
}

/** Everything before the brackets is the name, so "Shop, Inc. <a@example.com>" is one sender and not two. */
export function mailbox(sender: string): Mailbox {
  const text = oneLine(sender).trim();
  const bracket = text.endsWith(">") ? text.lastIndexOf("<") : -1;
  if (bracket < 0) return { name: "", address: text };
  const name = text.slice(0, bracket).trim();
  const unquoted = /^"(.*)"$/.exec(name)?.[1]?.replace(/\\(.)/g, "$1");
  return { name: unquoted ?? name, address: text.slice(bracket + 1, -1) };
}

/** Quoted, because a bare comma or dot in a name is a syntax error to a provider. */
export function mailboxText({ name, address }: Mailbox): string {
  return name ? `"${name.replace(/["\\]/g, "\\$&")}" <${address}>` : address;
}

export function emailOf({ to, content }: Message<"email">, defaultFrom: string): Email {
  // Sorted, because a message that was stored as jsonb comes back in another key order, and must make the same bytes.
  const headers = Object.entries(content.headers).sort(([a], [b]) => (a < b ? -1 : 1));
  return {
    ...content,
    to,
    from: mailbox(content.from ?? defaultFrom),
    replyTo: content.replyTo ? mailbox(content.replyTo) : undefined,
    subject: oneLine(content.subject),
    headers: Object.fromEntries(headers.map(([name, value]) => [oneLine(name), oneLine(value)])),
  };
}
