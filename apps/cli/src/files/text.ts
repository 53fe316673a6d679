import { createReadStream } from "node:fs";
import { getBOMEncoding, TextDecoder } from "@exodus/bytes/encoding.js";
import { messageOf, PostriderError } from "@postrider/core";
import { faultAt, fileName, STANDARD_INPUT } from "./fault.ts";

/** Pieces of a file's text, in which every line ends with "\n". */
export type Text = AsyncIterable<string>;

const LONGEST_BOM = 3;

const OPEN_PROBLEMS: Record<string, string> = {
  ENOENT: 'there is no such file; check the path, or give "-" to read standard input',
  EISDIR: "is a directory; name a file in it",
  EACCES: "may not be read by this user; change its permissions",
};

export function countLineBreaks(text: string): number {
  let count = 0;
  for (let at = text.indexOf("\n"); at !== -1; at = text.indexOf("\n", at + 1)) count++;
  return count;
}

/** The first piece holds the whole byte-order mark, however a pipe split it. The last one is marked. */
async function* readBytes(path: string): AsyncGenerator<{ bytes: Buffer; last: boolean }> {
  let head: Buffer | undefined = Buffer.alloc(0);
  try {
    for await (const chunk of path === STANDARD_INPUT ? process.stdin : createReadStream(path)) {
      const bytes: Buffer = head ? Buffer.concat([head, chunk]) : chunk;
      head = head && bytes.length < LONGEST_BOM ? bytes : undefined;
      if (!head) yield { bytes, last: false };
    }
  } catch (cause) {
    const problem =
      OPEN_PROBLEMS[(cause as NodeJS.ErrnoException).code ?? ""] ??
      `cannot be read (${messageOf(cause)}); check the path`;
    throw new PostriderError("invalid_input", `${fileName(path)}: ${problem}`, { cause });
  }
  yield { bytes: head ?? Buffer.alloc(0), last: true };
}

/**
 * Reads UTF-8, or UTF-16 with its byte-order mark. Anything else is refused: a file does not say which legacy code
 * page it is in, and a wrong guess would change ids and names.
 */
export async function* readText(path: string): AsyncGenerator<string> {
  let decoders: Record<"strict" | "lenient", InstanceType<typeof TextDecoder>> | undefined;
  let line = 1;
  let afterReturn = false;
  for await (const { bytes, last } of readBytes(path)) {
    if (!decoders) {
      const encoding = getBOMEncoding(bytes) ?? "utf-8";
      decoders = { strict: new TextDecoder(encoding, { fatal: true }), lenient: new TextDecoder(encoding) };
    }
    // The strict decoder says whether bytes are invalid, and only the lenient one shows where.
    const decoded = decoders.lenient.decode(bytes, { stream: !last });
    const text = (afterReturn ? decoded.replace(/^\n/, "") : decoded).replace(/\r\n?/g, "\n");
    if (decoded) afterReturn = decoded.endsWith("\r");
    const lineOf = (character: string): number => line + countLineBreaks(text.slice(0, text.indexOf(character)));

    if (text.includes("\0")) {
      const cause = "holds a NUL byte, as a workbook, an archive or UTF-16 without a byte-order mark does";
      throw faultAt(path, lineOf("\0"), `${cause}; save it as UTF-8 text (in Excel, "CSV UTF-8")`);
    }
    try {
      decoders.strict.decode(bytes, { stream: !last });
    } catch {
      const cause = `holds bytes that are not valid ${decoders.strict.encoding.toUpperCase()}, so the file is in another encoding or cut short`;
      throw faultAt(path, lineOf("\uFFFD"), `${cause}; save it as UTF-8 (in Excel, "CSV UTF-8")`);
    }
    line += countLineBreaks(text);
    if (text) yield text;
  }
}

/** Shows at least the first `length` characters, if there are so many, without using them up: a pipe cannot be reread. */
export async function peek(source: AsyncGenerator<string>, length: number): Promise<{ head: string; text: Text }> {
  let head = "";
  while (head.length < length) {
    const next = await source.next();
    if (next.done) break;
    head += next.value;
  }
  async function* whole(): AsyncGenerator<string> {
    yield head;
    yield* source;
  }
  return { head, text: whole() };
}
