import { readFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { Redis } from "ioredis";
import postgres from "postgres";
import { ROOT, runCli, startRole } from "../test/support/cli.ts";
import { createDatabase, startPostgres, startRedis } from "../test/support/servers.ts";
import { forkChild } from "./child.ts";

/** Everything else is at Postgres's defaults, so `fsync` and `synchronous_commit` are on. */
export const POSTGRES_SETTINGS = { shared_buffers: "1GB", max_wal_size: "4GB" };

const IMAGE_OPTIONS = readFileSync(`${ROOT}infra/Dockerfile`, "utf8").match(/(?<=^ENV NODE_OPTIONS=).*/m) ?? [];

export const ADMIN_TOKEN = "the-benchmark-admin-token-on-loopback";

/** A run whose receiver and records disagree proves nothing. */
export class VoidRun extends Error {}

export async function startRig() {
  const [pg, redisServer, child] = await Promise.all([
    startPostgres(POSTGRES_SETTINGS),
    startRedis(),
    forkChild("receiver.mjs"),
  ]);
  const redis = new Redis(redisServer.url);
  const admin = postgres(pg.url, { max: 1, onnotice: () => {} });
  const receiver = {
    ...child,
    ...(child.ready as { httpUrl: string; smtpUrl: string }),
    /** Gives up only when nothing has arrived for a minute. */
    async heard(count: number) {
      for (let last = 0, idle = 0; last < count; await setTimeout(100)) {
        const heard = await child.ask("count");
        idle = heard === last ? idle + 1 : 0;
        if (idle > 600) throw new VoidRun(`the receiver heard ${heard} of ${count}`);
        last = heard;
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

export type Rig = Awaited<ReturnType<typeof startRig>>;
export type Role = Awaited<ReturnType<typeof startRole>>;
export type Installation = Awaited<ReturnType<typeof install>>;

interface FleetOptions {
  channel?: string;
  workers?: number;
  concurrency?: number;
  perSecond?: number;
  /** Email goes to a stand-in for Resend, and not by SMTP. */
  emailApi?: boolean;
  /** Where that stand-in is on the receiver, which makes some paths slow or limited. */
  apiPath?: string;
  /** Gives the planner and the workers the heaps that they have in the image, under limits of 512 MiB and 1 GiB. */
  contained?: boolean;
  /** The planner also serves the admin API. */
  admin?: boolean;
  /** The config has a notification for the inbox. */
  inbox?: boolean;
}

async function install(rig: Rig, url: string) {
  const env = {
    DATABASE_URL: url,
    REDIS_URL: rig.redisUrl,
    POSTRIDER_ENV: "bench",
    POSTRIDER_ADMIN_TOKEN: ADMIN_TOKEN,
  };
  const migrated = await runCli(["migrate"], { env });
  if (migrated.code !== 0) throw new Error(migrated.stderr);
  const sql = postgres(url, { max: 8, onnotice: () => {} });
  let roles: Role[] = [];
  const stop = async () => void (await Promise.all(roles.splice(0).map((role) => role.stop())));
  return {
    url,
    env,
    sql,
    stop,
    /** The command that users run, with its default settings and logging. The planner comes first in the list. */
    async start({ channel = "webhook", workers = 1, contained, admin, ...config }: FleetOptions = {}) {
      await stop();
      const nodeArgs = process.env.BENCH_PROFILE ? ["--cpu-prof", `--cpu-prof-dir=${process.env.BENCH_PROFILE}`] : [];
      const options = {
        cwd: `${ROOT}bench`,
        env: {
          ...env,
          BENCH: JSON.stringify({ smtpUrl: rig.receiver.smtpUrl, httpUrl: rig.receiver.httpUrl, ...config }),
        },
      };
      const commands = [
        admin ? ["planner", "--admin-port", "0"] : ["planner"],
        ...Array.from({ length: workers }, () => ["worker", channel]),
      ];
      const heapOf = (role: string) =>
        contained ? [...IMAGE_OPTIONS, `--max-old-space-size=${role === "planner" ? 256 : 512}`] : [];
      roles = await Promise.all(
        commands.map((args) => startRole(args, { ...options, nodeArgs: [...nodeArgs, ...heapOf(args[0])] })),
      );
      return [...roles];
    },
    /** Stops the fleet, and voids the run unless it recorded exactly what the receiver heard. */
    async reconcile(alreadyStored = 0) {
      await stop();
      const { count, distinct } = await rig.receiver.ask("summary");
      const [{ accepted }] =
        await sql`select count(*)::int - ${alreadyStored}::int as accepted from postrider.delivery where state = 'accepted' and tenant not like 'bad%'`;
      if (count !== accepted || distinct !== count)
        throw new VoidRun(`heard ${count}, ${distinct} distinct, and recorded ${accepted}`);
    },
  };
}

export function withInstallation<T>(rig: Rig, work: (installation: Installation) => Promise<T>) {
  return rig.withDatabase(async (url) => {
    const installation = await install(rig, url);
    try {
      return await work(installation);
    } finally {
      await installation.stop();
      await installation.sql.end();
    }
  });
}

/** From Linux's /proc. */
export function usageOf({ child }: Role) {
  const fields = readFileSync(`/proc/${child.pid}/stat`, "utf8").split(") ")[1].split(" ");
  const peakKb = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, "utf8"))?.[1];
  return { cpuSeconds: (Number(fields[11]) + Number(fields[12])) / 100, peakMb: Number(peakKb) / 1024 };
}

export function quantile(values: number[], share: number) {
  return values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(values.length * share))];
}
