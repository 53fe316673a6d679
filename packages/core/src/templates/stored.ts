import type { Channel } from "../channels/index.ts";
import type { Sources } from "../definitions/channel-templates.ts";
import { messageOf } from "../values/index.ts";
import type { CompiledChannel } from "./compile.ts";
import { type ChannelWording, overlay } from "./wording.ts";

/** Wording that goes before the code's. Its tenant is empty if it is for all. */
export interface StoredTemplate {
  tenant: string;
  locale: string;
  fields: Sources;
}

/** Why the code can no longer use these fields, as after a deploy that took a variable away. */
export function storedProblem(code: CompiledChannel, fields: unknown): string | undefined {
  try {
    code.checkStored(fields);
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}

type OnProblem = (template: StoredTemplate, problem: string) => void;

/** In each locale, a tenant's own goes before the one for all, and that before the code's. One with a problem is left out. */
export function wordingInForce(
  channel: Channel,
  code: CompiledChannel,
  stored: readonly StoredTemplate[],
  onProblem?: OnProblem,
): ChannelWording {
  const wording = { standard: code.wording.standard, locales: { ...code.wording.locales } };
  for (const template of stored.toSorted((a, b) => a.tenant.length - b.tenant.length)) {
    const { locale, fields } = template;
    const problem = storedProblem(code, fields);
    if (problem) {
      onProblem?.(template, problem);
      continue;
    }
    const isStandard = locale === code.standard.locale;
    if (isStandard) wording.standard = overlay(channel, wording.standard, fields);
    const own = wording.locales[locale];
    if (own || !isStandard) wording.locales[locale] = overlay(channel, own ?? {}, fields);
  }
  return wording;
}

export function withStoredTemplates(
  channel: Channel,
  code: CompiledChannel,
  stored: readonly StoredTemplate[],
  onProblem?: OnProblem,
): CompiledChannel {
  return stored.length === 0 ? code : code.reword(wordingInForce(channel, code, stored, onProblem));
}
