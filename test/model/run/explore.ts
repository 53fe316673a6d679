// Runs a seed's cases on one harness, and shrinks the first that fails.
import fc from "fast-check";
import { type Draft, type Spec, specOf } from "../features.ts";
import { type Played, play } from "./play.ts";
import { type Rig, startRig } from "./rig.ts";
import { type Scenario, Scenarios } from "./scenarios.ts";

const specsOf = ({ definitions }: Scenario): Spec[] => definitions.map((draft, index) => specOf(draft, index).spec);

/** A config is fixed once its harness starts, so shrinking starts one that has the next few cuts' definitions. */
function withFewerFeatures(draft: Draft, cuts: number): Draft[] {
  if (cuts === 0) return [draft];
  const fewer = draft.features.map((_, at) => ({ ...draft, features: draft.features.toSpliced(at, 1) }));
  return [draft, ...fewer.flatMap((it) => withFewerFeatures(it, cuts - 1))];
}

const specsNear = ({ definitions }: Scenario): Spec[] =>
  definitions.flatMap((draft, index) => withFewerFeatures(draft, 3).map((it) => specOf(it, index).spec));

const describeFailure = (scenario: Scenario, { story, problem }: Played): string =>
  `${story}\n\nWrong: ${problem}\n\nTo play it again:\n  npm run model -- --replay '${JSON.stringify(scenario)}'`;

export interface Exploration {
  seed: number;
  cases: number;
  /** Played before the generated cases, and counted among them. */
  examples?: Scenario[];
  without?: string[];
  onPassed(played: Played): void;
}

/** Returns the report of a failure, if there was one. */
export async function explore({
  seed,
  cases,
  examples = [],
  without,
  onPassed,
}: Exploration): Promise<string | undefined> {
  const scenarios = new Scenarios(without);
  const parameters = { seed, numRuns: cases, examples: examples.map((it): [Scenario] => [it]) };
  let rig: Rig = await startRig([...examples, ...fc.sample(scenarios, { seed, numRuns: cases })].flatMap(specsOf));
  let failure: string | undefined;
  const property = fc.asyncProperty(scenarios, async (scenario) => {
    if (!specsOf(scenario).every(rig.knows)) {
      await rig.close();
      rig = await startRig(specsNear(scenario));
    }
    const played = await play(rig, scenario);
    if (played.problem) failure = describeFailure(scenario, played);
    else if (!failure) onPassed(played);
    return !played.problem;
  });
  try {
    const { failed, numRuns, numShrinks, errorInstance } = await fc.check(property, parameters);
    if (failed && !failure) throw errorInstance;
    return failure && `Case ${numRuns} of seed ${seed} failed, and was shrunk ${numShrinks} times.\n\n${failure}`;
  } finally {
    await rig.close();
  }
}

export async function replay(scenario: Scenario): Promise<Played> {
  const rig = await startRig(specsOf(scenario));
  return play(rig, scenario).finally(rig.close);
}
