// `npm run faults`: the whole campaign, of six seeds. `-- --seeds N` makes it N seeds, and `--from N` starts them at N.
// `-- --seed N` runs one seed, and `-- --mutants` only the mutation checks.
import { parseArgs } from "node:util";
import { PROBLEMS } from "./run/check.ts";
import { MUTANTS, runMutant } from "./run/mutants.ts";
import { FAULTS, type RunResult, runFaults } from "./run/run.ts";

/** What six seeds must come to. Other campaigns owe the same for each seed. */
const WANTED = { seeds: 6, deliveries: 100_000, faults: 200 };

const { values } = parseArgs({
  options: {
    seed: { type: "string" },
    seeds: { type: "string" },
    from: { type: "string" },
    mutants: { type: "boolean" },
  },
});
if (!/^\d+$/.test(values.seed ?? "0")) throw new Error("--seed takes a whole number");
for (const name of ["seeds", "from"] as const) {
  if (!/^[1-9]\d{0,2}$/.test(values[name] ?? "1")) throw new Error(`--${name} takes a whole number from 1 to 999`);
  if (values[name] && (values.seed || values.mutants))
    throw new Error(`--${name} goes with neither --seed nor --mutants`);
}
const first = Number(values.from ?? 1);
const queueOf = (seed: number) => (seed % 6 === 0 ? "postgres" : "redis");
// Those with the queue in Postgres take longest, and go first so that none is left running alone at the end.
const SEEDS = Array.from({ length: Number(values.seeds ?? WANTED.seeds) }, (_, index) => first + index).sort((a, b) =>
  queueOf(a).localeCompare(queueOf(b)),
);
const owed = (what: "deliveries" | "faults") => (WANTED[what] * SEEDS.length) / WANTED.seeds;
const whole = values.seed === undefined && !values.mutants;
const seconds = (ms: number) => (ms / 1000).toFixed(1);
const tell = (line: string) => console.error(`${seconds(performance.now()).padStart(7)} s  ${line}`);
// Leaving through `exit` ends the servers and processes that were started.
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));

const results: RunResult[] = [];
const failures: string[] = [];
const caught: [string, string][] = [];

async function runSeed(seed: number) {
  const queue = queueOf(seed);
  const encrypted = seed % 4 < 2;
  const faults = FAULTS.filter((fault) => queue === "redis" || !fault.needsRedis);
  const onProgress = (line: string) => tell(`seed ${seed}: ${line}`);
  onProgress(`starting, with the queue in ${queue} and ${encrypted ? "an" : "no"} encryption key`);
  const result = await runFaults({
    seed,
    queue,
    encrypted,
    faults,
    atLeast: WANTED.deliveries / WANTED.seeds,
    onProgress,
  });
  results.push(result);
  onProgress(result.report || `balances, with ${result.figures.Deliveries} deliveries`);
  if (result.report) failures.push(`Seed ${seed} does not balance.`);
}

async function checkMutant(mutant: (typeof MUTANTS)[number]) {
  tell(`running without ${mutant.name}`);
  const found = await runMutant(mutant);
  caught.push([`Found without ${mutant.name}`, `${found} ${mutant.shows}`]);
  if (found === 0) failures.push(`The checker did not notice the removal of ${mutant.name}.`);
}

const runs = [
  ...(whole ? SEEDS : values.seed ? [Number(values.seed)] : []).map((seed) => () => runSeed(seed)),
  ...((whole && first === 1) || values.mutants ? MUTANTS : []).map((mutant) => () => checkMutant(mutant)),
];
// Two at a time, since a run spends much of its time waiting for leases and timeouts.
await Promise.all(
  [1, 2].map(async () => {
    while (runs.length > 0)
      await runs
        .shift()?.()
        .catch((error) => {
          tell(error.message);
          failures.push(error.stack);
        });
  }),
);

const total = (of: (result: RunResult) => number) => results.reduce((sum, result) => sum + of(result), 0);
const rows: [string, number | string][] = [];
if (results.length > 0) {
  const [slowest] = results.map((result) => result.slowest).sort((a, b) => b.ms - a.ms);
  const figures = Object.keys(results[0].figures) as (keyof RunResult["figures"])[];
  rows.push([
    "Seeds",
    results
      .map(({ seed }) => seed)
      .sort((a, b) => a - b)
      .join(", "),
  ]);
  rows.push(["Faults", total(({ struck }) => struck.length)]);
  rows.push(["Kinds of fault", new Set(results.flatMap(({ struck }) => struck)).size]);
  for (const name of figures) rows.push([name, total((result) => result.figures[name])]);
  for (const kind of PROBLEMS)
    rows.push([`Problems: ${kind}`, total(({ problems }) => problems.filter((it) => it.kind === kind).length)]);
  rows.push(["Slowest return to work", `${seconds(slowest.ms)} s (${slowest.fault})`]);
}
if (whole && total(({ figures }) => figures.Deliveries) < owed("deliveries")) failures.push("Too few deliveries.");
if (whole && total(({ struck }) => struck.length) < owed("faults")) failures.push("Too few faults.");

console.log("| Ledger | |\n|---|---|");
for (const [name, value] of [...rows, ...caught]) console.log(`| ${name} | ${value.toLocaleString("en")} |`);
console.log(`\n${failures.join("\n") || "The books balance."} It took ${seconds(performance.now())} s.`);
process.exit(failures.length > 0 ? 1 : 0);
