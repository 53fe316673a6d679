import { isPostriderError, LIMITS, type PostriderError } from "@postrider/core";
import { type ParsedTokenInfo, Tokenizer, TokenParser, TokenType } from "@streamparser/json";
import { faultAt, quoted, tooLargeAt } from "./fault.ts";

export interface JsonValue {
  value: unknown;
  line: number;
}

export interface JsonSplitter {
  write(text: string): void;
  end(): void;
}

/** Far over `LIMITS.nesting`, whose check names the field. This one only bounds the parser's memory. */
const MAX_DEPTH = 1000;
const LINE_FEED = 10;

/**
 * Calls `onValue` with each top-level value, or each element of a top-level array. The library checks the grammar and
 * finds where values begin and end. `JSON.parse` builds them, because the library drops U+FEFF from some strings.
 */
export function createJsonSplitter(path: string, onValue: (value: JsonValue) => void): JsonSplitter {
  const tokenizer = new Tokenizer();
  // These options make it drop each member of a top-level value as it ends, which keeps memory constant.
  const grammar = new TokenParser({ paths: ["$.*"], keepStack: false, separator: "" });
  grammar.onValue = (): void => undefined;
  let line = 1;
  let depth = 0;
  /** The depth at which values are yielded: 1 inside a top-level array. */
  let valueDepth = 0;
  let open: { offset: number; line: number } | undefined;
  let lastToken: { offset: number; line: number } | undefined;
  /** The bytes since the open value began, or else the latest piece. */
  let kept: Buffer[] = [];
  let keptFrom = 0;
  let written = 0;
  /** Where the last token that made sense began. On one huge line, only the text from there locates a fault. */
  let goodOffset = 0;

  function refuseOversize(start: { offset: number; line: number }, end: number): void {
    if (end - start.offset <= LIMITS.requestBytes) return;
    throw tooLargeAt(
      path,
      start.line,
      "the value that starts here",
      "write each record as its own object, with a link in place of any bulky part",
    );
  }

  function parseKept(start: number, end: number): unknown {
    if (kept.length > 1) kept = [Buffer.concat(kept)];
    return JSON.parse((kept[0] as Buffer).toString("utf8", start - keptFrom, end - keptFrom));
  }

  tokenizer.onToken = (info: ParsedTokenInfo): void => {
    grammar.write(info);
    const { token, offset } = info;
    goodOffset = offset;
    if (!open) lastToken = { offset, line };
    if (token === TokenType.LEFT_BRACE || token === TokenType.LEFT_BRACKET) {
      if (depth === 0) valueDepth = token === TokenType.LEFT_BRACKET ? 1 : 0;
      if (depth === valueDepth) open = lastToken;
      if (++depth > MAX_DEPTH) {
        throw faultAt(
          path,
          line,
          `is nested more than ${MAX_DEPTH} levels deep; flatten it to at most ${LIMITS.nesting}`,
        );
      }
    } else if (token === TokenType.RIGHT_BRACE || token === TokenType.RIGHT_BRACKET) {
      if (--depth !== valueDepth || !open) return;
      refuseOversize(open, offset + 1);
      onValue({ value: parseKept(open.offset, offset + 1), line: open.line });
      open = undefined;
      lastToken = { offset, line };
    } else if (!open && token !== TokenType.COMMA) {
      onValue({ value: info.value, line });
    }
  };

  function syntaxFault(text: string): PostriderError {
    const within = open && open.line !== line ? `, in the value that starts on line ${open.line}` : "";
    const fix = "look for a missing or extra comma, quote or bracket, a comment, or single quotes";
    return faultAt(path, line, `is not valid JSON near ${quoted(text.trim())}${within}; ${fix}`);
  }

  function write(text: string): void {
    const bytes = Buffer.from(text);
    if (!open) [kept, keptFrom] = [[], written];
    kept.push(bytes);
    // A line at a time, so that each token and each error is met while `line` is its own.
    for (let start = 0; start < bytes.length; ) {
      const end = bytes.indexOf(LINE_FEED, start) + 1 || bytes.length;
      try {
        tokenizer.write(bytes.subarray(start, end));
      } catch (error) {
        if (isPostriderError(error)) throw error;
        throw syntaxFault(bytes.toString("utf8", Math.max(start, goodOffset - written), end));
      }
      if (bytes[end - 1] === LINE_FEED) line++;
      start = end;
    }
    written += bytes.length;
    // Outside a value, it may be an endless string that the tokenizer is holding.
    refuseOversize(open ?? lastToken ?? { offset: 0, line }, written);
    if (open && open.offset > keptFrom) {
      [kept, keptFrom] = [[Buffer.concat(kept).subarray(open.offset - keptFrom)], open.offset];
    }
  }

  function end(): void {
    try {
      tokenizer.end();
      grammar.end();
    } catch {
      const cause = open ? "the value that starts here is never closed" : "the file ends in the middle of its JSON";
      throw faultAt(path, open?.line ?? lastToken?.line ?? line, `${cause}; if the file was cut short, write it again`);
    }
    if (!lastToken) throw faultAt(path, 1, "is empty; write a JSON object, an array of them, or one on each line");
  }

  return { write, end };
}
