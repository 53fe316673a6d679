import { perform, status } from "@postrider/operations";
import { type Db, requireInstallation } from "@postrider/store";
import { loadSettings } from "../config-file.ts";
import { databaseUrl, type GlobalOptions, openDatabase, stamp } from "../environment.ts";
import { attempt, type Finding, ok, skipped, type Verdict } from "./finding.ts";
import { FLEET_CHECKS } from "./fleet.ts";
import { checkConfig, checkTokens } from "./set-up.ts";
import { checkDurability, checkListen, checkRedis, checkTransactions } from "./stores.ts";

export interface DoctorOptions extends GlobalOptions {
  /** In milliseconds. */
  longTransaction: number;
}

/** Changes nothing. A check is skipped only when it needs what an earlier one found missing. */
export async function examine(options: DoctorOptions): Promise<Finding[]> {
  const findings: Finding[] = [];
  const check = async (...args: Parameters<typeof attempt>): Promise<void> =>
    void findings.push(await attempt(...args));
  let db: Db | undefined;
  let migrated: Db | undefined;
  const onServer = (run: (db: Db) => Promise<Verdict>) => () => (db ? run(db) : skipped("It needs the database."));
  const onSchema = (run: (db: Db) => Promise<Verdict>) => () =>
    migrated ? run(migrated) : skipped("It needs the schema.");

  await check("config", async () => checkConfig(await loadSettings(options)));
  await check("tokens", checkTokens);
  await check("database", async () => {
    db = await openDatabase(databaseUrl(), { name: "doctor", connections: 2, timeoutSeconds: 15 });
    return ok("Postgres answers.");
  });
  await check("durability", onServer(checkDurability));
  await check(
    "transactions",
    onServer((open) => checkTransactions(open, options.longTransaction)),
  );
  await check(
    "schema",
    onServer(async (open) => {
      await requireInstallation(open, {});
      migrated = open;
      return ok("It suits this version.");
    }),
  );
  await check(
    "stamp",
    onSchema(async (open) => {
      const { environment, backend } = await requireInstallation(open, stamp());
      return ok(`The database belongs to "${environment}", with its queue in ${backend}.`);
    }),
  );
  const { REDIS_URL } = process.env;
  if (REDIS_URL) await check("queue", () => checkRedis(REDIS_URL), "Check REDIS_URL, and that Redis is up.");
  else
    await check(
      "queue",
      onServer(() => checkListen(databaseUrl())),
    );

  const fleet = migrated && perform({ db: migrated, actor: "doctor", emit() {} }, status, {});
  for (const [name, judge] of Object.entries(FLEET_CHECKS))
    await check(name, async () => (fleet ? judge(await fleet) : skipped("It needs the schema.")));
  await db?.close();
  return findings;
}
