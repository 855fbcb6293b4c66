// The pictures and their markers. Every x and y is in the study's response frame, whatever the window's size.

import { closedLine } from "./lines.js";
import { add, word } from "./screens.js";
import * as types from "./types.js";

const REACH = 30; // how far from a marker, in screen pixels, a finger still picks it up
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

function glyph({ color, outline }) {
  const element = document.createElement("span");
  element.className = "marker";
  element.innerHTML = '<svg viewBox="-1 -1 2 2"><path /></svg>';
  element.querySelector("path").setAttribute("d", outline);
  element.querySelector("path").setAttribute("fill", color);
  return element;
}

// Markers wait in the corner in a grid, the first at its right.
function startingPlace(index, count, [x0, y0, x1, y1]) {
  const rows = Math.max(1, Math.round(Math.sqrt((count * (y1 - y0)) / (x1 - x0))));
  const columns = Math.ceil(count / rows);
  return {
    x: x1 - (((index % columns) + 0.5) * (x1 - x0)) / columns,
    y: y0 + ((Math.floor(index / columns) + 0.5) * (y1 - y0)) / rows,
  };
}

const percent = (value, whole) => `${(100 * value) / whole}%`;

function put(element, { x, y }, [width, height]) {
  Object.assign(element.style, { left: percent(x, width), top: percent(y, height) });
}

function framed(picture, image) {
  picture.style.setProperty("--aspect", image.naturalWidth / image.naturalHeight);
  picture.append(image);
  return picture;
}

// Fills `screen` with a trial's `images`, the target's last. Returns a function that gives each marker's answer: a
// place, null for "no analogy", or undefined. `changed` hears whether a change was made by `keyboard`, and whether it
// was a `refusal`.
//
// The answering is left to the script of the item's response type, whose default export is called with the tools
// below and with what `ResponseType.shown` gave. It returns that same function.
export function board(screen, plan, trial, images, changed) {
  const { type, data, sources, mirrored } = plan.boards[trial.board];
  sources.forEach(({ markers }, index) => {
    const stage = add(screen.querySelector(".sources"), "div", { className: "stage" });
    const source = framed(add(stage, "div", { className: "picture source" }), images[index]);
    for (const given of trial.markers) {
      const [x, y] = markers[given.row];
      put(source.appendChild(glyph(given)), { x, y }, plan.frame);
    }
  });
  const target = framed(screen.querySelector(".target"), images.at(-1));
  screen.querySelector(".pictures").classList.toggle("several", sources.length > 1);
  target.classList.toggle("mirrored", mirrored);
  const reach = plan.children ? 2 * REACH : REACH;
  const tools = {
    target,
    changed,
    add,
    word,
    closedLine,
    put: (element, place) => put(element, place, plan.frame),
    pointed: (event) => pointed(event, target, plan.frame),
    picked: (places, at) => picked(places, at, reach),
    place: (held = {}) => placing(screen, target, { ...plan, ...trial }, held, changed),
  };
  return types[type](tools, data);
}

function pointed(event, target, [width, height]) {
  const box = target.getBoundingClientRect();
  const scale = box.width / width;
  return { x: (event.clientX - box.left) / scale, y: ((event.clientY - box.top) / box.height) * height, scale };
}

// The one of `places` that is nearest to the pointer, if it is within `reach` screen pixels.
function picked(places, at, reach) {
  const away = (place) => Math.hypot(place.x - at.x, place.y - at.y) * at.scale;
  const nearest = places.reduce((a, b) => (away(b) < away(a) ? b : a));
  return away(nearest) <= reach ? nearest : undefined;
}

// Markers that are dragged or clicked into place. `nearest(place)` may hold them to some places, and then
// `slide(place, distance)` says where an arrow key takes one.
function placing(screen, target, trial, { nearest, slide }, onChange) {
  const [width, height] = trial.frame;
  const [x0, y0, x1, y1] = trial.home;
  const atHome = ({ x, y }) => x >= x0 && x <= x1 && y >= y0 && y <= y1;
  const clamp = (value, most) => Math.min(Math.max(Math.round(value * 100) / 100, 0), most);
  const inFrame = ({ x, y }) => ({ x: clamp(x, width), y: clamp(y, height) });

  const corner = add(target, "div", { className: "corner" });
  put(corner, { x: x0, y: y0 }, trial.frame);
  Object.assign(corner.style, { width: percent(x1 - x0, width), height: percent(y1 - y0, height) });

  function move(marker, place, refused = false) {
    const free = !nearest || atHome(inFrame(place));
    Object.assign(marker, inFrame(free ? place : nearest(place)), { refused });
    put(marker.element, marker, trial.frame);
    marker.element.classList.toggle("refused", refused);
    marker.element.classList.toggle("waiting", atHome(marker));
    marker.button.setAttribute("aria-pressed", refused);
  }

  const markers = trial.markers.map((given, index) => {
    const element = target.appendChild(glyph(given));
    const button = add(screen.querySelector(".refusals"), "button", { ariaLabel: word("no_analogy_label", index + 1) });
    const marker = { element, button, start: startingPlace(index, trial.markers.length, trial.home) };
    button.append(glyph(given), word("no_analogy"));
    button.hidden = !trial.refusable;
    button.onclick = (event) => {
      if (event.detail > 1) return; // the second click of a double click would undo the first
      move(marker, marker.start, !marker.refused);
      onChange({ keyboard: event.detail === 0, refusal: true });
    };
    Object.assign(element, { tabIndex: 0, ariaLabel: word("marker_label", index + 1) });
    element.onkeydown = (event) => {
      if (!(event.key in ARROWS)) return;
      const [right, down] = ARROWS[event.key];
      const stride = width / (event.shiftKey ? 40 : 400);
      const ahead = { x: marker.x + right * stride, y: marker.y + down * stride };
      move(marker, slide ? slide(marker, (right + down) * stride) : ahead);
      onChange({ keyboard: true });
      event.preventDefault();
    };
    move(marker, marker.start);
    return marker;
  });

  // A lone marker also comes to a click elsewhere.
  let held = null;
  target.onpointerdown = (event) => {
    const at = pointed(event, target, trial.frame);
    const lone = markers.length === 1;
    const grabbed = picked(markers, at, lone && (trial.children || !atHome(markers[0])) ? 0 : REACH);
    const marker = grabbed ?? (lone && markers[0]);
    if ((held && !trial.children) || event.button !== 0 || !marker) return; // a child's other hand may rest there
    if (!grabbed) move(marker, at);
    const [dx, dy] = grabbed ? [marker.x - at.x, marker.y - at.y] : [0, 0];
    held = { marker, pointer: event.pointerId, dx, dy };
    target.setPointerCapture(event.pointerId);
    event.preventDefault();
  };
  // Otherwise a quick drag counts as a fling, and the browser spends the next tap on stopping it.
  target.addEventListener("touchstart", (event) => event.preventDefault(), { passive: false });
  target.onpointermove = (event) => {
    if (held?.pointer !== event.pointerId) return;
    const at = pointed(event, target, trial.frame);
    move(held.marker, { x: at.x + held.dx, y: at.y + held.dy });
  };
  target.onpointerup = target.onpointercancel = (event) => {
    if (held?.pointer !== event.pointerId) return;
    if (atHome(held.marker)) move(held.marker, held.marker.start, held.marker.refused);
    held = null;
    onChange({});
  };

  return () => markers.map(({ x, y, refused }) => (refused ? null : atHome({ x, y }) ? undefined : { x, y }));
}
