export * from "./capture.ts";
export * from "./conformance/index.ts";
export * from "./embedded.ts";
export type { MessagePattern } from "./expectations.ts";
export * from "./harness.ts";
