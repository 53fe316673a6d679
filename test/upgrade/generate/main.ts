// Writes one folder of test/upgrade/fixtures by running the release that wrote that format, on throwaway servers.
// The checkout's commit chooses the format, and support/formats.ts lists the commits:
//
//   git worktree add ../released b1b823c && (cd ../released && npm ci)
//   npx jiti test/upgrade/generate/main.ts ../released
//   npm test -- test/upgrade
//
// Do it to add a case, and never to make a migration pass. Ids and jitter differ on every run, so every file changes.
// The database's clock is set to a fixed day while the release runs, and the dump has the release's own clock again.
import { execFileSync } from "node:child_process";
import { resolve } from "node:path";
import { startPostgres } from "../../support/servers.ts";
import { setClock } from "../support/clock.ts";
import { FORMATS } from "../support/formats.ts";
import { openSite, type Site } from "../support/site.ts";
import { writeFixture } from "./files.ts";
import { writeFormat1 } from "./format-1/story.ts";
import { writeFormat2 } from "./format-2/story.ts";
import { observe } from "./observe.ts";

const START = Date.parse("2026-06-01T09:00:00Z");

/** Each leaves only ingest running, and returns what its format's tests need to know. */
const STORIES = { "format-1": writeFormat1, "format-2": writeFormat2 };

async function generate(site: Site, checkout: string) {
  await site.cli("migrate");
  const [{ ownClock }] = await site.sql`select pg_get_functiondef('postrider.now'::regproc) as "ownClock"`;
  await setClock(site.sql, START);
  const observed = await observe(site, await STORIES[site.format.name](site));
  await site.sql.unsafe(ownClock);
  await writeFixture(site, observed, checkout);
  console.log(`${site.backend}: ${observed.rows.length} deliveries and ${observed.heard.length} calls`);
}

const checkout = resolve(process.argv[2] ?? ".");
const git = (...args: string[]) =>
  execFileSync("git", ["--no-optional-locks", "-C", checkout, ...args], { encoding: "utf8" });
const format = process.argv[2] && FORMATS.find(({ commit }) => git("rev-parse", "HEAD").startsWith(commit));
if (!format || git("status", "--porcelain", "-uno")) {
  console.error(`Give the path of a built, unchanged checkout of ${FORMATS.map(({ commit }) => commit).join(" or ")}.`);
  process.exit(1);
}

const postgres = await startPostgres({ fsync: "off", timezone: "UTC" });
try {
  for (const backend of format.backends) {
    const site = await openSite(postgres.url, format, backend, `${checkout}/dist/apps/cli/src/main.js`);
    await generate(site, checkout).finally(site.stop);
  }
} finally {
  await postgres.stop();
}
