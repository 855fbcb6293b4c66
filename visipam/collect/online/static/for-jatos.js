// JATOS gets each record as a line of the result data, as soon as it is made. Its batch session balances the lists.
//
// Any participant can read the batch session, so people are listed there by a checksum, and not by their id.

import { Refusal, patiently } from "./patience.js";
import { data } from "./published-data.js";
import { AWAY_MS, anyOf, emptiest, pause, runWith, toJson } from "./published.js";

const FINAL = [400, 403, 404, 413]; // the run is over or gone, or its data are past the server's limit
const BATCH_TRIES = 12;
const RETRY_MS = 5000;
const PREFIX = `${data.schedule}-`;

let entry = null; // this participant's name in the batch session
let latest = null; // their run
let sent = -1; // the index of the last record that JATOS has from this loading of the page
let introduced = false;
let sending = null;
let retry = null;
let noted = Date.now();

// jatos.js makes jQuery's promises, which give the status as a second argument.
const settled = (promise) =>
  new Promise((resolve, reject) =>
    promise.then(resolve, (text, status) => reject(new (FINAL.includes(status) ? Refusal : Error)(text))),
  );

const pending = () => !introduced || latest.records.at(-1)?.index > sent;

// A line may arrive twice, after a lost reply or a reload. The importer keeps it once.
async function sendPending() {
  while (pending()) {
    const records = latest.records.filter(({ index }) => index > sent);
    const lines = [...(introduced ? [] : [latest.joined]), ...records].map((record) => `${toJson(record)}\n`);
    await settled(jatos.appendResultData(lines.join("")));
    [introduced, sent] = [true, records.at(-1)?.index ?? sent];
  }
}

const flush = () => (sending ??= sendPending().finally(() => (sending = null)));

function flushSoon() {
  clearTimeout(retry);
  flush().catch((error) => error instanceof Refusal || (retry = setTimeout(flushSoon, RETRY_MS)));
}

// JATOS refuses a change that was made on an older batch session, so `change` is worked out anew each time.
async function note(change, tries = BATCH_TRIES) {
  for (let tried = 1; ; tried++) {
    const value = change(jatos.batchSession.getAll() ?? {});
    try {
      await settled(jatos.batchSession.set(entry, value));
      return value;
    } catch (error) {
      if (tried >= tries) throw error;
      await pause(100 * tried * Math.random());
    }
  }
}

const noteProgress = ({ assignment, sessions, endedAt }) =>
  note(() => ({ assignment, sessions, endedAt, seen: (noted = Date.now()) })).catch(console.error);

runWith({
  // jatos.js says that it has loaded even where it could not get the link's parameters.
  async query() {
    await new Promise((loaded) => jatos.onLoad(loaded));
    if (!jatos.urlQueryParameters) throw new Refusal(data.plan.words.not_set_up);
    return Object.entries(jatos.urlQueryParameters);
  },

  anonymous: () => jatos.studyResultUuid.replaceAll("-", "").slice(0, 10),

  earlier({ number }) {
    entry = PREFIX + number.toString(16);
    return jatos.batchSession.getAll()?.[entry];
  },

  async assign({ open }) {
    const choose = (all) => {
      const others = Object.keys(all).filter((name) => name.startsWith(PREFIX)).map((name) => all[name]);
      return { assignment: emptiest(open, others), sessions: 0, ...all[entry], seen: Date.now() };
    };
    const assigning = async () => ({ assignment: (await note(choose)).assignment, by: "batch" });
    if (data.sessions.length > 1) return patiently(assigning); // a later session must find this list again
    return assigning().catch(() => ({ assignment: anyOf(open), by: "chance" }));
  },

  saved(run) {
    latest = run;
    flushSoon();
    if (Date.now() - noted > AWAY_MS / 6 && !run.sessions) noteProgress(run);
  },

  async send(run) {
    latest = run;
    while (pending()) await flush();
  },

  // The run stays open if the next session can begin on this page. The answers are safe by now, so nothing here waits long.
  async ended(run, { code, wait }) {
    const closing = async () => {
      if (!(jatos.batchSession.getAll()?.[entry]?.sessions >= run.sessions)) await noteProgress(run);
      if (wait > 0 || run.sessions === data.sessions.length) await settled(jatos.endStudyWithoutRedirect(true, code));
    };
    await Promise.race([closing().catch(console.error), pause(RETRY_MS)]);
  },
});
