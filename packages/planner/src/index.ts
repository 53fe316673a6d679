export { feed } from "./feed.ts";
export * from "./planner.ts";
