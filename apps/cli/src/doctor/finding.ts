import { messageOf } from "@postrider/core";

export interface Verdict {
  status: "ok" | "warn" | "fail" | "skipped";
  detail: string;
  fix: string | null;
}

export interface Finding extends Verdict {
  check: string;
}

export const ok = (detail: string): Verdict => ({ status: "ok", detail, fix: null });
export const warn = (detail: string, fix: string): Verdict => ({ status: "warn", detail, fix });
export const fail = (detail: string, fix: string): Verdict => ({ status: "fail", detail, fix });
export const skipped = (detail: string): Verdict => ({ status: "skipped", detail, fix: null });

/** A check that throws has failed, and the rest still run. Our errors end with the sentence that is their fix. */
export async function attempt(check: string, run: () => Verdict | Promise<Verdict>, fix?: string): Promise<Finding> {
  try {
    return { check, ...(await run()) };
  } catch (error) {
    const message = messageOf(error);
    const [, cause, own] = (fix === undefined && /^(.*\.)\s+([A-Z].*)$/s.exec(message)) || [];
    return { check, ...fail(cause ?? message, own ?? fix ?? "Correct that, and run `postrider doctor` again.") };
  }
}
