// One trial: the pages before it, its pictures and clocks, the answer, and any feedback.

import { board } from "./board.js";
import { isRight, showRight } from "./feedback.js";
import { keep, kept, patiently } from "./patience.js";
import { message, pressed, show, withSound, word } from "./screens.js";
import { loadSound, play } from "./sound.js";

const FEEDBACK_MS = 700; // it shows for at least so long, so that a second tap can't skip it
let pointer = null;

addEventListener("pointerdown", (event) => (pointer = event.pointerType), true);

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

async function loadImage(address) {
  if (!address) return null;
  const image = Object.assign(new Image(), { src: address, alt: "" });
  await image.decode();
  return image;
}

function picturesOf(plan, shown) {
  const { sources, target } = plan.boards[shown.board];
  return [...sources.map((source) => source.picture), target];
}

// Clocks run from a step's first showing, so a reload gives no second look and no more time.
function msSinceFirstShown(seen, step) {
  const [last, since] = JSON.parse(kept(seen)) ?? [];
  const start = last === step ? since : Date.now();
  keep(seen, JSON.stringify([step, start]));
  return Date.now() - start;
}

function limitViewing(screen, { seconds, hide }, gone) {
  const [left, cover] = [1000 * seconds - gone, () => screen.classList.add(`without-${hide}`)];
  if (seconds) return left > 0 ? setTimeout(cover, left) : cover();
}

// Kept at the deadline, and so never without one.
function deadline(screen, seconds, gone) {
  if (!seconds) return new Promise(() => {});
  const [bar, left] = [screen.querySelector(".deadline"), Math.max(1000 * seconds - gone, 0)];
  bar.hidden = false;
  bar.animate({ transform: [`scaleX(${left / 1000 / seconds})`, "scaleX(0)"] }, { duration: left, fill: "forwards" });
  return pause(left).then(() => "late");
}

// The `verdict` is the key of its words and of its sound.
async function giveFeedback(screen, plan, shown, verdict, sound) {
  const next = screen.querySelector("[name=next]");
  for (const part of screen.querySelectorAll(".pictures, .refusals, .confidence")) part.inert = true;
  screen.querySelector(".deadline").style.visibility = "hidden";
  screen.querySelector(".listen").style.visibility = "hidden";
  screen.querySelector(".prompt").textContent = word(verdict);
  screen.classList.add("judged", verdict);
  if (shown.markers[0].answers) {
    screen.classList.remove("without-source", "without-both");
    showRight(screen.querySelector(".target"), shown.markers, plan.frame);
  }
  [screen.inert, next.disabled] = [false, true];
  play(sound);
  await pause(FEEDBACK_MS);
  next.disabled = false;
  await pressed(screen, [next]);
}

// Hands the answer to `save` before any feedback, and returns what that does. `coming` is the next item's trial, and
// `seen` a name under which this browser may keep a note.
export async function trial(plan, shown, coming, seen, save) {
  const sounds = { asked: shown.sound, right: plan.sounds.right, wrong: plan.sounds.wrong, too_slow: plan.sounds.too_slow };
  const loading = patiently(async () => {
    const images = Promise.all(picturesOf(plan, shown).map(loadImage));
    const heard = Promise.all(Object.entries(sounds).map(async ([key, address]) => [key, await loadSound(address)]));
    return Promise.all([images, heard.then(Object.fromEntries)]);
  });
  for (const page of shown.before) {
    const [image, sound] = await patiently(() => Promise.all([loadImage(page.picture), loadSound(page.sound)]));
    await message({ ...page, image, sound });
  }
  const [images, loaded] = await loading;

  const screen = show("trial");
  const next = screen.querySelector("[name=next]");
  Object.assign(screen.querySelector("progress"), { value: shown.progress, ariaLabel: word("progress") });
  screen.querySelector(".count").textContent = shown.count;
  screen.querySelector(".prompt").textContent = shown.prompt;
  screen.querySelector(".confidence").hidden = !plan.confidence;

  let pointer_type = null; // what last placed a marker, or failing that refused one
  let open = true;
  const confidence = () => Number(screen.querySelector("input:checked")?.value) || null;
  const update = () => open && (next.disabled = answers().includes(undefined) || (plan.confidence && !confidence()));
  const answers = board(screen, plan, shown, images, ({ keyboard, refusal } = {}) => {
    const used = keyboard ? "keyboard" : ["mouse", "touch", "pen"].find((each) => each === pointer);
    if (!refusal || !pointer_type) pointer_type = used ?? null;
    update();
  });
  screen.onchange = update;
  withSound(screen, loaded.asked);
  const gone = plan.viewing.seconds || shown.deadline ? msSinceFirstShown(seen, shown.step) : 0;
  const covering = limitViewing(screen, plan.viewing, gone);
  for (const address of coming ? picturesOf(plan, coming) : []) new Image().src = address;

  const start = performance.now() - (shown.deadline ? gone : 0);
  const late = (await Promise.race([pressed(screen, [next]), deadline(screen, shown.deadline, gone)])) === "late";
  const response_time = Math.min((performance.now() - start) / 1000, shown.deadline || Infinity);
  open = false;
  clearTimeout(covering);
  const placements = answers().map((answer) => (answer === undefined ? "missed" : answer));
  const device = { window_width: Math.round(innerWidth), window_height: Math.round(innerHeight), pointer_type };
  const saved = save({ screen: "trial", step: shown.step, placements, response_time, confidence: confidence(), ...device });

  const right = shown.markers.every((marker, index) => marker.answers && isRight(marker.answers, placements[index]));
  const judged = shown.markers[0].answers && !placements.includes("missed");
  const verdict = judged ? (right ? "right" : "wrong") : late && "too_slow";
  return (await Promise.all([saved, verdict && giveFeedback(screen, plan, shown, verdict, loaded[verdict])]))[0];
}
