import { print, tell } from "./output.ts";

export interface Paging {
  limit?: string;
  cursor?: string;
}

type Fetch<Item> = (paging: {
  limit: number;
  cursor: string | undefined;
}) => Promise<{ items: Item[]; cursor: string | null }>;

export const LIMIT_FLAG = [
  "--limit <count>",
  "how many to show, up to 1000 (default: 50, or with --json all)",
] as const;
export const CURSOR_FLAG = ["--cursor <cursor>", "where the last page ended"] as const;

/** Shows one page to a person. With `--json` and no `--limit`, streams every page as one document. */
export async function showList<Item>(
  json: boolean,
  { limit, cursor }: Paging,
  fetch: Fetch<Item>,
  describe: (items: Item[]) => string[],
): Promise<void> {
  if (!json) {
    const page = await fetch({ limit: Number(limit ?? 50), cursor });
    print(...describe(page.items));
    if (page.cursor) tell(`There are more. Continue with --cursor ${page.cursor}`);
    return;
  }
  let page = await fetch({ limit: Number(limit ?? 1000), cursor });
  print('{"items": [');
  for (;;) {
    const next = limit === undefined && page.cursor ? await fetch({ limit: 1000, cursor: page.cursor }) : undefined;
    const last = next?.items.length ? -1 : page.items.length - 1;
    print(...page.items.map((item, index) => `  ${JSON.stringify(item)}${index === last ? "" : ","}`));
    if (!next) break;
    page = next;
  }
  print(`], "cursor": ${JSON.stringify(page.cursor)}}`);
}
