import { readFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { Redis } from "ioredis";
import postgres from "postgres";
import { ROOT, runCli, startRole } from "../test/support/cli.ts";
import { createDatabase, startPostgres, startRedis } from "../test/support/servers.ts";
import type { Build } from "./build.ts";
import { forkChild, now } from "./child.ts";

/** Everything else is at Postgres's defaults, so `fsync` and `synchronous_commit` are on. */
export const POSTGRES_SETTINGS = { shared_buffers: "1GB", max_wal_size: "4GB" };

const IMAGE_OPTIONS = readFileSync(`${ROOT}infra/Dockerfile`, "utf8").match(/(?<=^ENV NODE_OPTIONS=).*/m) ?? [];

export const ADMIN_TOKEN = "the-benchmark-admin-token-on-loopback";

/** A run whose receiver and records disagree proves nothing. */
export class VoidRun extends Error {}

/** The build stopped sending. That is a result, and the message stands for the run's figures. */
export class Stalled extends Error {}

/** How long a build may send nothing. */
export const PATIENCE_MS = 20_000;

const ENCRYPTION_KEY = Buffer.alloc(32, 9).toString("base64");

/** What the receiver has taken since the run began. Times are on the clock of `now`. */
export interface Summary {
  count: number;
  distinct: number;
  first: number;
  last: number;
  busiestSecond: number;
  refused: number;
  /** At `/ordered`, how many came after a later message of their value. */
  overtaken: number;
  /** The messages that are no probes, and the requests to an email API that carried any. */
  ofLoad: number;
  requestsOfLoad: number;
}

export async function startServers() {
  const [pg, redisServer, child] = await Promise.all([
    startPostgres(POSTGRES_SETTINGS),
    startRedis(),
    forkChild("receiver.mjs"),
  ]);
  const redis = new Redis(redisServer.url);
  const admin = postgres(pg.url, { max: 1, onnotice: () => {} });

  /** Returns a function that gives the receiver's count, and throws once that has stood still for `patienceMs`. */
  async function watch(patienceMs = PATIENCE_MS): Promise<() => Promise<number>> {
    const before: number = await child.ask("count");
    let [last, changedAt] = [before, now()];
    return async () => {
      const count: number = await child.ask("count");
      if (count !== last) [last, changedAt] = [count, now()];
      if (now() - changedAt < patienceMs) return count;
      throw new Stalled(`${count > before ? `${count - before}, then ` : ""}nothing in ${patienceMs / 1000} s`);
    };
  }

  const receiver = {
    ...child,
    ...(child.ready as { httpUrl: string; smtpUrl: string; hangingSmtpUrl: string }),
    watch,
    async heard(count: number, patienceMs?: number): Promise<Summary> {
      const counted = await watch(patienceMs);
      while ((await counted()) < count) await setTimeout(100);
      return child.ask("summary");
    },
    /** Returns at `count`, or else with what has come by the end of the window, unless that is nothing. */
    async heardWithin(count: number, windowMs: number): Promise<Summary> {
      const [startedAt, before] = [now(), await child.ask("count")];
      for (let heard = before; heard < count; heard = await child.ask("count")) {
        const waitedMs = now() - startedAt;
        if (heard === before && waitedMs >= PATIENCE_MS) throw new Stalled(`nothing in ${PATIENCE_MS / 1000} s`);
        if (heard > before && waitedMs >= windowMs) break;
        await setTimeout(50);
      }
      return child.ask("summary");
    },
  };

  /** Runs `work` on an empty database, with an empty Redis and receiver. */
  async function withDatabase<T>(work: (url: string) => Promise<T>) {
    const url = await createDatabase(pg.url);
    await Promise.all([redis.flushall(), receiver.ask("reset"), admin`checkpoint`]);
    try {
      return await work(url);
    } finally {
      await admin.unsafe(`drop database ${new URL(url).pathname.slice(1)} with (force)`);
    }
  }

  return {
    admin,
    redis,
    redisUrl: redisServer.url,
    receiver,
    withDatabase,
    async stop() {
      redis.disconnect();
      await admin.end();
      await Promise.all([pg.stop(), redisServer.stop(), child.stop()]);
    },
  };
}

export type Servers = Awaited<ReturnType<typeof startServers>>;
export type Rig = Servers & { build: Build };
export type Role = Awaited<ReturnType<typeof startRole>>;
export type Installation = Awaited<ReturnType<typeof install>>;

export interface FleetOptions {
  channel?: string;
  workers?: number;
  /** The email channel's `concurrency`, for the one measure that asks what raising it costs in a crash. */
  emailCeiling?: number;
  perSecond?: number;
  /** Email goes to a stand-in for this provider, and not by SMTP. */
  emailApi?: "resend" | "postmark";
  /** Where that stand-in is on the receiver, which makes some paths slow or limited. */
  apiPath?: string;
  /** Gives the planner and the workers the heaps that they have in the image, under limits of 512 MiB and 1 GiB. */
  contained?: boolean;
  /** The planner also serves the admin API. */
  admin?: boolean;
  /** The config has a notification for the inbox. */
  inbox?: boolean;
  /** The config has a notification with `orderBy`. */
  ordered?: boolean;
  /** The config has an email with each kind of body. */
  bodies?: boolean;
  tenantProviders?: boolean;
  /** Budgets, a warm-up and a cap for each address, all too wide to be reached. Without it, the brake is off too. */
  guardrails?: boolean;
  /** Webhooks for each tenant. */
  tenantBudget?: number;
}

interface InstallOptions {
  encrypted?: boolean;
}

async function install(rig: Rig, url: string, { encrypted }: InstallOptions) {
  const encryptionKey = encrypted ? ENCRYPTION_KEY : undefined;
  const env = {
    DATABASE_URL: url,
    REDIS_URL: rig.redisUrl,
    POSTRIDER_ENV: "bench",
    POSTRIDER_ADMIN_TOKEN: ADMIN_TOKEN,
    POSTRIDER_ENCRYPTION_KEY: encryptionKey,
  };
  const migrated = await runCli(["migrate"], { bin: rig.build.cli.bin, env });
  if (migrated.code !== 0) throw new Error(migrated.stderr);
  const sql = postgres(url, { max: 8, onnotice: () => {} });
  let roles: Role[] = [];
  let startWorker: () => Promise<Role>;
  let killedPeakMb = 0;
  const workerPeakMb = (): number => Math.max(killedPeakMb, ...roles.slice(1).map((role) => usageOf(role).peakMb));
  const stop = async (signal?: NodeJS.Signals) =>
    void (await Promise.all(roles.splice(0).map((role) => role.stop(signal))));
  return {
    url,
    env,
    sql,
    stop,
    /** Of the largest worker. */
    workerPeakMb,
    createClient: () =>
      rig.build.client.createClient({ databaseUrl: url, environment: env.POSTRIDER_ENV, encryptionKey }),
    async killAndReplaceWorker(): Promise<void> {
      killedPeakMb = workerPeakMb();
      await roles.pop()?.stop("SIGKILL");
      roles.push(await startWorker());
    },
    /** The command that users run, with its default settings and logging. The planner comes first in the list. */
    async start({ channel = "webhook", workers = 1, contained, admin, ...config }: FleetOptions = {}) {
      await stop();
      const nodeArgs = process.env.BENCH_PROFILE ? ["--cpu-prof", `--cpu-prof-dir=${process.env.BENCH_PROFILE}`] : [];
      const options = {
        ...rig.build.cli,
        env: {
          ...env,
          BENCH: JSON.stringify({ smtpUrl: rig.receiver.smtpUrl, httpUrl: rig.receiver.httpUrl, ...config }),
        },
      };
      const heapOf = (role: string) =>
        contained ? [...IMAGE_OPTIONS, `--max-old-space-size=${role === "planner" ? 256 : 512}`] : [];
      const start = (args: string[]) => startRole(args, { ...options, nodeArgs: [...nodeArgs, ...heapOf(args[0])] });
      startWorker = () => start(["worker", channel]);
      roles = await Promise.all([
        start(admin ? ["planner", "--admin-port", "0"] : ["planner"]),
        ...Array.from({ length: workers }, startWorker),
      ]);
      return [...roles];
    },
    /** Stops the fleet, and voids the run unless it recorded exactly what the receiver heard. */
    async reconcile(alreadyStored = 0) {
      // A worker that stops waits for its calls, and those that hang would take their whole timeout.
      await Promise.all([stop(), rig.receiver.ask("hangUp")]);
      const { count, distinct } = await rig.receiver.ask("summary");
      const [{ accepted }] =
        await sql`select count(*)::int - ${alreadyStored}::int as accepted from postrider.delivery where state = 'accepted' and tenant not like 'bad%'`;
      if (count !== accepted || distinct !== count)
        throw new VoidRun(`the receiver heard ${count}, ${distinct} distinct, and ${accepted} were recorded`);
    },
  };
}

export function withInstallation<T>(
  rig: Rig,
  work: (installation: Installation) => Promise<T>,
  options: InstallOptions = {},
) {
  return rig.withDatabase(async (url) => {
    const installation = await install(rig, url, options);
    try {
      return await work(installation);
    } catch (error) {
      await installation.stop("SIGKILL");
      throw error;
    } finally {
      await installation.stop();
      await installation.sql.end();
    }
  });
}

/** From Linux's /proc. */
export function usageOf({ child, output }: Role) {
  if (child.exitCode !== null || child.signalCode) throw new VoidRun(`a role died: ${output.stderr.slice(0, 2000)}`);
  const fields = readFileSync(`/proc/${child.pid}/stat`, "utf8").split(") ")[1].split(" ");
  const peakKb = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, "utf8"))?.[1];
  return { cpuSeconds: (Number(fields[11]) + Number(fields[12])) / 100, peakMb: Number(peakKb) / 1024 };
}

/** The machine's CPU time so far: what it has wanted, and how much of that a virtual machine's host withheld. */
export function cpuTicks() {
  const [user, nice, system, , , irq, softirq, stolen] = readFileSync("/proc/stat", "utf8")
    .split(/\s+/)
    .slice(1)
    .map(Number);
  return { wanted: user + nice + system + irq + softirq + stolen, stolen };
}

export function quantile(values: number[], share: number) {
  return values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(values.length * share))];
}
