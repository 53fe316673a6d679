// What the dashboard's charts are drawn from: a row for each channel and quarter of a minute, kept for a day.
export const history = `
create table postrider.history (
  at timestamptz not null,
  channel text not null,
  accepted integer not null,
  failed integer not null,
  bounced integer not null,
  uncertain integer not null,
  dead integer not null,
  skipped integer not null,
  -- Null when no planner took a reading.
  oldest_due_ms float8,
  primary key (at, channel)
) with (fillfactor = 80);`;
