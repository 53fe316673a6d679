// Brings a fresh or stale checkout to where it can run, then runs the named turbo tasks (default: build).
// It imports nothing but Node's own modules, since it runs before anything is installed.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));

const packagesIn = (file) => (existsSync(file) ? JSON.parse(readFileSync(file, "utf8")).packages : {});

function isInstalled() {
  const installed = packagesIn("node_modules/.package-lock.json");
  return Object.entries(packagesIn("package-lock.json")).every(
    ([path, { version, optional }]) =>
      !path.includes("node_modules/") || (installed[path] ? installed[path].version === version : optional),
  );
}

/** Silent unless it fails. */
function run(command, args, env = {}) {
  const { status, error, stdout, stderr } = spawnSync(command, args, {
    env: { ...process.env, ...env },
    encoding: "utf8",
    maxBuffer: Number.POSITIVE_INFINITY,
  });
  if (status === 0) return;
  console.error(error?.message ?? stdout + stderr);
  process.exit(1);
}

if (!isInstalled()) {
  console.error("Installing dependencies (npm ci)…");
  run("npm", ["ci", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund"]);
}
const tasks = process.argv.length > 2 ? process.argv.slice(2) : ["build"];
run("node_modules/.bin/turbo", ["run", ...tasks, "--cache=local:rw", "--continue", "--output-logs=errors-only"], {
  TURBO_TELEMETRY_DISABLED: "1",
});
