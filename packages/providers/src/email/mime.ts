import { domainToASCII } from "node:url";
import type { Email } from "./fields.ts";

export interface Mime {
  /** With domains in ASCII, as SMTP and SES need them. */
  envelope: { from: string; to: string[] };
  messageId: string;
  raw: Buffer;
}

type Libraries = [typeof import("nodemailer/lib/mail-composer"), typeof import("nodemailer/lib/mime-funcs")];

let libraries: Promise<Libraries> | undefined;

export function loadMime(): Promise<Libraries> {
  libraries ??= Promise.all([import("nodemailer/lib/mail-composer"), import("nodemailer/lib/mime-funcs")]);
  return libraries;
}

/** The Message-ID is the same on every attempt, so that a mailbox can drop a second copy. */
export async function composeMime(deliveryId: string, email: Email): Promise<Mime> {
  const [{ default: MailComposer }, { encodeWord }] = await loadMime();
  const { from, replyTo, subject, text, html, headers } = email;
  const to = { name: "", address: email.to };
  const messageId = `<${deliveryId}@${domainToASCII(from.address.split("@").at(-1) ?? "") || "postrider.invalid"}>`;
  const root = new MailComposer({
    from,
    to,
    replyTo,
    // nodemailer passes ASCII through, and a mail reader would decode text that only looks like an encoded word.
    subject: subject.includes("=?") ? encodeWord(subject, "B", 52) : subject,
    text,
    html,
    headers,
    messageId,
    // Given outright, or else a custom Cc or Bcc header would add recipients.
    envelope: { from, to },
    attachments: email.attachments.map(({ filename, base64, contentType }) => ({
      filename,
      contentType,
      content: Buffer.from(base64, "base64"),
    })),
    newline: "windows",
    disableFileAccess: true,
    disableUrlAccess: true,
  }).compile();
  const envelope = root.getEnvelope();
  return { envelope: { from: envelope.from || "", to: envelope.to }, messageId, raw: await root.build() };
}
