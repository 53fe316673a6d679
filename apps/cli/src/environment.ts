import { readFileSync, statSync } from "node:fs";
import { hostname, userInfo } from "node:os";
import { resolve } from "node:path";
import { parseEnv } from "node:util";
import { invalidConfig, messageOf } from "@postrider/core";

export interface GlobalOptions {
  config?: string;
  envFile?: string[];
  actor?: string;
  json?: boolean;
}

export function actorOf({ actor }: GlobalOptions): string {
  if (actor) return actor;
  try {
    return `${userInfo().username}@${hostname()}`;
  } catch {
    // A container may run under an id that has no name.
    return `uid ${process.getuid?.()}@${hostname()}`;
  }
}

function readEnvFile(path: string): [string, string | undefined][] {
  try {
    return Object.entries(parseEnv(readFileSync(path, "utf8").replace(/^\uFEFF/, "")));
  } catch (error) {
    throw invalidConfig(`Cannot read ${path} (${messageOf(error)}).`, "Name a file of NAME=value lines.");
  }
}

/** The real environment wins, and then the last file. */
export function loadEnvFiles(paths: string[]): void {
  for (const [name, value] of paths.toReversed().flatMap(readEnvFile)) process.env[name] ??= value;
}

/** Whether the command names a database by a file of its own. `.env` does not count, since `dev` reads that too. */
export function namesADatabase({ envFile = [] }: GlobalOptions): boolean {
  const others = envFile.filter((path) => resolve(path) !== resolve(".env"));
  return others.flatMap(readEnvFile).some(([name]) => name === "DATABASE_URL");
}

/** These could complete `--database-url`, or get it past the stamp, so that it leads to a real fleet's database. */
const LEADS_TO_A_DATABASE = /^(POSTRIDER_ENV|PG[A-Z]+)$/;

/** For `dev` and the commands that go to it, none of which uses DATABASE_URL. A `.env` may be production's. */
export function loadDotEnv(): void {
  // A Python virtual environment is often a folder of this name.
  if (!statSync(".env", { throwIfNoEntry: false })?.isFile()) return;
  for (const [name, value] of readEnvFile(".env")) if (!LEADS_TO_A_DATABASE.test(name)) process.env[name] ??= value;
}
