import { PostriderError } from "@postrider/core";
import { sql } from "drizzle-orm";
import { type Queryable, queryOne } from "./db.ts";
import { MIGRATIONS } from "./migrations/index.ts";

export type Backend = "postgres" | "redis";

export interface Stamp {
  environment: string;
  backend: Backend;
}

export interface Installation extends Stamp {
  id: string;
  secret: string;
}

export interface AppliedMigration {
  version: number;
  breaking: boolean;
}

export async function listAppliedMigrations(db: Queryable): Promise<AppliedMigration[]> {
  const { present } = await queryOne<{ present: boolean }>(
    db,
    sql`select to_regclass('postrider.migration') is not null as present`,
  );
  return present ? db.query(sql`select version, breaking from postrider.migration order by version`) : [];
}

export async function findInstallation(db: Queryable): Promise<Installation | undefined> {
  return (await db.query<Installation>(sql`select id, environment, backend, secret from postrider.installation`))[0];
}

function refuse(message: string): never {
  throw new PostriderError("not_ready", message);
}

export function refuseUnknownBreakingMigration(applied: readonly AppliedMigration[]): void {
  const unknown = applied.find(({ version, breaking }) => breaking && version > MIGRATIONS.length);
  if (unknown)
    refuse(
      `The database has migration ${unknown.version}, which this version of Postrider cannot run on. Upgrade the postrider package.`,
    );
}

export function refuseOtherEnvironment(found: Installation, environment: string): void {
  if (found.environment === environment) return;
  refuse(
    `This database belongs to "${found.environment}", but POSTRIDER_ENV is "${environment}".\n` +
      "If it is a restored copy, run `postrider migrate --adopt`; its backlog will be paused.",
  );
}

export function refuseOtherBackend(found: Installation, backend: Backend): void {
  if (found.backend === backend) return;
  const [where, fix] =
    found.backend === "redis"
      ? ["Redis, but REDIS_URL is not set", "Set it"]
      : ["Postgres, but REDIS_URL is set", "Unset it"];
  refuse(
    `This database keeps its queue in ${where}.\n${fix}, or stop the fleet and run \`postrider migrate --switch-queue\`.`,
  );
}

/** Refuses a database that this process must not run on. A part of the stamp that is left out is not checked. */
export async function requireInstallation(db: Queryable, expected: Partial<Stamp>): Promise<Installation> {
  const applied = await listAppliedMigrations(db);
  refuseUnknownBreakingMigration(applied);
  if (applied.length === 0) refuse("This database has no Postrider schema. Run `postrider migrate`.");
  if (applied.length < MIGRATIONS.length)
    refuse("The database's schema is older than this version of Postrider. Run `postrider migrate`.");
  const found =
    (await findInstallation(db)) ?? refuse("This database has no environment stamp. Run `postrider migrate`.");
  if (expected.environment) refuseOtherEnvironment(found, expected.environment);
  if (expected.backend) refuseOtherBackend(found, expected.backend);
  return found;
}
