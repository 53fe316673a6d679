import { execFile } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, test } from "vitest";
import { ROOT, runCli, spawnCli } from "../support/cli.ts";
import { until } from "../support/until.ts";

// Under `npm test`, npm's own variables would point a nested npm back at this checkout.
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_(config_local_prefix|package_|lifecycle_)/.test(name)),
);

export async function run(cwd: string, command: string, ...args: string[]) {
  return (await promisify(execFile)(command, args, { cwd, env })).stdout;
}

/** Packing the checkout itself would rebuild dist under the other tests. */
function copySource(folder: string) {
  cpSync(ROOT, folder, { recursive: true, filter: (path) => !/\/(node_modules|dist|\.git|\.turbo)$/.test(path) });
}

/** The tests of one way to install. `specOf` gets a copy of the source, and returns what to hand to `npm install`. */
export function testInstalled(specOf: (source: string) => Promise<string>) {
  const folder = mkdtempSync(join(tmpdir(), "postrider-install-"));
  const app = join(folder, "app");
  const bin = join(app, "node_modules/.bin/postrider");

  beforeAll(async () => {
    copySource(join(folder, "source"));
    mkdirSync(app);
    writeFileSync(join(app, "package.json"), "{}");
    const { devDependencies } = JSON.parse(readFileSync(`${ROOT}package.json`, "utf8"));
    const types = ["@types/node", "@types/pg"].map((name) => `${name}@${devDependencies[name]}`);
    // --engine-strict is why light-my-request is a dependency: the newest that fastify allows needs Node 22.
    const flags = ["--prefer-offline", "--no-audit", "--no-fund", "--engine-strict"];
    await run(app, "npm", "install", ...flags, await specOf(join(folder, "source")), ...types);
  }, 400_000);
  afterAll(() => rmSync(folder, { recursive: true, force: true }));

  async function initProject(type: string) {
    const cwd = mkdtempSync(join(app, `${type}-`));
    writeFileSync(join(cwd, "package.json"), JSON.stringify({ type }));
    await run(cwd, bin, "init");
    return cwd;
  }

  test.for([
    ["commonjs", "postrider.config.ts"],
    ["module", "postrider.config.mjs"],
  ])("init, dev and publish deliver a message in a %s project with %s", async ([type, config], { onTestFinished }) => {
    const cwd = await initProject(type);
    renameSync(join(cwd, "postrider.config.ts"), join(cwd, config));
    const dev = spawnCli(["dev", "--port", "0", "--admin-port", "0"], { cwd, bin });
    onTestFinished(async () => void (await dev.stop("SIGKILL")));
    await until("dev is ready", () => dev.output.stdout.includes("is ready") || dev.child.exitCode, 90_000);

    expect(dev.output.stderr).toBe("");
    expect(await runCli(["publish", "events.jsonl"], { cwd, bin })).toMatchObject({ code: 0, stderr: "" });
    await until("the message is shown", () => dev.output.stdout.includes("Order A-1042 is on its way"));
    const [dashboard] = /http:\/\/\S+(?=#token)/.exec(dev.output.stdout) ?? [""];
    expect(await (await fetch(dashboard)).text()).toContain("<script");
    expect((await dev.stop()).code).toBe(0);
  });

  test("CommonJS can require the client", async () => {
    expect(await run(app, process.execPath, "-p", 'typeof require("postrider/client").publish')).toBe("function\n");
  });

  test("tsc accepts a right payload in every driver's transaction, and refuses each wrong call", async () => {
    const cwd = await initProject("module");
    const source = readFileSync(new URL("consumer.ts.txt", import.meta.url), "utf8");
    writeFileSync(join(cwd, "consumer.ts"), source);
    const compilerOptions = { strict: true, noEmit: true, module: "nodenext", types: ["node"], skipLibCheck: true };
    writeFileSync(join(cwd, "tsconfig.json"), JSON.stringify({ compilerOptions }));
    const output = await run(cwd, `${ROOT}node_modules/.bin/tsc`, "--pretty", "false").catch((error) => error.stdout);

    const refused = source
      .split("\n")
      .flatMap((line, index) => (line.endsWith("// refused") ? [`consumer.ts(${index + 1}`] : []));
    expect(output.match(/^\S+\(\d+(?=,\d+\): error)/gm), output).toEqual(refused);
  });
}
