import type { Rig } from "../rig.ts";

export type Figures = Record<string, number>;

export interface Measure {
  /** One run. Each figure's name holds its unit. */
  run(rig: Rig): Promise<Figures>;
  /** Judged on the medians of the figures that they name. */
  targets: Record<string, { atLeast: number } | { atMost: number }>;
}
