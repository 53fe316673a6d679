import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { until } from "../../support/until.ts";
import { startProxy } from "./proxy.ts";

export interface Launch {
  name: string;
  /** Node's arguments. */
  args: string[];
  /** Read at each start. */
  env(): Record<string, string>;
  databaseUrl: string;
  redisUrl: string | undefined;
  /** Called when the process ends and nobody asked it to. */
  onExit(report: string): void;
}

/** One place in the fleet: a real process that can be killed and replaced, behind proxies of its own. */
export async function createMember({ name, args, env, databaseUrl, redisUrl, onExit }: Launch) {
  const postgres = await startProxy(databaseUrl);
  const redis = redisUrl ? await startProxy(redisUrl) : undefined;
  let child: ChildProcess | undefined;
  let exited = Promise.resolve<number | null>(0);
  let asked = false;
  let closed = false;
  let lives = 0;
  let log = "";
  const kill = () => void child?.kill("SIGKILL");
  process.setMaxListeners(0).on("exit", kill);

  function launch(nodeArgs: string[] = [], more: object = {}) {
    if (closed) throw new Error(`${name} was started after the run had ended`);
    const stores = { DATABASE_URL: postgres.url, ...(redis && { REDIS_URL: redis.url }) };
    const life = { started: false, ended: false };
    [asked, log] = [false, ""];
    child = spawn(process.execPath, [...nodeArgs, ...args], {
      cwd: import.meta.dirname,
      env: { ...env(), ...stores, ...more, NAME: name, LIFE: String(++lives) },
    });
    for (const stream of [child.stdout, child.stderr])
      stream?.on("data", (chunk) => {
        log = (log + chunk).slice(-100_000);
        life.started ||= String(chunk).includes('"msg":"started"');
      });
    exited = once(child, "close").then(([code]) => {
      life.ended = true;
      if (life.started && !asked) onExit(`${name} exited with ${code}:\n${log.slice(-2000)}`);
      return code;
    });
    return life;
  }

  function stop(signal: NodeJS.Signals) {
    asked = true;
    child?.kill(signal);
    return exited;
  }

  return {
    name,
    postgres,
    redis,
    stop,
    log: () => log,
    signal: (signal: NodeJS.Signals) => child?.kill(signal),
    /** For a command that ends by itself. */
    run: () => launch() && exited,
    async start(nodeArgs?: string[], more?: object) {
      for (let tries = 0; tries < 20; tries++) {
        const life = launch(nodeArgs, more);
        await until(`${name} has started`, () => life.started || life.ended, 90_000);
        if (life.started) return;
        // A role that cannot check its database refuses to start, and is started again as a supervisor would.
        if (!/database|terminating connection|CONNECT|ECONN|QUERY_TIMEOUT/.test(log)) break;
      }
      throw new Error(`${name} did not start:\n${log}`);
    },
    async close() {
      closed = true;
      await stop("SIGKILL");
      process.off("exit", kill);
      postgres.close();
      redis?.close();
    },
  };
}

export type Member = Awaited<ReturnType<typeof createMember>>;
