import { setImmediate } from "node:timers/promises";
import { type Logger, messageOf } from "@postrider/core";

export interface Loop {
  /** Runs the step as soon as it is free. Resolves when a run that began after this call has finished. */
  wake(): Promise<void>;
  /** Resolves when the step in progress has finished. */
  stop(): Promise<void>;
}

export const AT_ONCE = 0;
export const WHEN_WOKEN = Number.POSITIVE_INFINITY;

const AFTER_ERROR_MS = 1000;

/** Runs `step` again after the milliseconds that it returns. A failure is logged and tried again, never fatal. */
export function startLoop(name: string, log: Logger, step: () => Promise<number>): Loop {
  let stopped = false;
  let waiting: (() => void)[] = [];
  let interrupt: (() => void) | undefined;

  function rest(ms: number, wakeable: boolean): Promise<void> {
    return new Promise((resolve) => {
      const timer = ms === WHEN_WOKEN ? undefined : setTimeout(resolve, ms);
      interrupt = () => {
        if (!wakeable && !stopped) return;
        clearTimeout(timer);
        resolve();
      };
    });
  }

  async function run(): Promise<void> {
    await setImmediate();
    while (!stopped) {
      const served = waiting;
      waiting = [];
      const restMs = await step().catch((error: unknown) => {
        log.warn({ loop: name, error: messageOf(error) }, "a step failed, and will be tried again");
      });
      // A step that has more to do right away has not finished what it was woken for.
      if (restMs === AT_ONCE) waiting = served.concat(waiting);
      else for (const resolve of served) resolve();
      if (stopped) break;
      if (restMs === undefined) await rest(AFTER_ERROR_MS, false);
      else await (restMs === AT_ONCE || waiting.length > 0 ? setImmediate() : rest(restMs, true));
    }
    for (const resolve of waiting) resolve();
  }

  const running = run();
  return {
    wake() {
      if (stopped) return running;
      interrupt?.();
      return new Promise((resolve) => waiting.push(resolve));
    },
    stop() {
      stopped = true;
      interrupt?.();
      return running;
    },
  };
}
