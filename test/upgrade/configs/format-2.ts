// The release that wrote the fixture ran on this config too. A change of wording, names or times needs a new fixture.
import { defineConfig, resend, webhook } from "postrider";
import { notification, patient, RECEIVER_URL, relay } from "./parts.ts";

const text = "About {{ v }}";
const email = { subject: text, text: "Dear {{ recipient.name | default: 'you' }}", providers: ["mail"] };
const sms = { text };
const inbox = { title: text, text: "See for yourself", url: "https://example.com/{{ v }}", data: { v: "{{ v }}" } };
const promotion = { email: { ...email, text: "{{ unsubscribeUrl }}" }, sms };
const digest = { email: { ...email, subject: "{{ items | map: 'v' | join: ', ' }}" } };

export default defineConfig({
  publicUrl: "https://notify.example.com",
  tenantProviders: { allowPrivateAddresses: true },
  notifications: [
    notification("letter", { email }),
    notification("text", { sms }),
    notification("chat", { slack: { text } }),
    notification("task.done", { webhook: {} }),
    notification("notice", { inbox }, { category: "social" }),
    notification("payslip", { inbox }, { sensitive: true }),
    notification("reset", { email }, { sensitive: true }),
    notification("code", { sms, email }, { sensitive: true, urgent: true, route: "first" }),
    notification("mention", { inbox, email: { ...email, delay: "90m", unless: "read" } }),
    notification("comment", digest, { digest: { window: "2h" } }),
    notification("summary", digest, { digest: { at: "11:30" } }),
    // One promotion has a category to itself, and the other shares its category with receipts.
    notification("offer", promotion, { kind: "promotional", category: "offers" }),
    notification("upsell", promotion, { kind: "promotional", category: "shop" }),
    notification("receipt", { email: { ...email, providers: ["resend"] } }, { category: "shop" }),
  ],
  channels: {
    email: {
      ...patient,
      providers: [
        relay("email", "mail"),
        // Under so low a limit, deliveries that wait together share a request.
        resend({
          baseUrl: `${RECEIVER_URL}/resend`,
          apiKey: "key",
          from: "shop@example.com",
          rateLimit: { max: 1, per: "1s" },
        }),
      ],
    },
    sms: { ...patient, providers: [relay("sms")] },
    slack: { ...patient, providers: [relay("slack")] },
    // The real adapter, since it is what signs.
    webhook: { ...patient, providers: [webhook({ baseUrl: `${RECEIVER_URL}/webhook` })] },
  },
});
