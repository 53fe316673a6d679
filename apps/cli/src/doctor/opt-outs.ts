import { covers, type Settings } from "@postrider/core";
import { countCategoryOptOuts, type Queryable } from "@postrider/store";
import { count } from "../output.ts";
import { ok, type Verdict, warn } from "./finding.ts";

/** A category that is renamed leaves its opt-outs behind, and those people would be mailed again. */
export async function checkOptOuts(db: Queryable, { notifications }: Settings): Promise<Verdict> {
  const known = [...notifications.values()];
  const orphans = (await countCategoryOptOuts(db)).filter(({ scope }) => !known.some((it) => covers(scope, it)));
  if (orphans.length === 0) return ok("Every category that people have opted out of is in the config.");
  const named = orphans.slice(0, 10).map((it) => `${it.scope.replace(":", " ")} (${count(it.optOuts, "opt-out")})`);
  return warn(
    `The config lacks ${named.join(", ")}, so those opt-outs stop nothing.`,
    "If it was renamed, give it its old name back and change its `label` instead.",
  );
}
