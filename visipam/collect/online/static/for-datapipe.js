// DataPipe keeps no state but a counter, and can't add to a file. So each session is one file, sent at its end.

import { Refusal, keep, kept, newToken } from "./patience.js";
import { data } from "./published-data.js";
import { anyOf, pause, recordsOf, runWith, toFile } from "./published.js";
import { word } from "./screens.js";

const PASSING = ["OSF_UPLOAD_ERROR", "UNKNOWN_ERROR_GETTING_CONDITION"]; // every other error waits on the experimenter
const COUNTER_TRIES = 3;
const SENT = "visipam:sent";
let sent = kept(SENT); // the name of the last file that may have arrived

async function ask(path, body, seconds) {
  const response = await fetch(`${data.endpoint}/api/${path}/`, {
    method: "POST",
    headers: { "Content-Type": "application/json", Accept: "*/*" },
    body: JSON.stringify({ experimentID: data.experiment, ...body }),
    referrerPolicy: "no-referrer",
    signal: AbortSignal.timeout?.(1000 * seconds),
  });
  const content = await response.json();
  if (response.ok && !content.error) return content;
  const Kind = response.status === 400 && !PASSING.includes(content.error) ? Refusal : Error;
  throw Object.assign(new Kind(`DataPipe: ${content.error}`), { code: content.error });
}

runWith({
  earlier: ({ session }) => ({ sessions: session - 1 }), // nothing but their link can tell

  // Only the id can give someone the same list in another browser, on another day.
  async assign({ open, number }) {
    if (open.length === 1) return { assignment: open[0], by: "link" };
    if (data.sessions.length > 1) return { assignment: open[number % open.length], by: "id" };
    for (let tries = 1; tries <= COUNTER_TRIES; tries++) {
      try {
        const { condition } = await ask("condition", {}, 10);
        if (Number.isInteger(condition)) return { assignment: open[condition % open.length], by: "counter" };
      } catch (error) {
        console.error(error);
        if (error.code === "EXPERIMENT_NOT_FOUND") throw new Refusal(`${word("not_set_up")} (${error.message})`);
        if (error instanceof Refusal) break;
        await pause(500 * tries);
      }
    }
    return { assignment: anyOf(open), by: "chance" };
  },

  // A name that is taken is our own only if we sent it before, and the reply was lost.
  async send(run, session) {
    const stem = `visipam-${run.joined.run}-${session}`;
    for (let filename = sent?.startsWith(stem) ? sent : `${stem}.json`; ; ) {
      const again = filename === sent;
      keep(SENT, (sent = filename));
      try {
        return await ask("data", { filename, data: toFile(recordsOf(run)) }, 70);
      } catch (error) {
        if (error.code === "OSF_FILE_EXISTS" && again) return;
        if (error instanceof Refusal && !again) keep(SENT, (sent = null));
        if (error.code !== "OSF_FILE_EXISTS" || filename !== `${stem}.json`) throw error;
        filename = `${stem}-${newToken().slice(0, 8)}.json`;
      }
    }
  },
});
