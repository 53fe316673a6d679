export {
  type CallContext,
  type Config,
  defineConfig,
  defineProvider,
  type HookEvents,
  type Hooks,
  type Message,
  type Outcome,
  type Provider,
  type Report,
  type ReportRequest,
} from "@postrider/core";
export * from "@postrider/providers";
export * from "./client.ts";
