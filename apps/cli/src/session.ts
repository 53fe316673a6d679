import { type Emit, type ErrorCode, messageOf, PostriderError, type Settings } from "@postrider/core";
import { databaseUrl, openDatabase, stamp } from "@postrider/fleet";
import { type Context, type InputOf, type Operation, perform, type ResultOf } from "@postrider/operations";
import { type Db, requireInstallation } from "@postrider/store";
import type { Command } from "commander";
import { findSettings } from "./config-file.ts";
import { DEV_OVERRIDES, type DevAddress, findDevAddress } from "./dev-address.ts";
import { actorOf, type GlobalOptions, loadDotEnv, namesADatabase } from "./environment.ts";
import { answerFromDev, tell } from "./output.ts";

/** A command's way to the store: the database, or the admin API of a `postrider dev` in this folder. */
export interface Session {
  call<O extends Operation>(operation: O, input: InputOf<O>, onProgress?: Context["onProgress"]): Promise<ResultOf<O>>;
  settings: Settings | undefined;
  /** Absent under `dev`. */
  db?: Db;
}

function throughDev({ url, token }: DevAddress, actor: string): Session["call"] {
  return async <O extends Operation>({ name, method }: O, input: InputOf<O>) => {
    const pairs = Object.entries(input as object).flatMap(([field, value]) =>
      [value ?? []].flat().map((one): [string, string] => [field, String(one)]),
    );
    const response = await fetch(`${url}/v1/${name}${method === "GET" ? `?${new URLSearchParams(pairs)}` : ""}`, {
      method,
      headers: {
        authorization: `Bearer ${token}`,
        "content-type": "application/json",
        "postrider-actor": encodeURIComponent(actor),
      },
      body: method === "POST" ? JSON.stringify(input) : null,
    }).catch((error: unknown) => {
      const fix = "Start it again, or delete .postrider/dev.json.";
      throw new PostriderError("not_ready", `\`postrider dev\` does not answer at ${url} (${messageOf(error)}).`, {
        fix,
      });
    });
    const body = (await response.json()) as { error: { code: ErrorCode; message: string } };
    if (!response.ok) throw new PostriderError(body.error.code, body.error.message);
    return body as ResultOf<O>;
  };
}

export interface SessionNeeds {
  /** An operator must be able to act from a machine that lacks the providers' secrets, so most commands load no config. */
  config?: boolean | "if it loads";
}

type Work = (session: Session) => Promise<void>;

async function withDev(dev: DevAddress, options: GlobalOptions, needs: SessionNeeds, work: Work): Promise<void> {
  loadDotEnv();
  // `dev` checks what it is sent against its last good config, so a broken edit need not stop a command.
  const settings = needs.config ? await findSettings(options, DEV_OVERRIDES).catch(() => undefined) : undefined;
  const notice = answerFromDev();
  await work({ settings, call: throughDev(dev, actorOf(options)) }).catch((error: unknown) => {
    tell(notice);
    throw error;
  });
}

async function withSession(options: GlobalOptions, needs: SessionNeeds, work: Work): Promise<void> {
  // A pause or an erasure that was meant for production must not succeed on the store in memory.
  const dev = namesADatabase(options) ? undefined : findDevAddress();
  if (dev) return withDev(dev, options, needs, work);
  const loading = needs.config ? findSettings(options) : undefined;
  const settings = await (needs.config === true ? loading : loading?.catch(() => undefined));
  const actor = actorOf(options);
  const url = databaseUrl();
  const { environment } = stamp();
  const db = await openDatabase(url, { name: "command", connections: 3 });
  try {
    await requireInstallation(db, { environment });
    // Hooks run in the fleet's processes, not on an operator's machine.
    const emit: Emit = () => {};
    await work({
      db,
      settings,
      call: (operation, input, onProgress) =>
        perform({ db, actor, caller: "operator", emit, settings, onProgress }, operation, input),
    });
  } finally {
    await db.close();
  }
}

export interface Invocation<Options> extends Session {
  /** The command's own options, without `--json`. */
  options: Options;
  args: string[];
  json: boolean;
}

/** Finishes a command that works on the store. */
export function action<Options = object>(
  command: Command,
  run: (invocation: Invocation<Options>) => Promise<void>,
  needs: SessionNeeds = {},
): void {
  command.option("--json", "print JSON").action(() => {
    const { json = false, ...options } = command.opts();
    return withSession(command.optsWithGlobals(), needs, (session) =>
      run({ ...session, options: options as Options, args: command.args, json }),
    );
  });
}
