import { timeDrain, WARM_UP, warmUp } from "../load.ts";
import { type Installation, withInstallation } from "../rig.ts";
import type { Measure } from "./measure.ts";
import { COUNT, timeOurs } from "./throughput.ts";

const STORED = 1_000_000;

/** Copies the warm-up's real rows under older ids and other keys, since sending a million first would take minutes. */
async function multiplyHistory({ sql }: Installation) {
  const copies = Math.ceil(STORED / WARM_UP);
  const older = (column: string) => `overlay(${column}::text placing lpad(to_hex(copy), 8, '0') from 1)::uuid`;
  const changes: Record<string, Record<string, string>> = {
    event: { id: "md5(id::text || copy)::uuid" },
    send: {
      id: older("id"),
      event_id: "md5(event_id::text || copy)::uuid",
      idempotency_key: "'order-' || copy || '-' || idempotency_key",
      recipient: "recipient || copy % 30",
    },
    delivery: { id: older("id"), send_id: older("send_id") },
    attempt: { delivery_id: older("delivery_id") },
  };
  await Promise.all(
    Object.entries(changes).map(async ([table, changed]) => {
      const columns =
        await sql`select attname from pg_attribute where attrelid = ${`postrider.${table}`}::text::regclass and attnum > 0 order by attnum`;
      const values = columns.map(({ attname }) => changed[attname] ?? `t.${attname}`);
      await sql.unsafe(`with t as materialized (select * from postrider.${table})
        insert into postrider.${table} select ${values} from generate_series(1, ${copies}) copy, lateral (select * from t where copy > 0 offset 0) t`);
    }),
  );
  await sql`vacuum analyze`;
  await sql`checkpoint`;
  return copies * WARM_UP;
}

export const history: Measure = {
  async run(rig) {
    const { rate: empty } = await timeOurs(rig);
    const full = await withInstallation(rig, async (installation) => {
      await installation.start();
      await warmUp(rig, installation);
      await installation.stop();
      const stored = await multiplyHistory(installation);
      await installation.start();
      await warmUp(rig, installation);
      const rate = await timeDrain(rig, installation, { count: COUNT });
      await installation.reconcile(stored);
      return rate;
    });
    return { "empty, per second": empty, "1,000,000 stored, per second": full, "against empty": full / empty };
  },
  targets: { "against empty": { atLeast: 0.85 } },
};
