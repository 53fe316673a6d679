// `npm run model -- --minutes N --seed S` runs seeds from S upwards until the time is up, and shrinks what fails.
// `--without a,b` leaves out features or actions, and `--replay JSON` plays the one case that a failure printed.
import { randomInt } from "node:crypto";
import { parseArgs } from "node:util";
import { createCoverage } from "./run/coverage.ts";
import { explore, replay } from "./run/explore.ts";
import { MINUTE } from "./time.ts";

const CASES_FOR_EACH_SEED = 20;

const text = { type: "string" } as const;
const { values } = parseArgs({ options: { minutes: text, seed: text, without: text, replay: text } });

async function playOne(json: string): Promise<boolean> {
  const { story, problem } = await replay(JSON.parse(json));
  console.log(`${story}\n\n${problem ? `Wrong: ${problem}` : "Nothing is wrong."}`);
  return !problem;
}

async function playMany(): Promise<boolean> {
  const { minutes = "5", seed = String(randomInt(1e6)) } = values;
  if (!(Number(minutes) > 0)) throw new Error("--minutes takes a number above 0");
  if (!/^\d{1,9}$/.test(seed)) throw new Error("--seed takes a whole number of up to 9 digits");
  const without = values.without?.split(",");
  const coverage = createCoverage();
  const failedSeeds: number[] = [];
  let passed = 0;
  const onPassed = ({ labels }) => {
    coverage.add(labels);
    passed++;
  };
  for (let next = Number(seed); next === Number(seed) || performance.now() < Number(minutes) * MINUTE; next++) {
    const failure = await explore({ seed: next, cases: CASES_FOR_EACH_SEED, without, onPassed });
    console.log(failure ? `\n${failure}\n` : `Seed ${next} passed.`);
    if (failure) failedSeeds.push(next);
  }
  const missing = coverage.missing();
  console.log(
    `\n${coverage.describe()}\n\n${passed} cases passed in ${(performance.now() / MINUTE).toFixed(1)} minutes.`,
  );
  if (missing.length > 0) console.log(`Never exercised: ${missing.join(", ")}.`);
  if (failedSeeds.length > 0) console.log(`Seeds that failed: ${failedSeeds.join(", ")}.`);
  return failedSeeds.length === 0 && (missing.length === 0 || without !== undefined);
}

process.exitCode = (await (values.replay ? playOne(values.replay) : playMany())) ? 0 : 1;
