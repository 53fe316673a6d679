import { cpSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ROOT } from "../../support/cli.ts";
import { FAULTS, runFaults } from "./run.ts";

/**
 * Each takes one safeguard out of a copy of `dist`, and names a fault that needs it and what must then be found. Some strike
 * several times, since the jobs that one strike finds waiting may all be bad neighbours', which the checker leaves out.
 */
export const MUTANTS = [
  {
    name: "the claim's fence",
    file: "packages/store/src/transitions/claim.js",
    find: /\$\{locked\.state\} = 'queued' or/,
    put: "true or",
    fault: "Redis rolled back",
    shows: "duplicated",
    strikes: 4,
  },
  {
    name: "the sweep for lost jobs",
    file: "packages/planner/src/maintenance/sweep.js",
    find: /function sweepLostJobs\(.*\) \{/,
    put: "$& return;",
    fault: "Redis emptied",
    shows: "lost",
    strikes: 4,
  },
  {
    name: "the repeat of a batch as a whole",
    file: "packages/worker/src/batch/repeat.js",
    find: /function repeat\(.*\) \{/,
    put: '$& return "nothing_stored";',
    fault: "providers drop the replies to batches",
    shows: "broken batch",
  },
  {
    name: "the wait for a turn",
    file: "packages/core/src/policy/order.js",
    find: /function putInOrder\(.*\) \{/,
    put: "$& return;",
    fault: "Redis emptied",
    shows: "out of order",
    strikes: 2,
  },
];

/** Returns how many problems of the expected kind the checker found. */
export async function runMutant({ name, file, find, put, fault, shows, strikes = 1 }: (typeof MUTANTS)[number]) {
  const root = mkdtempSync(join(tmpdir(), "postrider-mutant-"));
  try {
    for (const part of ["dist", "package.json"]) cpSync(join(ROOT, part), join(root, part), { recursive: true });
    symlinkSync(join(ROOT, "node_modules"), join(root, "node_modules"));
    const path = join(root, "dist", file);
    const source = readFileSync(path, "utf8");
    if (!find.test(source)) throw new Error(`Cannot remove ${name}: ${find} is not in dist/${file}. Update MUTANTS.`);
    writeFileSync(path, source.replace(find, put));
    const faults = Array(strikes).fill(FAULTS.find((it) => it.name === fault));
    const { problems } = await runFaults({ seed: 1, root, faults });
    return problems.filter(({ kind }) => kind === shows).length;
  } finally {
    rmSync(root, { recursive: true, force: true });
  }
}
