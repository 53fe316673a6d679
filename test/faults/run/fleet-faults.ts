import { rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { freePort } from "../../support/servers.ts";
import { until } from "../../support/until.ts";
import { WIRE } from "../rig/proxy.ts";
import type { Rig } from "../rig/rig.ts";
import { type Fault, fired, MOMENT_MS, type Scene } from "./fault.ts";
import { PATIENCE_MS } from "./stage.ts";

// A sleep in this file is how long a fault lasts. Recovery is waited for by the stage, on a condition.

const everyone = ({ stage }: Scene) => stage.all("worker", "planner", "ingest", "publisher");

/** Webhooks, because the emails that wait may all be for Resend, which would hide a repeat. */
const WAITING_WEBHOOKS = "*:webhook:wait";

/** Runs the command at an instant when jobs are waiting, so that it has something to lose or to keep. */
function whileJobsWait({ redisAdmin }: Rig, command: "flushall" | "save") {
  return until(
    "jobs wait in Redis",
    async () => {
      const waiting = (keys: unknown) => (keys as string[]).length > 0;
      if (!waiting(await redisAdmin.keys(WAITING_WEBHOOKS))) return false;
      return waiting((await redisAdmin.pipeline().keys(WAITING_WEBHOOKS)[command]().exec())?.[0][1]);
    },
    MOMENT_MS,
  );
}

async function restartRedis({ redis }: Rig, downMs: number) {
  await redis.halt();
  await setTimeout(downMs);
  await redis.start();
  rmSync(join(redis.folder, "dump.rdb"), { force: true });
}

async function withMemory({ redisAdmin }: Rig, policy: string, bytes: number, work: () => Promise<unknown>) {
  await redisAdmin.config("SET", "maxmemory-policy", policy, "maxmemory", bytes);
  await work();
  await redisAdmin.config("SET", "maxmemory", 0);
}

async function evict(rig: Rig) {
  const stat = async (name: string) => Number(new RegExp(`${name}:(\\d+)`).exec(await rig.redisAdmin.info())?.[1]);
  const before = await stat("evicted_keys");
  await withMemory(rig, "allkeys-random", await stat("used_memory"), () =>
    until("Redis has evicted keys", async () => {
      // Its clients' buffers come and go, so a limit that was set once may never be met again.
      await rig.redisAdmin.config("SET", "maxmemory", await stat("used_memory"));
      // Another user of the same Redis, whose writes push ours out.
      await rig.redisAdmin.set(`other:${performance.now()}`, Buffer.alloc(50_000), "PX", 500).catch(() => {});
      return (await stat("evicted_keys")) > before + 50;
    }),
  );
}

const onRedis = (name: string, work: (scene: Scene) => Promise<unknown>): Fault => ({
  name: `Redis ${name}`,
  lane: "stores",
  needsRedis: true,
  strike: (scene: Scene) => scene.disturb(scene.stage.all("worker", "planner"), () => work(scene)),
});

const onPostgres = (name: string, work: (scene: Scene) => Promise<unknown>): Fault => ({
  name: `Postgres ${name}`,
  lane: "stores",
  async strike(scene: Scene) {
    await scene.disturb(everyone(scene), () => work(scene));
    await scene.stage.noteInFlight();
  },
});

async function blackHole({ stage, random }: Scene, store: "postgres" | "redis") {
  const cures = stage.all("worker", "planner", "ingest").map((member) => member[store]?.blackHole());
  await Promise.all([stage.noteInFlight(), setTimeout(2000 + random.below(3000))]);
  for (const cure of cures) cure?.();
}

/** As after a failover, a session that began while the database was read-only stays so until it is replaced. */
async function readOnlySpell(scene: Scene) {
  const { rig, stage, random } = scene;
  // The rig's own pool is filled first, so that none of its sessions begins in the spell.
  const [[{ name }]] = await Promise.all(
    [1, 2, 3].map(() => rig.sql`select current_database() as name, pg_sleep(0.05)`),
  );
  await rig.sql.unsafe(`alter database ${name} set default_transaction_read_only = on`);
  for (const member of everyone(scene)) member.postgres.cut();
  await setTimeout(1000 + random.below(2000));
  await rig.sql.begin("read write", (tx) => tx.unsafe(`alter database ${name} reset default_transaction_read_only`));
  // An application's pool is its own to mend.
  for (const publisher of stage.all("publisher")) publisher.postgres.cut();
}

export const FLEET_FAULTS: Fault[] = [
  onRedis("emptied", ({ rig }) => whileJobsWait(rig, "flushall")),
  onRedis("restarted", ({ rig, random }) => restartRedis(rig, random.below(2000))),
  onRedis("evicting", ({ rig }) => evict(rig)),
  onRedis("out of memory", ({ rig }) => withMemory(rig, "noeviction", 1, () => setTimeout(1500))),
  onRedis("rolled back", async ({ rig }) => {
    await whileJobsWait(rig, "save");
    // The fleet works on, so that the snapshot is stale when Redis loads it.
    await setTimeout(2000);
    await restartRedis(rig, 0);
  }),
  onRedis("demoted to a replica", async ({ rig, random }) => {
    await rig.redisAdmin.replicaof("127.0.0.1", await freePort());
    await setTimeout(1000 + random.below(2000));
    await rig.redisAdmin.replicaof("NO", "ONE");
  }),
  onRedis("black-holed", (scene) => blackHole(scene, "redis")),
  onPostgres("black-holed", (scene) => blackHole(scene, "postgres")),
  onPostgres("connections cut", async (scene) => {
    for (const member of everyone(scene)) member.postgres.cut();
  }),
  onPostgres("crashed", async ({ rig, random }) => {
    await rig.database.halt();
    await setTimeout(random.below(2000));
    await rig.database.start();
  }),
  onPostgres("stopped cleanly", async ({ rig }) => {
    await rig.database.halt("SIGINT");
    await rig.database.start();
  }),
  onPostgres("read-only", readOnlySpell),
  {
    name: "replay killed, then two at once",
    lane: "outside",
    async strike({ rig, random }) {
      const operator = () => rig.role("operator", "dlq", "replay", "--all", "--yes");
      const first = await operator();
      let killed = false;
      void first.postgres.aim(WIRE.replay, random.pick(["before", "committed"]), () => {
        killed = true;
        void first.stop("SIGKILL");
        return "cut";
      });
      // A replay that finds no dead letter, or no Postgres, ends before its moment.
      await until("a replay is killed", () => first.run().then(() => killed), MOMENT_MS);
      await Promise.all([1, 2].map(async () => (await operator()).run()));
    },
  },
  {
    name: "rolling deploy",
    lane: "outside",
    async strike({ rig, stage, random, disturb }) {
      // The application goes first, and publishes a notification that no role knows yet.
      const release = rig.deployed.release + 1;
      await until("the application is deployed", () => rig.sql`update app.control set release = ${release}`);
      rig.deployed.release = release;
      const roll = async (members: ReturnType<typeof stage.all>) => {
        for (const member of random.shuffle(members))
          await stage.alone(member, () =>
            disturb([member], async () => {
              await fired(member.stop("SIGTERM"), PATIENCE_MS);
              await member.start();
            }),
          );
      };
      await Promise.all([roll(stage.all("worker")), roll(stage.all("planner"))]);
    },
  },
];
