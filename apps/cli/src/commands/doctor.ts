import { duration, MINUTE, parse } from "@postrider/core";
import { type Command, Option } from "commander";
import type { Finding } from "../doctor/finding.ts";
import { count, show } from "../output.ts";

function describe({ checks }: { checks: Finding[] }): string[] {
  const total = (wanted: Finding["status"]): number => checks.filter(({ status }) => status === wanted).length;
  const indent = " ".repeat(23);
  return [
    ...checks.flatMap(({ status, check, detail, fix }) =>
      `${(status === "ok" || status === "skipped" ? status : status.toUpperCase()).padEnd(9)}${check.padEnd(14)}${detail}${fix ? `\nFix: ${fix}` : ""}`
        .split("\n")
        .map((line, index) => (index === 0 ? line : indent + line)),
    ),
    `${count(total("fail"), "failure")} and ${count(total("warn"), "warning")}.`,
  ];
}

export function addDoctorCommand(program: Command): void {
  const command = program
    .command("doctor")
    .description("check the config, the stores and the fleet, and print the fix for each fault")
    .addOption(
      new Option("--long-transaction <duration>", "warn of transactions older than this")
        .argParser((text) => parse(duration(), text, { root: "--long-transaction" }))
        .default(5 * MINUTE, "5m"),
    )
    .option("--json", "print JSON")
    .action(async () => {
      const { examine } = await import("../doctor/examine.ts");
      const checks = await examine(command.optsWithGlobals());
      const ok = checks.every(({ status }) => status !== "fail");
      show(command.opts(), { ok, checks }, describe);
      if (!ok) process.exitCode = 1;
    });
}
