export * from "./emit.ts";
export * from "./heartbeat.ts";
export * from "./loop.ts";
export * from "./runtime.ts";
