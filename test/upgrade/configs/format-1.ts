// The release that wrote the fixtures ran on this config too. A change of wording, names or times needs new fixtures.
import { defineConfig, resend } from "postrider";
import { notification, patient, RECEIVER_URL, relay } from "./parts.ts";

const text = "About {{ v }}";
const mail = (...providers) => ({ subject: text, text: "Dear {{ recipient.name | default: 'you' }}", providers });
const email = mail("mail");
const sms = { text };
const push = { title: text };

export default defineConfig({
  publicUrl: "https://notify.example.com",
  notifications: [
    notification("letter", { email: { ...email, locales: { de: { subject: "Über {{ v }}" } } } }),
    notification("text", { sms }),
    notification("alert", { push }),
    notification("hook", { webhook: {} }),
    notification("chat", { slack: { text } }),
    notification("notice", { inbox: { title: text, text: "See for yourself", url: "https://example.com/{{ v }}" } }),
    notification("receipt", { email: mail("resend") }),
    notification("invoice", { email: mail("mail", "resend") }),
    notification("statement", { email: mail("bulk") }),
    notification("reminder", { email }, { deadline: "6h" }),
    notification("flash", { email }, { deadline: "30m" }),
    notification("code", { sms }, { sensitive: true, urgent: true }),
    notification("either", { email, sms }, { route: "first" }),
    notification("hurried", { email, sms, push }, { route: "first", fallbackAfter: "4m" }),
    notification("nudge", { email }, { frequencyCap: { max: 2, per: "1d" } }),
    notification("incident", { email }, { dedupeByTitle: { title: text, window: "1d" } }),
    notification(
      "comment",
      { email: { ...email, subject: "{{ items | map: 'v' | join: ', ' }}" } },
      { digest: { window: "2h" } },
    ),
    notification(
      "offer",
      { email: { ...email, text: "{{ unsubscribeUrl }}" } },
      { kind: "promotional", category: "offers" },
    ),
  ],
  channels: {
    email: {
      ...patient,
      providers: [
        relay("email", "mail"),
        relay("email", "bulk"),
        // A real adapter, since a provider that deduplicates compares the bytes on the wire.
        resend({ baseUrl: `${RECEIVER_URL}/resend`, apiKey: "key", from: "shop@example.com" }),
      ],
    },
    sms: { ...patient, providers: [relay("sms")] },
    push: { ...patient, providers: [relay("push")] },
    slack: { ...patient, providers: [relay("slack")] },
    webhook: { ...patient, providers: [relay("webhook")] },
  },
});
