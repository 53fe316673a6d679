import { link, linkWith, type Params, useLoad } from "@postrider/ui/hooks.ts";
import { Await, Badge, Button, List, Noted, Time } from "@postrider/ui/parts/basics.tsx";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { get, type Input, REFRESH_MS } from "../api.ts";
import { hasEnded, REASONS, resultOf, stateOf } from "../words.ts";
import { ResendDialog } from "./actions.tsx";

const PAGE_SIZE = 20;
const VIEWS = { "": "Messages", dead: "Failed", skipped: "Skipped", attempts: "Attempts" };

interface ViewProps {
  id: string;
  enabled: boolean;
  params: Params;
}

/** A page looks at a bounded number of messages, so it can be empty and still have a next one. */
const whyEmpty = ({ cursor }: { cursor: string | null }, none: string): string =>
  cursor ? "None among these messages. The next page looks further back." : none;

function Messages({ id, enabled, params: { view, cursor } }: ViewProps): VNode {
  const wanted = { id, state: view, cursor, limit: PAGE_SIZE } as Input<"messages">;
  const loaded = useLoad(() => get("messages", wanted), wanted, REFRESH_MS);
  const [resending, setResending] = useState<string>();
  return (
    <>
      <Await loaded={loaded}>
        {(page) => (
          <List
            page={page}
            none={whyEmpty(
              page,
              view ? "There are no such messages" : "No messages yet. Send a test event to see one here.",
            )}
            columns={{
              Event: (it) => (
                <Noted note={it.id} code>
                  <a href={link("message", { id, messageId: it.id })}>{it.notification}</a>{" "}
                  {it.isTest && <Badge word="test" />}
                </Noted>
              ),
              State: (it) => (
                <Noted note={REASONS[it.reason ?? ""]}>
                  <Badge {...stateOf(it)} />
                </Noted>
              ),
              Attempts: (it) => (
                <Noted
                  note={
                    !hasEnded(it) &&
                    it.nextAttemptAt && (
                      <>
                        Next <Time at={it.nextAttemptAt} />
                      </>
                    )
                  }
                >
                  {it.attempts}
                </Noted>
              ),
              Published: (it) => <Time at={it.publishedAt} />,
              _Actions: (it) => enabled && hasEnded(it) && <Button onClick={() => setResending(it.id)}>Resend…</Button>,
            }}
          />
        )}
      </Await>
      {resending && <ResendDialog id={id} messageId={resending} onClose={() => setResending(undefined)} />}
    </>
  );
}

function Attempts({ id, params: { cursor } }: ViewProps): VNode {
  const loaded = useLoad(() => get("attempts", { id, cursor, limit: PAGE_SIZE }), cursor, REFRESH_MS);
  return (
    <Await loaded={loaded}>
      {({ items, cursor }) => (
        <List
          page={{ items: items.map((it) => ({ ...it, id: `${it.messageId} ${it.at}` })), cursor }}
          none={whyEmpty({ cursor }, "Nothing has been attempted yet")}
          columns={{
            Event: ({ messageId, notification }) => (
              <Noted note={messageId} code>
                <a href={link("message", { id, messageId })}>{notification}</a>
              </Noted>
            ),
            Reply: (it) => (
              <Noted note={it.response ? it.response.body?.slice(0, 80) : it.code} code>
                <Badge {...resultOf(it)} />
              </Noted>
            ),
            Took: (it) => it.durationMs !== null && `${it.durationMs} ms`,
            When: (it) => <Time at={it.at} />,
          }}
        />
      )}
    </Await>
  );
}

/** What was sent to one endpoint, newest first, and kept current. */
export function History(props: ViewProps): VNode {
  const { view = "" } = props.params;
  return (
    <>
      <nav class="segments" aria-label="History">
        {Object.entries(VIEWS).map(([name, title]) => (
          <a key={name} href={linkWith({ view: name })} aria-current={name === view}>
            {title}
          </a>
        ))}
      </nav>
      {view === "attempts" ? <Attempts {...props} /> : <Messages {...props} />}
    </>
  );
}
