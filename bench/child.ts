import { fork } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";

/** Milliseconds on the clock that the receiver uses too. */
export const now = () => Number(process.hrtime.bigint()) / 1e6;

/** Forks a script that says when it is ready, and then answers questions. */
export async function forkChild(script: string, options: object = {}) {
  const child = fork(fileURLToPath(new URL(script, import.meta.url)), [JSON.stringify(options)], { execArgv: [] });
  const died = once(child, "exit").then(([code]) => Promise.reject(new Error(`${script} exited with ${code}`)));
  const [{ ready }] = await Promise.race([once(child, "message"), died]);
  const waiting = new Map();
  let asked = 0;
  child.on("message", ({ id, answer }: { id: number; answer: unknown }) => waiting.get(id)(answer));
  return {
    ready,
    ask(question: string, argument?: unknown) {
      const id = asked++;
      child.send({ id, question, argument });
      return new Promise<ReturnType<typeof JSON.parse>>((resolve, reject) => {
        waiting.set(id, resolve);
        died.catch(reject);
      });
    },
    async stop() {
      child.kill("SIGKILL");
      await died.catch(() => {});
    },
  };
}
