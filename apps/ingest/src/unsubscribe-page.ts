import { Liquid } from "liquidjs";

export interface PageData {
  broken?: boolean;
  token?: string;
  saved?: boolean;
  sender?: string | undefined;
  choices?: { scope: string; label: string; subscribed: boolean }[];
}

const liquid = new Liquid({ outputEscape: "escape" });

const page = liquid.parse(`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="robots" content="noindex">
<title>Your subscriptions</title>
<style>
  :root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif }
  main { max-width: 30rem; margin: 12vh auto; padding: 0 1.25rem }
  form { display: flex; gap: 1rem; align-items: center; justify-content: space-between; padding: 1rem 0; border-top: 1px solid #8884 }
  strong { display: block }
  strong::first-letter { text-transform: uppercase }
  button { font: inherit; padding: .5rem 1rem; border: 1px solid #8888; border-radius: .5rem; cursor: pointer }
  [role=status] { padding: .75rem 1rem; border-radius: .5rem; background: #2a72 }
</style>
<main>
{% if broken %}
  <h1>This link does not work</h1>
  <p>It may have been cut short. Open it again from the message, or copy all of it.</p>
{% else %}
  <h1>Your subscriptions{% if sender %} with {{ sender }}{% endif %}</h1>
  {% if saved %}<p role="status">Your choice is saved.</p>{% endif %}
  {% for choice in choices %}
  <form method="post" action="?token={{ token }}&amp;scope={{ choice.scope | url_encode }}{% unless choice.subscribed %}&amp;subscribe=true{% endunless %}">
    <span><strong>{{ choice.label }}</strong>{% if choice.subscribed %}Subscribed{% else %}Unsubscribed{% endif %}</span>
    <button>{% if choice.subscribed %}Unsubscribe{% else %}Subscribe again{% endif %}</button>
  </form>
  {% endfor %}
  <p>Messages that your account needs, such as password resets, still arrive.</p>
{% endif %}
</main>
</html>`);

export function renderPage(data: PageData): string {
  return liquid.renderSync(page, data);
}
