// Whether an answer is right, and where the right one is. The rule is that of `named_answers.falls_on`.

import { closedLine } from "./lines.js";

const SMALLEST = 0.02; // the radius at which a place is drawn, as a share of the frame's width

function gap({ x, y, outline }, place) {
  const line = outline.length ? closedLine(outline) : null;
  const nearest = line ? line.nearest(place) : { x, y };
  return line?.encloses(place) ? 0 : Math.hypot(nearest.x - place.x, nearest.y - place.y);
}

// `answers` come smallest first. A place goes before a region, and then the nearest.
export function isRight(answers, place) {
  const rank = (answer) => (answer.outline.length ? gap(answer, place) : -1 / (1 + gap(answer, place)));
  const reaching = place?.x === undefined ? [] : answers.filter((answer) => gap(answer, place) <= answer.radius);
  return reaching.length > 0 && reaching.reduce((a, b) => (rank(b) < rank(a) ? b : a)).right;
}

export function showRight(target, markers, [width, height]) {
  const add = (parent, tag, attributes) => {
    const element = parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", tag));
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    return element;
  };
  const svg = add(target, "svg", { class: "solution", viewBox: `0 0 ${width} ${height}`, preserveAspectRatio: "none" });
  for (const { answers, color } of markers) {
    for (const { x, y, radius, outline } of answers.filter((answer) => answer.right)) {
      const shape = outline.length
        ? add(svg, "polygon", { points: outline.join(" ") })
        : add(svg, "circle", { cx: x, cy: y, r: Math.max(radius, SMALLEST * width) });
      if (markers.length > 1) Object.assign(shape.style, { stroke: color, fill: "none" });
    }
  }
}
