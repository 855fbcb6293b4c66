// The browser's half of markers.py. Every position is in its picture's own pixels, at any display width.

const DRAGGED = ["marker", "guess"];
const NUDGES = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const CLICK_SLOP = 4; // screen pixels that a pointer may stray in a click
const DOUBLE_CLICK = 500; // milliseconds in which a second click on the same spot is not a new one
const FORESIGHT = 110; // milliseconds for which a move waits for its answer before it is sent
const FIELD_COLUMNS = 5; // source x and y, target x and y, hidden

function make(parent, tag, className = "") {
  const element = parent.appendChild(document.createElement(tag));
  element.className = className;
  return element;
}

function makeSvg(parent, tag, attributes) {
  const element = parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", tag));
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

/** The mean answer of the grid points near (x, y) that agree with the nearest, so that two parts are never blended. */
function lookUp(field, [x, y], width) {
  const near = [];
  for (let at = 0; at < field.length; at += FIELD_COLUMNS) near.push([Math.hypot(field[at] - x, field[at + 1] - y), at]);
  near.sort((a, b) => a[0] - b[0]);
  const best = near[0][1];
  let [sumX, sumY, total] = [0, 0, 0];
  for (const [distance, at] of near.slice(0, 4)) {
    if (Math.hypot(field[at + 2] - field[best + 2], field[at + 3] - field[best + 3]) > width / 20) continue;
    const weight = 1 / (distance * distance + 1e-3);
    [sumX, sumY, total] = [sumX + weight * field[at + 2], sumY + weight * field[at + 3], total + weight];
  }
  return { pixel: [sumX / total, sumY / total], hidden: field[best + 4] > 0 };
}

class Panel {
  constructor(board, number) {
    Object.assign(this, { board, number, arrays: { field: {}, cloud: {} } });
    this.figure = make(board.root, "figure");
    this.stage = make(make(this.figure, "div", "frame"), "div", "stage");
    this.caption = make(this.figure, "figcaption");
    this.picture = make(this.stage, "img", "picture");
    this.shades = make(this.stage, "div");
    this.canvas = make(this.stage, "canvas");
    this.arrows = makeSvg(this.stage, "svg", { class: "arrows" });
    this.pins = make(this.stage, "div");
    this.stage.onpointerdown = (event) => this.press(event);
    this.picture.onload = () => board.held || this.stage.classList.remove("turning");
  }

  /** Fetches the field and the cloud when their addresses change. */
  load(data) {
    for (const name of ["field", "cloud"]) {
      if (this.arrays[name].url === data[name]) continue;
      const entry = (this.arrays[name] = { url: data[name] });
      if (!entry.url) continue;
      fetch(entry.url).then(async (reply) => {
        if (reply.ok) entry.values = new Float32Array(await reply.arrayBuffer());
        this.stage.dataset[name] = reply.ok;
      });
    }
    if (!data.field) delete this.stage.dataset.field;
  }

  draw(data) {
    this.data = data;
    const [width, height] = data.size;
    Object.assign(this.stage.style, { aspectRatio: `${width} / ${height}`, maxWidth: `${(75 * width) / height}vh` });
    this.stage.classList.toggle("adds", data.adds);
    this.stage.classList.toggle("turns", Boolean(data.camera));
    this.caption.textContent = this.picture.alt = data.title;
    if (this.picture.getAttribute("src") !== data.picture) this.picture.src = data.picture;
    else this.stage.classList.remove("turning");
    this.shades.replaceChildren();
    for (const { box, url } of data.shades) {
      const glow = make(this.shades, "img", "glow");
      glow.src = url;
      this.place(glow, box);
      glow.style.width = `${(100 * (box[2] - box[0])) / width}%`;
      glow.style.height = `${(100 * (box[3] - box[1])) / height}%`;
    }
    this.arrows.replaceChildren();
    for (const [label, right, up] of data.arrows ?? []) {
      makeSvg(this.arrows, "line", { x2: 26 * right, y2: -26 * up });
      makeSvg(this.arrows, "text", { x: 36 * right, y: -36 * up }).textContent = label;
    }
    const focused = this.pins.querySelector(":focus")?.dataset.index;
    this.pins.replaceChildren();
    data.pins.forEach((pin) => this.drawPin(pin));
    this.pins.querySelector(`[tabindex][data-index="${focused}"]`)?.focus({ preventScroll: true });
  }

  drawPin(pin) {
    const element = make(this.pins, "div", `pin ${pin.kind}${pin.faint ? " faint" : ""}`);
    element.title = pin.hint || pin.label;
    element.dataset.index = pin.handle ?? pin.index;
    this.place(element, [pin.x, pin.y]);
    const svg = makeSvg(element, "svg", { viewBox: "-15 -15 30 30" });
    const shape = { d: pin.outline, transform: `scale(${pin.radius})` };
    const casing = { fill: "none", stroke: pin.casing, "stroke-width": pin.casing_width / pin.radius };
    const paint = { fill: pin.fill, stroke: pin.stroke, "stroke-width": pin.stroke_width / pin.radius };
    const dashes = pin.dashed ? [4 / pin.radius, 3 / pin.radius] : "none";
    makeSvg(svg, "path", { ...shape, ...casing });
    makeSvg(svg, "path", { ...shape, ...paint, "stroke-dasharray": dashes });
    if (pin.text) makeSvg(svg, "text", { fill: pin.text_color }).textContent = pin.text;
    if (pin.placed) this.drawLabel(element, pin);
    if (!DRAGGED.includes(pin.kind)) return;
    element.tabIndex = 0;
    element.ariaLabel = `Marker ${pin.index + 1}`;
    const remove = () => {
      if (!this.data.adds) return;
      const index = Number(element.dataset.index);
      element.remove();
      // Until Python answers, the others stay on screen, and an edit of one must name its new place in the list.
      for (const other of this.pins.querySelectorAll(`.${pin.kind}`)) {
        if (pin.kind === "marker" && other.dataset.index > index) other.dataset.index--;
      }
      this.board.send(this, "remove", index);
    };
    const rename = () => this.data.names && this.askName(element, pin.hint || pin.label);
    element.onkeydown = (event) => {
      const nudge = NUDGES[event.key];
      if (event.target !== element) return;
      if (nudge) this.drop(element, this.pixelOf(element).map((at, axis) => at + (nudge[axis] * this.data.size[0]) / 200));
      else if (event.key === "Delete" || event.key === "Backspace") remove();
      else if (event.key === "Enter") rename();
      else return;
      event.preventDefault();
    };
    for (const [offered, className, textContent, title, act] of [
      [this.data.adds, "remove", "×", "Remove", remove],
      [this.data.names, "rename", "✎", "Name", rename],
    ]) {
      const onclick = (event) => this.board.isRepeat(event) || act();
      if (offered) Object.assign(make(element, "button", className), { textContent, title, tabIndex: -1, onclick });
    }
  }

  /** With a line to its pin. Lengths are shares of the stage's width, so that the layout holds at any size. */
  drawLabel(element, { x, y, placed }) {
    const [right, down] = [placed.x - x, placed.y - y].map((length) => (100 * length) / this.data.size[0]);
    const leader = make(element, "span", "leader");
    Object.assign(leader.style, { width: `${Math.hypot(right, down)}cqw`, rotate: `${Math.atan2(down, right)}rad` });
    const label = Object.assign(make(element, "span", "label"), { textContent: placed.text });
    label.style.translate = `calc(${right}cqw - ${placed.rightward ? 0 : 100}%) calc(${down}cqw - 50%)`;
    label.style.fontSize = `clamp(9px, ${1200 / this.data.room}cqw, 12px)`;
  }

  askName(pin, name) {
    if (this.board.typing) return;
    const box = Object.assign(make(pin, "input", "label"), { value: name, maxLength: 80, ariaLabel: "Name" });
    this.board.typing = box;
    box.classList.toggle("leftward", pin.dataset.x > this.data.size[0] / 2);
    box.focus();
    box.select();
    box.onkeydown = (event) => {
      event.stopPropagation();
      if (event.key === "Escape") box.value = name;
      if (event.key === "Escape" || (event.key === "Enter" && !event.isComposing)) pin.focus();
    };
    box.onblur = () => {
      this.board.typing = box.onblur = null;
      if (box.value !== name) this.board.send(this, "name", Number(pin.dataset.index), [0, 0], box.value);
      box.remove();
      setTimeout(() => this.board.draw());
    };
  }

  place(element, [x, y]) {
    Object.assign(element.dataset, { x, y });
    element.style.left = `${(100 * x) / this.data.size[0]}%`;
    element.style.top = `${(100 * y) / this.data.size[1]}%`;
  }

  pixelOf(element) {
    return [Number(element.dataset.x), Number(element.dataset.y)];
  }

  pixelAt(event) {
    const { left, top, width, height } = this.stage.getBoundingClientRect();
    return [((event.clientX - left) / width) * this.data.size[0], ((event.clientY - top) / height) * this.data.size[1]];
  }

  drop(pin, pixel) {
    this.place(pin, pixel);
    this.board.send(this, "move", Number(pin.dataset.index), pixel);
  }

  /** A press on a marker drags it. Elsewhere it is a click that adds one, or a drag that turns the view. */
  press(down) {
    if (down.button !== 0 || this.board.held || down.target.closest("button, input")) return;
    const wasTyping = this.board.typing;
    wasTyping?.blur();
    const pin = down.target.closest(".marker, .guess");
    const [start, home] = [this.pixelAt(down), pin && this.pixelOf(pin)];
    let reached = null;
    this.board.held = true;
    this.stage.setPointerCapture(down.pointerId);
    this.stage.onpointermove = (event) => {
      if (!reached && Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) < CLICK_SLOP) return;
      const shift = this.pixelAt(event).map((at, axis) => at - start[axis]);
      if (pin) {
        reached = home.map((at, axis) => Math.min(Math.max(at + shift[axis], 0), this.data.size[axis]));
        this.place(pin, reached);
        if (this.number === 0) this.board.follow(pin.dataset.index, reached);
      } else {
        reached = this.data.camera ? this.sketch(shift) : start;
      }
    };
    this.stage.onpointerup = this.stage.onpointercancel = (event) => {
      this.stage.onpointermove = this.stage.onpointerup = this.stage.onpointercancel = null;
      this.board.held = false;
      if (event.type === "pointerup") {
        if (pin && reached) this.drop(pin, reached);
        else if (reached && this.data.camera) this.board.send(this, "turn", -1, reached);
        else if (!pin && !reached && this.data.adds && !wasTyping && !this.board.isRepeat(event)) {
          this.board.send(this, "add", -1, start);
        }
      }
      this.board.draw();
    };
  }

  /** While the view is turned, its points stand in for the render. Returns the azimuth and elevation, in steps of 5°. */
  sketch(shift) {
    const { azimuth, elevation, distance, width, height, fx, fy } = this.data.camera;
    const angles = [azimuth - (shift[0] / width) * 300, Math.min(Math.max(elevation + (shift[1] / height) * 150, -90), 90)];
    const [a, e] = angles.map((angle) => (angle * Math.PI) / 180);
    const [cloud, dots] = [this.arrays.cloud.values ?? [], []];
    for (let at = 0; at < cloud.length; at += 3) {
      const [x, y, z] = cloud.subarray(at, at + 3);
      const [right, level] = [x * Math.cos(a) - z * Math.sin(a), x * Math.sin(a) + z * Math.cos(a)];
      dots.push([right, y * Math.cos(e) - level * Math.sin(e), level * Math.cos(e) + y * Math.sin(e)]);
    }
    const pen = Object.assign(this.canvas, { width, height }).getContext("2d");
    for (const [right, up, near] of dots.sort((p, q) => p[2] - q[2])) {
      pen.fillStyle = `hsl(228 45% ${48 - 55 * near}%)`;
      pen.beginPath();
      pen.arc(width / 2 + (fx * right) / (distance - near), height / 2 - (fy * up) / (distance - near), 3, 0, 7);
      pen.fill();
    }
    this.stage.classList.add("turning");
    return angles.map((angle) => 5 * Math.round(angle / 5));
  }
}

class Board {
  constructor(parent) {
    Object.assign(this, { root: make(parent, "div", "board"), panels: [], waiting: [], count: 0, held: false });
  }

  update(data, trigger) {
    Object.assign(this, { data, trigger, count: Math.max(this.count, data.done) });
    this.waiting = this.waiting.filter((edit) => edit.number > data.done);
    while (this.panels.length > data.panels.length) this.panels.pop().figure.remove();
    while (this.panels.length < data.panels.length) this.panels.push(new Panel(this, this.panels.length));
    data.panels.forEach((panel, number) => this.panels[number].load(panel));
    this.draw();
    clearTimeout(this.idle);
    const lacking = data.panels.findIndex((panel) => panel.wantsField);
    if (lacking >= 0) this.idle = setTimeout(() => this.root.isConnected && this.send(this.panels[lacking], "follow"), 250);
  }

  /** What the user has done stays on screen until Python has answered it. */
  draw() {
    if (this.held || this.typing || this.waiting.some((edit) => edit.action !== "follow")) return;
    this.root.classList.remove("dragging");
    this.data.panels.forEach((panel, number) => this.panels[number].draw(panel));
    delete this.root.dataset.busy;
  }

  /** The second half of a double click, which would add a marker twice, or act on whatever the first uncovered. */
  isRepeat(event) {
    const last = this.clicked;
    this.clicked = event;
    const near = last && Math.hypot(event.clientX - last.clientX, event.clientY - last.clientY) < CLICK_SLOP;
    return near && event.timeStamp - last.timeStamp < DOUBLE_CLICK;
  }

  send(panel, action, index = -1, pixel = [0, 0], text = "") {
    this.waiting.push({ number: ++this.count, on: panel.data?.on, panel: panel.number, action, index, pixel, text });
    if (action !== "follow") this.root.dataset.busy = true;
    if (action === "move" && this.data.url && this.waiting.length === 1) this.foresee(this.waiting[0]);
    else this.tell();
  }

  tell() {
    clearTimeout(this.telling);
    if (this.waiting.length) this.trigger("edits", [...this.waiting]);
  }

  /** Draws a move's outcome before Streamlit hears of it, since a rerun would hold up both the answer and its painting. */
  async foresee(edit) {
    this.telling = setTimeout(() => this.tell(), FORESIGHT);
    const asked = fetch(this.data.url, { method: "POST", body: JSON.stringify(edit) });
    const marks = await asked.then((reply) => reply.json()).catch(() => null);
    if (!marks || this.held || this.typing || this.waiting.at(-1) !== edit) return;
    this.root.classList.remove("dragging");
    this.panels.forEach((panel, number) => panel.draw({ ...panel.data, ...marks[number] }));
    this.root.dataset.busy = "answered";
  }

  follow(index, pixel) {
    this.root.classList.add("dragging");
    for (const panel of this.panels) {
      const [field, pin] = [panel.arrays.field.values, panel.pins.querySelector(`.answer[data-index="${index}"]`)];
      if (!field?.length || !pin) continue;
      const answer = lookUp(field, pixel, panel.data.size[0]);
      panel.place(pin, answer.pixel);
      pin.classList.toggle("faint", answer.hidden);
    }
  }
}

export default function ({ parentElement, data, setTriggerValue }) {
  if (!parentElement.board?.root.isConnected) parentElement.board = new Board(parentElement);
  parentElement.board.update(data, setTriggerValue);
}
