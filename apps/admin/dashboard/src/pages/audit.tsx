import type { VNode } from "preact";
import { get } from "../api.ts";
import { capital, describeScope, number } from "../format.ts";
import { useLoad } from "../hooks.ts";
import { Await, Card, Empty, Heading, Pager, Table, Time } from "../parts/basics.tsx";
import type { PageProps } from "./page.ts";

export function Audit({ params: { cursor } }: PageProps): VNode {
  const loaded = useLoad(() => get("audit", { cursor }), [cursor]);
  return (
    <>
      <Heading title="Audit log" about="What operators did, here, on the command line or over the API." />
      <Await loaded={loaded}>
        {({ items, cursor: next }) => (
          <Card>
            {items.length === 0 ? (
              <Empty title="No operator has changed anything" />
            ) : (
              <Table
                rows={items}
                columns={{
                  When: (it) => <Time at={it.at} />,
                  Who: (it) => it.actor,
                  Did: (it) => capital(it.action.replaceAll("_", " ")),
                  Count: (it) => number(it.affected),
                  Selection: (it) => <code>{describeScope(it.selection).slice(0, 300)}</code>,
                }}
              />
            )}
            <Pager cursor={next} />
          </Card>
        )}
      </Await>
    </>
  );
}
