// The back end that talks to `visipam collect`. task.js says what a back end does.

import { Refusal, keep, kept, newToken, patiently } from "./patience.js";
import { word } from "./screens.js";
import { run } from "./task.js";

const TIMEOUT_MS = 40_000;
let token = null;
let greeting = null; // the server's welcome
let own = null; // the name under which this browser keeps this participant's things

addEventListener("hashchange", () => location.reload());

// Something to store waits even where the server doesn't know the token: another study may have the port for now.
function ask(path, body) {
  return patiently(async () => {
    const response = await fetch(`api/${path}`, {
      method: body ? "POST" : "GET",
      headers: { "Content-Type": "application/json", Authorization: `Bearer ${token}` },
      body: body && JSON.stringify(body),
      signal: AbortSignal.timeout?.(TIMEOUT_MS),
    });
    const content = await response.json();
    if (response.ok) return content;
    if (response.status === 409) throw new Refusal(content.error, 409);
    if ([400, 413].includes(response.status)) throw new Refusal(word("misfit"), response.status);
    if (response.status === 401 && !body) throw new Refusal(word("elsewhere"), 401);
    throw new Error(content.error, { cause: response.status === 401 ? "elsewhere" : "unavailable" });
  });
}

// An answer is kept here until the server has it, so it outlasts a reload or a closed tab.
async function send(path, body) {
  keep(`${own}:waiting`, JSON.stringify([path, body]));
  try {
    return await ask(path, body);
  } finally {
    keep(`${own}:waiting`, null);
  }
}

// The token stays in this browser. Where storage is blocked, it stays in the address, after the #.
function keepToken() {
  const [address, { participant }] = [new URL(location), greeting.arrival];
  if (participant.startsWith("anon-")) address.searchParams.set("participant", participant);
  address.hash = keep(own, token) ? "" : `token=${token}`;
  history.replaceState(null, "", address);
}

run({
  async welcome() {
    greeting = await ask(`welcome${location.search}`);
    own = `visipam:${greeting.key}:${greeting.arrival.participant.toLowerCase()}`;
    return { ...greeting, key: own };
  },

  async resume() {
    token = new URLSearchParams(location.hash.slice(1)).get("token") ?? kept(own);
    try {
      const standing = token && (await ask("plan"));
      if (!standing) return null;
      keepToken();
      const waiting = JSON.parse(kept(`${own}:waiting`));
      return waiting ? await send(...waiting).then(() => ask("plan")) : standing;
    } catch (error) {
      if (error.status !== 401) throw error;
      return null;
    }
  },

  async join() {
    token = kept(own) ?? newToken(); // another tab may have joined meanwhile
    keepToken();
    keep(`${own}:waiting`, null);
    const joined = await ask("join", { ...greeting.arrival, token, task: greeting.task, key: greeting.key });
    return joined.changed ? null : ask("plan");
  },

  save: async (record) => (await send(record.screen, record)).done,
  finish: (closing) => send("finish", closing),
});
