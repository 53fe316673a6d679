import type { VNode } from "preact";
import { get, type Result } from "../api.ts";
import { capital, deliveries, moment, NO_CHANNEL, number, REASONS, span, sum } from "../format.ts";
import { link, linkWith, submitted, useLoad } from "../hooks.ts";
import { Await, Card, Empty, Heading, Notice, Pager, Table, Time } from "../parts/basics.tsx";
import { Choice, Field } from "../parts/fields.tsx";
import type { PageProps } from "./page.ts";
import { CHOICES, Choices, type FailedState, type Selection } from "./resolve.tsx";

type Cause = Result<"dlq/causes">["causes"][number];

const WORDS = {
  dead: {
    title: "Dead letters",
    about: "Known not to have arrived. Each stays until it is replayed, discarded or too old.",
  },
  uncertain: {
    title: "Uncertain deliveries",
    about: "The provider may or may not have taken these. Look them up in its own log, then choose.",
  },
};

/** No filter means "no provider", so such a cause takes in its kin. A row's buttons then act on exactly that row. */
function selectable(causes: Cause[]): Cause[] {
  const akin = (a: Cause, b: Cause): boolean =>
    a.channel === b.channel && a.notification === b.notification && a.reason === b.reason;
  return causes.flatMap((cause) => {
    const kin = causes.filter((other) => akin(cause, other));
    if (cause.provider) return kin.every((it) => it.provider) ? [cause] : [];
    const lastAt =
      kin
        .map((it) => it.lastAt)
        .sort()
        .at(-1) ?? cause.lastAt;
    return [{ ...cause, lastAt, count: sum(kin, (it) => it.count) }];
  });
}

const HOUR = 3_600_000;

function showSince(hours: number): void {
  location.assign(linkWith({ since: hours ? new Date(Date.now() - hours * HOUR).toISOString() : undefined }));
}

function Causes({ state, causes, filters }: { state: FailedState; causes: Cause[]; filters: Selection }): VNode {
  const of = ({ channel, provider, notification, reason }: Cause): Selection =>
    ({ ...filters, channel, provider: provider ?? undefined, notification, reason }) as Selection;
  const total = deliveries(sum(causes, (it) => it.count));
  return (
    <Card title={`${total}, by cause`} aside={<Choices state={state} selection={filters} all />}>
      <Table
        rows={selectable(causes)}
        columns={{
          Count: (it) => <strong class="figure">{number(it.count)}</strong>,
          Cause: (it) => (
            <>
              <a href={linkWith(of(it))}>{capital(REASONS[it.reason] ?? it.reason)}</a>
              {it.detail && <code class="under">{it.detail}</code>}
            </>
          ),
          Where: (it) => (
            <>
              {it.notification}
              <small class="under">
                {[...new Set([it.channel, it.provider])].filter((name) => name && name !== NO_CHANNEL).join(" · ")}
              </small>
            </>
          ),
          Latest: (it) => <Time at={it.lastAt} />,
          _Actions: (it) => <Choices state={state} selection={of(it)} />,
        }}
      />
    </Card>
  );
}

function Latest({ state, list }: { state: FailedState; list: Result<"dlq/list"> }): VNode {
  return (
    <Card title="Newest first">
      <Table
        rows={list.items}
        columns={{
          When: (it) => <Time at={it.changedAt} />,
          Recipient: (it) => (
            <>
              <a href={link("timeline", { key: it.id })}>{it.recipient || "nobody"}</a>
              <small class="under">{it.idempotencyKey}</small>
            </>
          ),
          Where: (it) => (
            <>
              {it.notification}
              <small class="under">{it.channel}</small>
            </>
          ),
          Why: (it) => (
            <>
              {it.reason?.replaceAll("_", " ")}
              <code class="under">{it.detail}</code>
            </>
          ),
          _Actions: (it) => <Choices state={state} selection={{ ids: [it.id] }} />,
        }}
      />
      <Pager cursor={list.cursor} />
    </Card>
  );
}

export function Failures({ state, params, catalogue }: PageProps & { state: FailedState }): VNode {
  const { channel, provider, notification, reason, tenant, since, until, cursor } = params;
  const filters = { channel, provider, notification, reason, tenant, since, until } as Omit<Selection, "ids">;
  const filtered = Object.values(filters).some(Boolean);
  const group = state === "dead" ? "dlq" : "uncertain";
  const loaded = useLoad(
    () => Promise.all([get(`${group}/causes`, filters), get(`${group}/list`, { ...filters, cursor, limit: 20 })]),
    [state, params],
  );
  const { channels = [], items = [] } = catalogue.data ?? {};
  const reasons = loaded.data?.[0].causes.map((it) => it.reason) ?? [];
  const any = { any: "Any", inAddress: true };
  return (
    <>
      <Heading {...WORDS[state]} />
      {state === "uncertain" && (
        <div class="pair">
          {CHOICES.uncertain.map(({ verb, risk }) => (
            <Notice key={verb} tone="warn">
              <strong>{verb}.</strong> {risk}
            </Notice>
          ))}
        </div>
      )}
      <form class="filters" onSubmit={(event) => location.assign(linkWith(submitted(event)))}>
        <Choice label="Channel" name="channel" value={channel} options={channels.map((it) => it.channel)} {...any} />
        <Choice
          label="Provider"
          name="provider"
          value={provider}
          options={channels.flatMap((it) => it.providers)}
          {...any}
        />
        <Choice
          label="Notification"
          name="notification"
          value={notification}
          options={items.map((it) => it.id)}
          {...any}
        />
        <Choice label="Reason" name="reason" value={reason} options={reasons} {...any} />
        <Field label="Failed">
          <select value={since ? "given" : ""} onChange={(event) => showSince(Number(event.currentTarget.value))}>
            <option value="">At any time</option>
            {since && <option value="given">Since {moment(since)}</option>}
            {[1, 6, 24, 168].map((hours) => (
              <option key={hours} value={hours}>
                In the last {span(hours * HOUR)}
              </option>
            ))}
          </select>
        </Field>
        <Field label="Tenant">
          <input
            key={tenant}
            name="tenant"
            defaultValue={tenant}
            placeholder="Any"
            onChange={(event) => event.currentTarget.form?.requestSubmit()}
          />
        </Field>
        {filtered && <a href={link(state)}>Clear</a>}
      </form>
      <Await loaded={loaded}>
        {([{ causes }, list]) =>
          causes.length > 0 ? (
            <>
              <Causes state={state} causes={causes} filters={filters} />
              <Latest state={state} list={list} />
            </>
          ) : (
            <Card>
              <Empty title={filtered ? "None match these filters" : `No ${WORDS[state].title.toLowerCase()}`}>
                {filtered ? "Clear them to see the rest." : "Nothing here needs an operator."}
              </Empty>
            </Card>
          )
        }
      </Await>
    </>
  );
}
