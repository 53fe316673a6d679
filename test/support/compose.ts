import { execFileSync, spawnSync } from "node:child_process";
import { ROOT } from "./cli.ts";

export function hasCompose() {
  return ["compose version", "info"].every((args) => spawnSync("docker", args.split(" ")).status === 0);
}

/** The shared servers as containers, on ports that Docker chooses. */
export function startWithCompose() {
  const project = ["compose", "-p", `postrider-test-${process.pid}`, "-f", `${ROOT}infra/compose.test.yaml`];
  const compose = (...args: string[]) => execFileSync("docker", [...project, ...args], { encoding: "utf8" }).trim();
  const stop = () => void compose("down", "--volumes", "--timeout", "1");
  try {
    compose("up", "--detach", "--wait");
    const postgresUrl = `postgres://postgres@${compose("port", "postgres", "5432")}/postgres`;
    return { postgresUrl, redisUrl: `redis://${compose("port", "redis", "6379")}`, stop };
  } catch (error) {
    stop();
    throw error;
  }
}
