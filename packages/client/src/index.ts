export * from "./client.ts";
export * from "./publish.ts";
