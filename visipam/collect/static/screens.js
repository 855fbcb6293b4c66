// The screens of text. Whatever the experimenter wrote is only ever set as text.

import { play, stop } from "./sound.js";

const DOUBLE_CLICK_MS = 400;
let words = { ...document.body.dataset };

export function speak(page) {
  words = page.words;
  document.title = words.title;
  document.documentElement.lang = page.language;
}

export const word = (key, number) => (words[key] ?? "").replaceAll("{number}", number);

export function add(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

export function show(name, text = "") {
  const screen = document.querySelector(`template#${name}`).content.firstElementChild.cloneNode(true);
  for (const element of screen.querySelectorAll("[data-word]")) element.textContent = word(element.dataset.word);
  for (const paragraph of text.split(/\n\s*\n/).filter((each) => each.trim())) {
    add(screen.querySelector(".text"), "p", { textContent: paragraph.trim(), dir: "auto" });
  }
  document.querySelector("main").replaceChildren(screen);
  scrollTo(0, 0);
  stop();
  return screen;
}

// The name of the button that is pressed. A double click that began on the screen before does not count.
export function pressed(screen, buttons = screen.querySelectorAll("button")) {
  const shown = performance.now();
  return new Promise((resolve) => {
    for (const button of buttons) {
      button.onclick = (event) => {
        if (event.detail > 1 && performance.now() - shown < DOUBLE_CLICK_MS) return;
        screen.inert = true;
        resolve(button.name);
      };
    }
  });
}

// A button that plays a loaded sound again. The sound plays at once, and the promise is kept when it has been heard.
export function withSound(screen, sound) {
  const button = screen.querySelector(".listen");
  Object.assign(button, { hidden: !sound, ariaLabel: word("listen") });
  return new Promise((resolve) => {
    button.onclick = () => play(sound).then(resolve);
    button.onclick();
  });
}

// Its button waits for so many `seconds`, and for the sound to end. The `last` message has none, and so never ends.
export function message({ title, text, image, sound, seconds = 0, last = false }) {
  const screen = show("message", text);
  const button = screen.querySelector(".primary");
  const end = performance.now() + 1000 * seconds;
  let heard = !sound;
  screen.querySelector("h1").textContent = title;
  screen.querySelector(".buttons").hidden = last;
  if (image) screen.querySelector("figure").append(image);
  withSound(screen, sound).then(() => (heard = true));
  (function countDown() {
    const left = Math.ceil((end - performance.now()) / 1000);
    button.textContent = left > 0 ? word("break_wait", left) : word("continue");
    button.disabled = left > 0 || !heard;
    if (button.disabled) setTimeout(countDown, 100);
  })();
  return pressed(screen, [button]);
}

// The button stays off until all is answered, since the browser's own complaints would not be in the task's words.
export async function questions({ questions, longest }) {
  const form = show("questions");
  const fields = questions.map(({ text, kind, options, required }, index) => {
    const [box, name] = [add(form.querySelector(".text"), "fieldset", { className: "question" }), `q${index}`];
    add(box, "legend", { textContent: text });
    for (const value of options) {
      const label = add(box, "label");
      add(label, "input", { type: "radio", name, value, required });
      label.append(value);
    }
    if (kind === "number") add(box, "input", { type: "number", step: "any", name, required, ariaLabel: text });
    if (kind === "text") add(box, "textarea", { name, maxLength: longest, ariaLabel: text });
    return () => form.elements[name].value.trim();
  });
  const unanswered = () => questions.some(({ required }, index) => required && !fields[index]());
  form.oninput = () => (form.querySelector("button").disabled = unanswered() || !form.checkValidity());
  form.onsubmit = (event) => event.preventDefault();
  form.oninput();
  await pressed(form);
  return Object.fromEntries(questions.map(({ name }, index) => [name, fields[index]()]));
}
