import type { Group, Language, Unsubscription } from "@postrider/core";
import {
  ALL,
  languageFor,
  listOffered,
  localeSchema,
  menuOf,
  messageOf,
  PROMOTIONAL,
  readUnsubscribeToken,
  UNSUBSCRIBE_PATH,
} from "@postrider/core";
import type { Server } from "@postrider/http";
import type { FastifyReply, FastifyRequest } from "fastify";
import Negotiator from "negotiator";
import { z } from "zod";
import type { IngestOptions } from "./options.ts";
import { type PageData, renderPage } from "./unsubscribe-page.ts";
import { applyPress, findLinkHolder, type Press } from "./unsubscribe-presses.ts";
import { describePage } from "./unsubscribe-view.ts";

interface Route {
  /** The page's forms add `scope`, `channel` and `subscribe`, and lead back to it with `saved` and `channel`. */
  Querystring: Partial<Record<"token" | "scope" | "channel" | "subscribe" | "saved", unknown>>;
}

const LANGUAGES_READ = 10;

function acceptedLocales({ headers }: FastifyRequest): string[] {
  const tags = new Negotiator({ headers }).languages().slice(0, LANGUAGES_READ);
  return tags.flatMap((tag) => localeSchema.safeParse(tag).data ?? []);
}

/** Undefined if it names anything that the link's page does not offer. */
function readPress(groups: Group[], query: Route["Querystring"]): Press | undefined {
  const group = groups.find(({ scope }) => scope === query.scope);
  if (!group && query.scope !== PROMOTIONAL) return undefined;
  const channels = (group ? [group] : groups).flatMap(({ items }) => items.flatMap((it) => it.channels));
  const channel = query.channel === undefined ? ALL : channels.find((it) => it === query.channel);
  return channel && { group, channel, subscribe: query.subscribe === "true" };
}

function sendPage(reply: FastifyReply, status: number, language: Language, data: PageData): FastifyReply {
  return reply
    .code(status)
    .headers({
      "content-type": "text/html; charset=utf-8",
      "content-security-policy":
        "default-src 'none'; style-src 'unsafe-inline'; form-action 'self'; frame-ancestors 'none'",
      "referrer-policy": "no-referrer",
      "cache-control": "no-store",
    })
    .send(renderPage(language, data));
}

export function serveUnsubscribe(server: Server, { db, settings, installation, log }: IngestOptions): void {
  const menu = menuOf(settings);

  function sendBroken(request: FastifyRequest, reply: FastifyReply): FastifyReply {
    return sendPage(reply, 400, languageFor(menu, acceptedLocales(request)), { broken: true });
  }

  async function answer(
    request: FastifyRequest<Route>,
    reply: FastifyReply,
    link: Unsubscription,
    token: string,
  ): Promise<FastifyReply> {
    const { method, query } = request;
    const groups = listOffered(menu, link.scope);
    // Link scanners follow every URL in a message, so only a POST changes anything.
    const isPost = method === "POST";
    if (isPost && query.scope !== undefined) {
      const press = readPress(groups, query);
      if (!press) return sendBroken(request, reply);
      await applyPress(db, link, groups, press);
      // So that reloading the page, or going back to it, presses nothing again.
      const next = new URLSearchParams({ token, saved: String(query.scope), channel: press.channel });
      return reply.redirect(`?${next}`, 303);
    }
    // One click in a mail client, whose answer must not be a redirect.
    if (isPost) await applyPress(db, link, groups, { group: groups[0], channel: ALL, subscribe: false });
    const reader = await findLinkHolder(db, link);
    const language = languageFor(menu, [...reader.locales, ...acceptedLocales(request)]);
    const saved = isPost ? { scope: link.scope, channel: ALL } : { scope: query.saved, channel: query.channel };
    return sendPage(reply, 200, language, describePage({ menu, groups, reader, language, token, saved }));
  }

  async function handle(request: FastifyRequest<Route>, reply: FastifyReply): Promise<FastifyReply> {
    const token = String(request.query.token);
    const link = readUnsubscribeToken(installation.secret, token);
    if (!link) return sendBroken(request, reply);
    try {
      return await answer(request, reply, link, token);
    } catch (error) {
      log.error({ route: UNSUBSCRIBE_PATH, error: messageOf(error) }, "a request failed");
      const language = languageFor(menu, acceptedLocales(request));
      return sendPage(reply.header("retry-after", 60), 503, language, {
        down: true,
        token,
        repeatsPost: request.method === "POST",
      });
    }
  }

  const querystring = z.object({ token: z.string() });
  const response = { 200: "The preferences page", 400: "The link is not valid", 503: "A page that says to try again" };
  const route = (summary: string) => ({ schema: { summary, querystring, response }, bodyLimit: 16 * 1024 });
  server.get<Route>(UNSUBSCRIBE_PATH, route("Shows the preferences page, and changes nothing"), handle);
  server.post<Route>(UNSUBSCRIBE_PATH, route("Unsubscribes, as in RFC 8058"), handle);
}
