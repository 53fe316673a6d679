export * from "./planner.ts";
