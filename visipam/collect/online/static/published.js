// The back end of a published study. Each answer is kept in this browser at once, and a service takes it from there.
//
// A `run` is what one browser keeps of one participant: how they `joined`, and a record for each screen from the
// `first` that the service does not yet have for good. A service is an object that has:
//
//   assign(person)         {assignment, by}: one of `person.open`, and what chose it.
//   send(run, session)     Hands over the run's records. A Refusal says that trying again will hardly help.
//                          Without it, the records stay on this device.
//
// and perhaps:
//
//   query()                The link's parameters, where they are not in the address.
//   anonymous()            A name for someone whose link has no id, which is the same after a reload.
//   earlier(person)        {sessions, endedAt}, if they have taken part in another browser.
//   saved(run)             Hears of each new record.
//   ended(run, ending)     Hears that a session's records are safe.

import { arrival, checksum, filled } from "./arrival.js";
import { Refusal, keep, kept, newToken } from "./patience.js";
import { data, planOf } from "./published-data.js";
import { add, show, word } from "./screens.js";
import { sealed } from "./sealing.js";
import { run as follow } from "./task.js";

export const RUNS = "visipam-run:";
export const AWAY_MS = data.awayHours * 3_600_000;
const OFFER_MS = 15_000;
const LONGEST_PAUSE_MS = 30_000;

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
export const anyOf = (numbers) => numbers[Math.floor(Math.random() * numbers.length)];
export const doneOf = (run) => run.first + run.records.length;
export const recordsOf = (run) => [run.joined, ...run.records];

// In ASCII, which no database or export can garble.
export const toJson = (value) =>
  JSON.stringify(value).replace(/[\x7f-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
export const toFile = (records) => `[\n${records.map(toJson).join(",\n")}\n]\n`;

export function download(name, records) {
  const href = URL.createObjectURL(new Blob([toFile(records)], { type: "application/json" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
}

// The first of the `open` assignments that the fewest hold, by our server's rule: someone away for long holds no place.
export function emptiest(open, others) {
  const present = others.filter((other) => other.sessions || Date.now() - other.seen < AWAY_MS);
  const count = (people, number) => people.filter((other) => other.assignment === number).length;
  const loads = open.map((number) => count(present, number) * (others.length + 1) + count(others, number));
  return open[loads.indexOf(Math.min(...loads))];
}

function secondsUntilNext({ sessions, endedAt }) {
  const hours = data.sessions[sessions]?.after_hours;
  return hours && endedAt ? Math.max(hours * 3600 - (Date.now() - endedAt) / 1000, 0) : 0;
}

// The participant is offered the file if saving is refused or takes long. It is still tried while the page is open.
async function untilSafe(attempt, offer) {
  const screen = show("message", word("saving"));
  const buttons = screen.querySelector(".buttons");
  screen.querySelector("h1").textContent = word("saving_title");
  buttons.replaceChildren();
  const offerFile = () => {
    screen.querySelector("h1").textContent = word("unsaved_title");
    screen.querySelector(".text p").textContent = word("unsaved");
    if (!buttons.firstChild) add(buttons, "button", { className: "primary", textContent: word("download"), onclick: offer });
  };
  const timer = setTimeout(offerFile, OFFER_MS);
  for (let wait = 1000; ; wait = Math.min(2 * wait, LONGEST_PAUSE_MS)) {
    try {
      await attempt();
      return clearTimeout(timer);
    } catch (error) {
      console.error(error);
      if (error instanceof Refusal) offerFile();
      await Promise.race([pause(wait), new Promise((back) => addEventListener("online", back, { once: true }))]);
    }
  }
}

export function runWith(service) {
  let person, name, latest;

  // Another tab may have gone further. Where storage is blocked or full, the tab's history keeps the run over a reload.
  function current() {
    const found = [JSON.parse(kept(name)), history.state?.name === name && history.state.run, latest];
    const overtaken = (run) => !run.records.length && run.sessions < person.earlier.sessions; // in another browser
    const copies = found.filter((run) => run && !overtaken(run));
    const progress = (run) => 2 * doneOf(run) + !run.records.length; // handed over is a step further
    return copies.reduce((best, run) => (progress(run) > progress(best) ? run : best), copies[0]);
  }

  function store(run) {
    if (!keep(name, JSON.stringify((latest = run)))) {
      if (!service.send) throw new Refusal(word("no_storage"));
      history.replaceState({ name, run }, "");
    }
    return run;
  }

  const record = (id, fields) => ({ trial_type: "visipam", version: 1, run: id, time: new Date().toISOString(), ...fields });
  const standing = (run) => ({ plan: planOf(run.assignment, run.order), done: doneOf(run) });

  // The run with an answer to the screen of that index, unless it has one.
  function answered(reply, index, changes = {}) {
    const run = current();
    if (index !== doneOf(run)) return run;
    const records = [...run.records, record(run.joined.run, { index, reply })];
    return store({ ...run, ...changes, records, seen: Date.now() });
  }

  follow({
    async welcome() {
      person = arrival((await service.query?.()) ?? new URLSearchParams(location.search));
      person.unnamed = !person.participant && !service.anonymous;
      person.participant ||= `anon-${service.anonymous?.() ?? newToken().slice(0, 10)}`;
      person.number = checksum(`${data.schedule}:${person.participant.toLowerCase()}`);
      name = `${RUNS}${data.schedule}:${person.participant.toLowerCase()}`;
      const earlier = (person.earlier = service.earlier?.(person) ?? { sessions: 0 });
      const fault =
        person.fault ??
        (earlier.sessions === data.sessions.length ? "begun" : null) ??
        (secondsUntilNext(earlier) > 0 ? "not_yet" : null) ??
        (data.publicKey && !crypto.subtle ? "insecure" : null);
      const { language, words } = data.plan;
      return { key: `visipam:${data.schedule}:${person.number}`, consent: data.consent, refusal: words[fault], language, words };
    },

    async resume() {
      const run = current();
      if (run?.records.length) service.saved?.(run);
      return run ? standing(run) : null;
    },

    async join() {
      if (current()) return standing(current());
      if (person.unnamed) {
        const address = new URL(location);
        address.searchParams.set("participant", person.participant);
        history.replaceState(null, "", address);
      }
      const { assignment, by } = await service.assign(person);
      if (service.earlier?.(person)?.sessions > person.earlier.sessions) return null; // the service was out of reach before
      const order = Math.floor(person.number / data.plans.length) % data.plans[assignment].length;
      const code = checksum(`${name}:code`).toString(16).toUpperCase().padStart(8, "0");
      const who = { participant: person.participant, link: person.link, code };
      const hidden = data.publicKey ? { sealed: await sealed(JSON.stringify(who), data.publicKey) } : { who };
      const { study, publication } = data;
      const joined = { study, publication, service: data.service, assignment, order, assigned_by: by, ...hidden };
      const { sessions } = person.earlier;
      const first = 1 + planOf(assignment, order).screens.findIndex((each) => each.screen === "end" && each.session === sessions);
      const run = { assignment, order, code, first, sessions, seen: Date.now(), records: [] };
      store(Object.assign(run, { joined: record(newToken().slice(0, 24), { joined }) }));
      service.saved?.(run);
      return standing(run);
    },

    async save(reply, index) {
      const run = answered(reply, index);
      service.saved?.(run);
      return doneOf(run);
    },

    async finish(closing, index) {
      const { session } = closing;
      let run = answered({ screen: "end", ...closing }, index, { sessions: session, endedAt: Date.now() });
      if (service.send && run.records.length) {
        const offer = () => download(`visipam-${run.joined.run}-${session}.json`, recordsOf(run));
        await untilSafe(() => service.send(run, session), offer);
        run = store({ ...run, first: doneOf(run), records: [] });
      }
      const { completion_code, completion_url } = data.sessions[session - 1];
      const code = completion_code || run.code + (session > 1 ? `-${session}` : "");
      const ending = { code, link: filled(completion_url, person, code), wait: secondsUntilNext(run) };
      await service.ended?.(run, ending);
      return ending;
    },
  });
}
