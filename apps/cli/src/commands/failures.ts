import type { InputOf, Operation, Resolved, ResultOf } from "@postrider/operations";
import { describeReason, dlq, uncertain } from "@postrider/operations";
import type { Command } from "commander";
import { confirm, count, progress, show, table } from "../output.ts";
import { action } from "../session.ts";
import { readTime, subcommand } from "./flags.ts";
import { listAction } from "./lists.ts";

type Resolving = Operation<typeof dlq.discard.input, Resolved>;
type Selection = InputOf<Resolving> & { yes?: boolean };

function narrowing(group: Command, name: string, description: string): Command {
  return subcommand(group, name, description, ["channel", "provider", "notification", "tenant", "reason"])
    .option("--cause <id>", "only this cause, as `causes` lists it")
    .option("--since <time>", 'failed at or after this time, or this long ago ("2h")', readTime)
    .option("--until <time>", "failed before this time", readTime);
}

function selecting(group: Command, name: string, description: string): Command {
  return narrowing(group, name, description).argument("[ids...]", "deliveries' ids").option("--all", "every one");
}

const brief = (detail: string | null): string | undefined => detail?.replace(/\s+/g, " ").slice(0, 100);

function addCauses(group: Command, operation: typeof dlq.causes | typeof uncertain.causes, none: string): void {
  action(narrowing(group, "causes", "count them by cause, largest first"), async ({ call, options, json }) =>
    show({ json }, await call(operation, options), ({ causes }) => {
      if (causes.length === 0) return [none];
      return table(causes, {
        CAUSE: (it) => it.cause,
        COUNT: (it) => it.count,
        NOTIFICATION: (it) => it.notification,
        CHANNEL: (it) => it.channel,
        PROVIDER: (it) => it.provider,
        REASON: (it) => it.reason,
        EXAMPLE: (it) => brief(it.detail),
      });
    }),
  );
}

const named = (ids: string[]): { ids?: string[] } => (ids.length > 0 ? { ids } : {});

function addList(group: Command, operation: typeof dlq.list | typeof uncertain.list, none: string): void {
  listAction(selecting(group, "list", "list them, newest first"), operation, named, (items) => {
    if (items.length === 0) return [none];
    return table(items, {
      ID: (it) => it.id,
      SINCE: (it) => it.changedAt,
      TENANT: (it) => it.tenant,
      NOTIFICATION: (it) => it.notification,
      KEY: (it) => it.idempotencyKey,
      RECIPIENT: (it) => it.recipient || null,
      ADDRESS: (it) => it.address,
      CHANNEL: (it) => it.channel,
      REASON: (it) => it.reason,
      DETAIL: (it) => brief(it.detail),
    });
  });
}

interface Words {
  verb: string;
  done: string;
  things(number: number): string;
  risk: string;
}

function addResolution(command: Command, operation: Resolving, { verb, done, things, risk }: Words): void {
  const describe = ({ count: number, expired, erased, cancelled, dryRun }: Resolved): string[] => [
    dryRun ? `Would ${verb.toLowerCase()} ${things(number)}.` : `${done} ${things(number)}.`,
    ...(expired > 0 ? [`Left ${expired} whose deadline had passed. --ignore-deadline sends those too.`] : []),
    ...(erased > 0 ? [`Left ${erased} whose content retention has erased. Publish those again.`] : []),
    ...(cancelled > 0
      ? [`Left ${cancelled} that a cancel has stopped. Publish those under a new key if they should go.`]
      : []),
  ];
  action<Selection>(
    command.option("--dry-run", "count them, and change nothing").option("-y, --yes", "skip the question"),
    async ({ call, options: { yes, ...options }, args, json }) => {
      const selection = { ...options, ...named(args) };
      const counted = await call(operation, { ...selection, dryRun: true });
      if (options.dryRun) return show({ json }, counted, describe);
      if (!yes && counted.count > 0) await confirm(`${verb} ${things(counted.count)}? ${risk}`);
      const report = progress();
      const resolved = await call(operation, { ...selection, asOf: counted.asOf }, (soFar, total) =>
        report(`${done} ${soFar} of ${total}`),
      );
      const someMissing = args.length > resolved.count + resolved.expired + resolved.erased + resolved.cancelled;
      const missing = `Some of those ids are not in \`${command.parent?.name()} list\`. \`postrider timeline ID\` says where they stand.`;
      show({ json }, resolved, () => [...describe(resolved), ...(someMissing ? [missing] : [])]);
    },
  );
}

function describeDelivery(delivery: ResultOf<typeof dlq.show>): string[] {
  const { id, notification, recipient, channel, tenant, idempotencyKey, state, reason, detail, payload, history } =
    delivery;
  return [
    `${id}: ${notification} to ${recipient} by ${channel} (tenant ${tenant}, key ${idempotencyKey})`,
    `State: ${state}${reason ? `, ${reason}: ${describeReason(reason, detail)}` : ""}`,
    `Payload: ${payload === null ? "not shown, since it is sensitive, erased or a digest's" : JSON.stringify(payload)}`,
    ...(history.length === 0
      ? ["No provider was called."]
      : table(history, {
          AT: (it) => it.at,
          PROVIDER: (it) => it.provider,
          OUTCOME: (it) => it.outcome,
          CODE: (it) => it.code,
          DETAIL: (it) => it.detail,
        })),
  ];
}

export function addFailureCommands(program: Command): void {
  const dead = program.command("dlq").description("dead letters: deliveries that are known not to have gone out");
  const letters = (number: number): string => count(number, "dead letter");
  addList(dead, dlq.list, "No dead letters.");
  addCauses(dead, dlq.causes, "No dead letters.");
  action(
    dead.command("show").description("show deliveries, with their attempts").argument("<ids...>"),
    async ({ call, args, json }) => {
      const found = await Promise.all(args.map((id) => call(dlq.show, { id })));
      show({ json }, found.length === 1 ? found[0] : found, () => found.flatMap(describeDelivery));
    },
  );
  const replay = selecting(dead, "replay", "send them again");
  replay.option("--ignore-deadline", "send those that expired, too");
  addResolution(replay, dlq.replay, {
    verb: "Replay",
    done: "Replayed",
    things: letters,
    risk: "They will be sent now.",
  });
  addResolution(selecting(dead, "discard", "give up on them"), dlq.discard, {
    verb: "Discard",
    done: "Discarded",
    things: letters,
    risk: "They can never be replayed afterwards.",
  });

  const doubtful = program.command("uncertain").description("deliveries that may or may not have gone out");
  const things = (number: number): string => count(number, "uncertain delivery", "uncertain deliveries");
  addList(doubtful, uncertain.list, "No uncertain deliveries.");
  addCauses(doubtful, uncertain.causes, "No uncertain deliveries.");
  addResolution(selecting(doubtful, "resend", "send them again, at the risk of a duplicate"), uncertain.resend, {
    verb: "Resend",
    done: "Resent",
    things,
    risk: "Anyone who did get the first will get it twice.",
  });
  const markSent = selecting(doubtful, "mark-sent", "record them as accepted, at the risk of a loss");
  addResolution(markSent, uncertain.markSent, {
    verb: "Mark as sent",
    done: "Marked as sent",
    things,
    risk: "Anyone who did not get it never will.",
  });
}
