import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { type Catalogue, post, type Result } from "../api.ts";
import { capital, channelName, moment, parseJson } from "../format.ts";
import { type Params, reload, submitted, useLoad } from "../hooks.ts";
import { Await, Badge, Card, Empty, Heading, Notice, Table } from "../parts/basics.tsx";
import { Choice, Field } from "../parts/fields.tsx";
import type { PageProps } from "./page.ts";

async function explain({ event = "", at }: Params): Promise<Result<"explain">> {
  return post("explain", { events: [parseJson(event, "The event")].flat(), at: at && new Date(at).toISOString() });
}

function exampleOf(notification: Catalogue["items"][number] | undefined): string {
  const to = { id: "ana", email: "ana@example.com" };
  const event = { notification: notification?.id, idempotencyKey: "example-1", to, payload: notification?.sample };
  return JSON.stringify(event, null, 2);
}

function Answer({ deliveries, truncated }: Result<"explain">): VNode {
  return (
    <Card title="What would happen">
      {truncated && <Notice tone="info">Only the first recipients are shown.</Notice>}
      <Table
        rows={deliveries}
        columns={{
          Recipient: (it) => it.recipient,
          Channel: (it) => channelName(it.channel),
          Outcome: (it) => <Badge word={it.outcome} />,
          Why: (it) => (
            <>
              {capital(it.rule)}
              {it.at && <small class="under">It would go on {moment(it.at)}</small>}
            </>
          ),
          Locale: (it) => it.locale,
        }}
      />
    </Card>
  );
}

export function Explain({ params, catalogue }: PageProps): VNode {
  const [asked, ask] = useState<Params>();
  const answer = useLoad(async () => (asked ? explain(asked) : null), asked ?? null);
  function submit(event: Event): void {
    const fields = submitted(event);
    if (JSON.stringify(fields) === JSON.stringify(asked)) reload();
    else ask(fields);
  }
  return (
    <>
      <Heading
        title="Explain"
        about="The planner's own decision, on today's preferences and history. Nothing is written."
      />
      <Await loaded={catalogue}>
        {({ items }) => {
          const chosen = items.find(({ id }) => id === params.notification) ?? items[0];
          return (
            <div class="split">
              <form class="card body stack" onSubmit={submit}>
                <Choice
                  label="Start from"
                  name="notification"
                  value={chosen?.id}
                  options={items.map((it) => it.id)}
                  inAddress
                />
                <Field label="Event">
                  <textarea
                    key={chosen?.id}
                    name="event"
                    rows={14}
                    spellcheck={false}
                    defaultValue={exampleOf(chosen)}
                  />
                </Field>
                <Field label="As if published at (your time; empty for now)">
                  <input name="at" type="datetime-local" />
                </Field>
                <button type="submit" class="primary">
                  Explain
                </button>
              </form>
              <div class="stack">
                <Await loaded={answer}>
                  {(data) =>
                    data ? (
                      <Answer {...data} />
                    ) : (
                      <Card>
                        <Empty title="Would this be sent?">
                          Put a real recipient's id in “to”, then press Explain.
                        </Empty>
                      </Card>
                    )
                  }
                </Await>
              </div>
            </div>
          );
        }}
      </Await>
    </>
  );
}
