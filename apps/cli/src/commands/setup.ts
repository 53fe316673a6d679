import { existsSync, writeFileSync } from "node:fs";
import { invalidInput } from "@postrider/core";
import { databaseUrl, openDatabase, stamp } from "@postrider/fleet";
import { listAppliedMigrations, migrate, migrationScript } from "@postrider/store";
import type { Command } from "commander";
import { CONFIG_NAMES, findSettings } from "../config-file.ts";
import { actorOf, type GlobalOptions } from "../environment.ts";
import { writeFirstKey } from "../first-key.ts";
import { print, show, tell } from "../output.ts";
import { SCAFFOLD } from "../scaffold.ts";

function init(): void {
  const existing = CONFIG_NAMES.find((name) => existsSync(name));
  const fix = "Edit it, or run init in another folder.";
  if (existing) throw invalidInput(`${existing} already exists, and was left as it is.`, fix);
  const missing = Object.entries(SCAFFOLD).filter(([name]) => !existsSync(name));
  for (const [name, text] of missing) writeFileSync(name, text, { flag: "wx" });
  if (writeFirstKey())
    print(
      "Put a new POSTRIDER_ENCRYPTION_KEY in .env, which git ignores. Keep a copy: what it encrypts is lost without it.",
    );
  print(
    `Wrote ${missing.map(([name]) => name).join(" and ")}. Next:`,
    "  npx postrider dev                    runs everything, and captures messages",
    "  npx postrider publish events.jsonl   in a second terminal",
  );
}

async function printMigrations(): Promise<void> {
  const url = process.env.DATABASE_URL;
  const db = url ? await openDatabase(url, { name: "migrate" }) : undefined;
  const applied = db ? await listAppliedMigrations(db).finally(db.close) : [];
  process.stdout.write(`${migrationScript(applied.length)}\n`);
  tell("After applying this, run `postrider migrate` once: it stamps the environment and sets up the queue.");
}

interface MigrateFlags extends GlobalOptions {
  print?: boolean;
  adopt?: boolean;
  live?: boolean;
  dropSecrets?: boolean;
  switchQueue?: boolean;
}

async function applyMigrations(options: MigrateFlags): Promise<void> {
  const url = databaseUrl();
  const { environment, backend } = stamp();
  // Loading the config defines its own channels, which `migrate` records. Migrating needs none of its secrets.
  await findSettings(options).catch(() => {});
  const db = await openDatabase(url, { name: "migrate" });
  const { adopt, live, dropSecrets, switchQueue } = options;
  const migrating = migrate(db, {
    environment,
    backend,
    adopt,
    live,
    dropSecrets,
    switchQueue,
    actor: actorOf(options),
  });
  const { applied, adopted, installation } = await migrating.finally(db.close);
  const { sandboxed } = installation;
  if (backend === "postgres") await (await import("@postrider/queue")).migratePostgresQueue(url);
  const notes = [
    adopt &&
      !adopted &&
      "Nothing was adopted, since the database already had this name. A copy needs a POSTRIDER_ENV of its own.",
    dropSecrets && "What was encrypted has been deleted, so it needs no key of the other environment's.",
    sandboxed &&
      "It is in the sandbox: only addresses in the config's `sandbox.allow` get messages. `postrider migrate --live` takes it out.",
    live && "It is out of the sandbox, unless the config sets one.",
    adopted &&
      "All sending is paused, since the backlog is another environment's. `postrider resume --all` lifts the pause.",
  ];
  show(options, { applied, environment, backend, adopted, sandboxed }, () => [
    applied.length > 0 ? `Applied: ${applied.join(", ")}.` : "The schema is up to date.",
    `This database belongs to "${environment}", and keeps its queue in ${backend === "redis" ? "Redis" : "Postgres"}.`,
    ...notes.filter((note) => typeof note === "string"),
  ]);
}

export function addSetupCommands(program: Command): void {
  program.command("init").description("write a config and an example event into this folder").action(init);
  const command = program
    .command("migrate")
    .description("apply the migrations, and stamp the database with POSTRIDER_ENV")
    .option("--print", "print the SQL that is due, and change nothing")
    .option("--adopt", "take over another environment's database: pause it, and put it in the sandbox")
    .option("--drop-secrets", "with --adopt, delete what is encrypted, so that the copy needs no key of its source's")
    .option("--live", "take the database out of the sandbox")
    .option("--switch-queue", "move the queue between Postgres and Redis")
    .option("--json", "print JSON")
    .action(() => (command.opts().print ? printMigrations() : applyMigrations(command.optsWithGlobals())));
}
