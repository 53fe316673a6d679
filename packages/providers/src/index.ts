export { type SmtpOptions, smtp } from "./smtp.ts";
export { type WebhookOptions, webhook } from "./webhook.ts";
