import { type SQL, sql } from "drizzle-orm";

interface Encoding {
  /** The type of the array that carries the column. */
  carrier: string;
  /** Turns an element of it, written `#`, into the column's value. */
  read: string;
}

const plain = (carrier: string): Encoding => ({ carrier, read: "#" });

const ENCODINGS = {
  uuid: plain("uuid"),
  integer: plain("integer"),
  smallint: plain("smallint"),
  bigint: plain("bigint"),
  float8: plain("float8"),
  boolean: plain("boolean"),
  text: { carrier: "text", read: '# collate "C"' },
  jsonb: { carrier: "text", read: "#::jsonb" },
  "postrider.state": { carrier: "text", read: "#::postrider.state" },
  /** Epoch milliseconds. */
  time: { carrier: "float8", read: "to_timestamp(# / 1000)" },
  /** Milliseconds. */
  span: { carrier: "float8", read: "# * interval '1 millisecond'" },
} satisfies Record<string, Encoding>;

/** Ends at its last value, since `unnest` pads a short array with nulls, and most columns are mostly null. */
function columnOf<Row>(records: readonly Row[], name: keyof Row, isJson: boolean): unknown[] {
  let length = records.length;
  while (length > 0 && records[length - 1]?.[name] == null) length--;
  const values: unknown[] = [];
  for (let index = 0; index < length; index++) {
    const value = records[index]?.[name] ?? null;
    values.push(isJson && value !== null ? JSON.stringify(value) : value);
  }
  return values;
}

/**
 * Turns records into a subquery with snake-case columns. Each column is one array parameter, so the statement's text
 * is the same for any number of records. At least one column must never be null.
 */
export function recordset<Row>(
  columns: { [Name in keyof Row]?: keyof typeof ENCODINGS },
): (records: readonly Row[]) => SQL {
  const parts = (Object.entries(columns) as [keyof Row & string, keyof typeof ENCODINGS][]).map(
    ([name, type], index) => {
      const [before, after] = ENCODINGS[type].read.split("#");
      const alias = name.replace(/[A-Z]/g, "_$&").toLowerCase();
      const open = sql.raw(`${index === 0 ? "(select" : ","} ${before}unnest(`);
      return {
        name,
        isJson: type === "jsonb",
        open,
        close: sql.raw(`::${ENCODINGS[type].carrier}[])${after} as "${alias}"`),
      };
    },
  );
  const end = sql.raw(")");
  return (records) =>
    sql.join([
      ...parts.flatMap(({ name, isJson, open, close }) => [open, sql.param(columnOf(records, name, isJson)), close]),
      end,
    ]);
}
