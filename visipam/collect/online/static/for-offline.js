// A tablet keeps every run until the experimenter has saved the file. Without an id in the address, the page is theirs.

import { arrival } from "./arrival.js";
import { keep, kept } from "./patience.js";
import { data } from "./published-data.js";
import { RUNS, doneOf, download, emptiest, recordsOf, runWith } from "./published.js";
import { add, show, speak, word } from "./screens.js";

const SAVED = "visipam-saved:"; // with a run's id: how far it had got when it was last saved to a file
const ROOM = 400; // characters of storage that a screen's record may take

// Those of every study on this device, so that publishing anew strands none.
function allRuns() {
  try {
    const names = Object.keys(localStorage).filter((name) => name.startsWith(RUNS));
    return names.map((name) => ({ name, ...JSON.parse(kept(name)) })).sort((a, b) => a.seen - b.seen);
  } catch {
    return [];
  }
}

const ownRuns = () => allRuns().filter(({ name }) => name.startsWith(`${RUNS}${data.schedule}:`));
const idOf = (run) => run.joined.joined.who.participant;
const isSaved = (run) => !run.records.length || kept(SAVED + run.joined.run) === String(doneOf(run));

function saveFile(study) {
  const runs = allRuns().filter((run) => run.joined.joined.study === study && run.records.length);
  const stamp = new Date().toISOString().slice(0, 19).replace(/\D/g, "");
  download(`visipam-${study.slice(0, 6)}-${stamp}.json`, runs.flatMap(recordsOf));
  for (const run of runs) keep(SAVED + run.joined.run, String(doneOf(run)));
}

// Each one's id and list stay, so that the lists stay balanced and a next session can follow.
function removeSaved(runs) {
  for (const { name, ...run } of runs) keep(name, JSON.stringify({ ...run, first: doneOf(run), records: [] }));
}

function hasRoom() {
  const screens = Math.max(...data.plans.map(([plan]) => data.values[plan.screen].length));
  const fits = keep("visipam:room", "x".repeat(ROOM * screens));
  keep("visipam:room", null);
  return fits;
}

function askForNext(parent) {
  const form = add(parent, "form", { className: "question" });
  const field = (label, name) => add(add(form, "label", { textContent: label }), "input", { name, autocapitalize: "off", autocomplete: "off" });
  const id = Object.assign(field("Participant's id", "participant"), { required: true });
  const group = Object.keys(data.groups).length ? field("Group, if you choose it yourself", "group") : null;
  add(form, "button", { className: "primary", textContent: "Start" });
  const fault = add(form, "p", { role: "alert" });
  form.onsubmit = (event) => {
    event.preventDefault();
    const query = new URLSearchParams([["participant", id.value], ...(group?.value.split(",") ?? []).map((name) => ["group", name])]);
    const person = arrival(query);
    const known = ownRuns().some((run) => idOf(run).toLowerCase() === person.participant.toLowerCase());
    const faults = { bad_id: "An id may have letters, digits and _ . @ + -", bad_group: "The study has no such group." };
    fault.textContent = faults[person.fault] ?? (known || hasRoom() ? "" : word("no_storage"));
    if (fault.textContent || (known && !confirm(`${person.participant} has begun on this device. Go on as them?`))) return;
    location.search = query;
  };
}

function showRuns(parent, study, runs) {
  const held = runs.filter((run) => run.records.length);
  const removable = held.filter((run) => isSaved(run) && run.records.at(-1).reply.screen === "end");
  add(parent, "h2", { textContent: study === data.study ? "Answers on this device" : "Answers to another study, or another version" });
  const list = add(parent, "ul");
  for (const run of held) {
    const state = run.records.at(-1).reply.screen === "end" ? "finished" : "not finished";
    add(list, "li", { textContent: `${idOf(run)}: ${state}, ${isSaved(run) ? "saved to a file" : "not yet saved to a file"}` });
  }
  if (!held.length) add(list, "li", { textContent: "None" });
  const buttons = add(parent, "div", { className: "buttons" });
  const button = (textContent, disabled, act) => add(buttons, "button", { textContent, disabled, onclick: () => (act(), showHome()) });
  button("Save the file", !held.length, () => saveFile(study));
  button("Remove the saved answers", !removable.length, () => {
    if (confirm(`Have you imported the file? This removes the answers of ${removable.length} who finished.`)) removeSaved(removable);
  });
}

function showHome() {
  const screen = show("message");
  const runs = allRuns().filter((run) => run.joined.joined.service === "offline");
  screen.replaceChildren();
  screen.className = "sheet experimenter";
  add(screen, "h1", { textContent: "For the experimenter" });
  askForNext(screen);
  for (const study of new Set([data.study, ...runs.filter((run) => run.records.length).map((run) => run.joined.joined.study)])) {
    showRuns(screen, study, runs.filter((run) => run.joined.joined.study === study));
  }
  const status = add(screen, "p", { role: "status" });
  keptForOffline.then((ready) => {
    status.textContent = ready ? "This page opens with no network." : "This address needs the network. Use https, or the file itself.";
  });
}

// A file needs no network. A page from a host has the browser keep a copy.
const keptForOffline = (async () => {
  navigator.storage?.persist?.();
  if (!location.protocol.startsWith("http")) return true;
  const { installing } = await navigator.serviceWorker.register("keep-offline.js");
  while (installing?.state === "installing") await new Promise((changed) => (installing.onstatechange = changed));
  return installing?.state !== "redundant";
})().catch(() => false);

if (arrival(new URLSearchParams(location.search)).participant) {
  const footer = add(document.body, "div", { className: "buttons handing-back" });
  add(footer, "button", { textContent: "Save the file", onclick: () => saveFile(data.study) });
  add(footer, "button", { textContent: "Next participant", onclick: () => location.replace(location.href.split(/[?#]/)[0]) });
  runWith({
    async assign({ open }) {
      if (!hasRoom()) throw new Error(word("no_storage"));
      return { assignment: emptiest(open, ownRuns()), by: "device" };
    },
  });
} else {
  speak({ ...data.plan, language: "en" });
  showHome();
}
