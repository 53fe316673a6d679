export { LEASE_MARGIN_MS } from "./station.ts";
export * from "./worker.ts";
