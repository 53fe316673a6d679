import { cpus, machine, release, totalmem, type } from "node:os";
import { parseArgs } from "node:util";
import { otherBuild, thisBuild } from "./build.ts";
import { campaign, topic } from "./measures/campaign.ts";
import { crash } from "./measures/crash.ts";
import { guardrails } from "./measures/guardrails.ts";
import { history } from "./measures/history.ts";
import { idle } from "./measures/idle.ts";
import type { Cases, Measure } from "./measures/measure.ts";
import { migration } from "./measures/migration.ts";
import { morning } from "./measures/morning.ts";
import { neighbours } from "./measures/neighbours.ts";
import { order } from "./measures/order.ts";
import { batches, slow, small } from "./measures/providers.ts";
import { publishing } from "./measures/publish.ts";
import { schedules } from "./measures/schedules.ts";
import { hang, limit } from "./measures/sharing.ts";
import { streams } from "./measures/streams.ts";
import { support } from "./measures/support.ts";
import { templates } from "./measures/templates.ts";
import { tenants } from "./measures/tenants.ts";
import { email, webhooks } from "./measures/throughput.ts";
import { type Result, tableOf } from "./report.ts";
import { cpuTicks, POSTGRES_SETTINGS, type Rig, type Servers, Stalled, startServers, VoidRun } from "./rig.ts";
import { SCALE } from "./scale.ts";

const named = (group: string, cases: Cases): Cases =>
  Object.fromEntries(Object.entries(cases).map(([name, measure]) => [`${group}:${name}`, measure]));

const MEASURES: Cases = {
  ...named("webhooks", webhooks),
  email,
  publish: publishing,
  hang,
  ...named("neighbours", neighbours),
  limit,
  ...named("slow", slow),
  ...named("small", small),
  ...named("batches", batches),
  ...named("crash", crash),
  ...named("guardrails", guardrails),
  ...named("order", order),
  ...named("templates", templates),
  idle,
  history,
  tenants,
  campaign,
  topic,
  morning,
  ...named("schedules", schedules),
  migration,
  support,
  streams,
};

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { runs: { type: "string", default: "3" }, against: { type: "string" } },
});
const runs = Number(values.runs);
const names = Object.keys(MEASURES);
const matching = (wanted: string): string[] => names.filter((name) => name === wanted || name.startsWith(`${wanted}:`));
if (!(runs >= 1) || !(SCALE > 0) || positionals.some((wanted) => matching(wanted).length === 0)) {
  console.error("Usage: [BENCH_SCALE=0.1] npm run bench -- [--runs 3] [--against REVISION|PATH] [MEASURE[:CASE]...]");
  console.error(names.map((name) => `  ${name}`).join("\n"));
  process.exit(1);
}
const chosen = positionals.length > 0 ? positionals.flatMap(matching) : names;

async function describeMachine({ admin, redis }: Servers): Promise<void> {
  const [pg] = await admin`select current_setting('server_version') as version, current_setting('fsync') as fsync,
    current_setting('synchronous_commit') as sync`;
  const settings = Object.entries({ fsync: pg.fsync, synchronous_commit: pg.sync, ...POSTGRES_SETTINGS }).map((it) =>
    it.join("="),
  );
  console.log(
    `${cpus().length} cores (${machine()}, ${cpus()[0].model}), ${Math.round(totalmem() / 2 ** 30)} GiB, ${type()} ${release()}, Node ${process.version}`,
  );
  console.log(
    `Postgres ${pg.version} with ${settings.join(", ")}; Redis ${/redis_version:(\S+)/.exec(await redis.info("server"))?.[1]} with no persistence`,
  );
  console.log(
    `One planner and one worker with default settings, unless a measure says otherwise. The median of ${runs}.`,
  );
  if (SCALE !== 1) console.log(`Sizes are scaled by ${SCALE}, so the figures say nothing of the targets.`);
}

async function runOnce(rig: Rig, { run }: Measure): Promise<Result> {
  try {
    return await run(rig);
  } catch (error) {
    if (error instanceof Stalled) return error.message;
    if (!(error instanceof VoidRun)) throw error;
    console.log(`${rig.build.name}: a run is void, since ${error.message}.\n`);
    process.exitCode = 1;
    return "void";
  }
}

const builds = [await thisBuild(), ...(values.against ? [await otherBuild(values.against)] : [])];
const servers = await startServers();
try {
  await describeMachine(servers);
  const rigsByRun = Array.from({ length: runs }, () => builds.map((build): Rig => ({ ...servers, build })));
  for (const name of chosen) {
    console.log(`\n## ${name}\n`);
    const columns = builds.map((build) => ({ name: build.name, results: [] as Result[] }));
    const before = cpuTicks();
    // The builds take turns, so that a change in the machine's load falls on both.
    for (const rigs of rigsByRun)
      for (const [index, rig] of rigs.entries()) columns[index].results.push(await runOnce(rig, MEASURES[name]));
    console.log(tableOf(columns, MEASURES[name].targets));
    const after = cpuTicks();
    const stolen = (after.stolen - before.stolen) / (after.wanted - before.wanted);
    console.log(`\nThe host withheld ${Math.round(stolen * 100)}% of the CPU time that was wanted.`);
  }
} finally {
  await servers.stop();
}
