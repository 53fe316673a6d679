import { readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import type { Loop } from "../../../packages/runtime/src/index.ts";
import { ROOT } from "../../support/cli.ts";

/** The steps of the loops that the product has started, by name. Each role has a heartbeat, so a name can have several. */
export const STEPS = new Map<string, (() => Promise<number>)[]>();
export const WOKEN = new Set<string>();

const startedAt = new Set<string>();

/** Takes the place of `startLoop`. Nothing runs until a test takes a step, so each row that is read has a known reader. */
export function startIdleLoop(name: string, _log: unknown, step: () => Promise<number>): Loop {
  const [, file, line] = /([^\s(]+):(\d+):\d+\)?$/.exec(new Error().stack?.split("\n")[2] ?? "") ?? [];
  startedAt.add(`${relative(ROOT, file.replace("file://", ""))}:${line}`);
  STEPS.set(name, [...(STEPS.get(name) ?? []), step]);
  return { wake: async () => void WOKEN.add(name), async stop() {} };
}

function sourceFiles(): string[] {
  const folders = ["apps", "packages"].flatMap((top) => readdirSync(join(ROOT, top)).map((it) => join(top, it, "src")));
  return folders.flatMap((folder) =>
    readdirSync(join(ROOT, folder), { recursive: true, encoding: "utf8" })
      .filter((file) => file.endsWith(".ts") && !/\.test\.ts$|test-support/.test(file))
      .map((file) => join(folder, file)),
  );
}

/** Each call of `startLoop` in the source that was never reached, as when a loop runs only under some config. */
export function listUnstartedLoops(): string[] {
  return sourceFiles()
    .flatMap((file) =>
      readFileSync(join(ROOT, file), "utf8")
        .split("\n")
        .flatMap((line, index) => (/(?<!function )\bstartLoop\(/.test(line) ? [`${file}:${index + 1}`] : [])),
    )
    .filter((place) => !startedAt.has(place));
}
