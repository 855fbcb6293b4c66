// The browser's half of gallery.py, after solids.js.

const PIN_REACH = 10; // screen pixels within which a pointer takes a pin

/** A picture, with the members of a `Solid` that the gallery uses. Its points are the picture's pixels. */
class Flat {
  constructor(arrays) {
    const [width, height] = arrays.size;
    const bytes = 4 * width * height;
    this.arrays = arrays;
    this.images = Array.from({ length: arrays.images.length / bytes }, (_, at) => {
      const canvas = Object.assign(document.createElement("canvas"), { width, height });
      const pixels = new Uint8ClampedArray(arrays.images.subarray(at * bytes, (at + 1) * bytes));
      canvas.getContext("2d").putImageData(new ImageData(pixels, width), 0, 0);
      return canvas;
    });
  }

  get scale() {
    return 0.94 * Math.min(this.viewport.box.width / this.arrays.box[2], this.viewport.box.height / this.arrays.box[3]);
  }

  project([x, y]) {
    const [[left, top, width, height], { box }] = [this.arrays.box, this.viewport];
    return [box.x + this.scale * (x - left - width / 2), box.y + this.scale * (y - top - height / 2)];
  }

  pick([x, y]) {
    const [[left, top, width, height], [x0, y0]] = [this.arrays.box, this.project(this.arrays.box)];
    const [across, down] = [(x - x0) / this.scale, (y - y0) / this.scale];
    return across >= 0 && across <= width && down >= 0 && down <= height ? [left + across, top + down] : null;
  }

  paint(pen, colouring) {
    const { box } = this.arrays;
    pen.drawImage(this.images[colouring], ...this.project(box), this.scale * box[2], this.scale * box[3]);
  }

  free() {}
}

/** The number of the point in a flat array that is nearest to `point`, and how far it is. NaN is never nearest. */
function nearestIn(array, point) {
  let best = [-1, Infinity];
  for (let at = 0; at < array.length; at += point.length) {
    const length = Math.hypot(...point.map((each, axis) => each - array[at + axis]));
    if (length < best[1]) best = [at / point.length, length];
  }
  return best;
}

class Gallery {
  constructor(root) {
    const find = (name) => root.querySelector(`.${name}`);
    Object.assign(this, { root, canvas: find("solids"), overlay: find("marks"), names: find("names"), message: find("message") });
    Object.assign(this, { objects: [], tiles: [], angles: [300, 20], lit: -1, stale: true });
    const gl = this.canvas.getContext("webgl2", { preserveDrawingBuffer: true });
    this.painter = gl && new Painter(gl);
    new ResizeObserver(() => this.arrange()).observe(root);
    root.onpointerdown = (event) => event.button === 0 && !event.target.closest("button") && this.press(event);
    root.onpointermove = (event) => this.move(event);
    root.onpointerup = root.onpointercancel = (event) => this.release(event);
    root.onpointerleave = () => this.redraw((this.lit = -1));
    root.onkeydown = (event) => NUDGES[event.key] && (event.preventDefault(), this.orbit(...NUDGES[event.key]));
    root.addEventListener("touchstart", (event) => this.drag?.pin && event.preventDefault(), { passive: false });
    find("save").onclick = () => savePicture(root, [this.canvas, this.overlay], "schema.png");
  }

  async update(data, trigger) {
    Object.assign(this, { data, trigger });
    if (data.scene !== this.loading) {
      delete this.root.dataset.scene;
      this.loading = data.scene;
      try {
        const arrays = await Promise.all(data.tiles.map(arraysOf));
        if (this.loading !== data.scene) return;
        this.flat = "images" in arrays[0];
        if (!this.flat && !this.painter) throw new Error("This view needs WebGL, which this browser has turned off.");
        this.objects.forEach((each) => each.free());
        this.objects = arrays.map((each) => (this.flat ? new Flat(each) : new Solid(this.painter, each, data.reach)));
        [this.root.dataset.scene, this.message.textContent, this.lit] = [data.scene, "", -1];
      } catch (error) {
        if (this.loading === data.scene) [this.loading, this.message.textContent] = [null, error.message];
      }
    }
    this.arrange();
  }

  /** The chosen object is large: on the left, or on a narrow screen above. */
  arrange() {
    const [width, { titles, chosen }] = [this.root.clientWidth, this.data];
    if (!this.root.dataset.scene || !width) return;
    const beside = width > 700;
    const [large, room] = beside ? [0.42 * width, 0.58 * width] : [width, width];
    const columns = Math.ceil(Math.sqrt(titles.length * (beside ? 1.25 : 0.8)));
    const [side, rows] = [room / columns, Math.ceil(titles.length / columns)];
    const tall = Math.max(0.85 * side, beside ? Math.min(0.85 * large, 520) / rows : 0);
    const height = rows * tall + (beside ? 0 : large);
    const box = (left, top, width, height) => ({ x: left + width / 2, y: top + height / 2 + 8, width, height: height - 20, left, top });
    const small = (at) => box(width - room + (at % columns) * side, height - (rows - Math.floor(at / columns)) * tall, side, tall);
    this.tiles = [
      { number: chosen[0], box: box(0, 0, large, beside ? height : large) },
      ...titles.map((_, number) => ({ number, box: small(number) })),
    ];
    this.root.style.height = `${height}px`;
    this.tiles.forEach(({ number, box }, at) => {
      const button = this.names.children[at] ?? this.names.appendChild(document.createElement("button"));
      Object.assign(button, { textContent: titles[number], title: titles[number], ariaPressed: number === chosen[0] });
      Object.assign(button.style, { left: `${box.left + 8}px`, top: `${box.top + 8}px`, maxWidth: `${box.width - 12}px` });
      button.onclick = () => this.send({ tile: number });
    });
    while (this.names.children[this.tiles.length]) this.names.lastChild.remove();
    if (`${chosen}` !== this.faced) this.face();
    this.redraw((this.stale = true));
  }

  /** A tile's object, placed as in that tile. */
  seen({ number, box }) {
    const viewport = { box, pose: this.data.stances[number], camera: cameraAxes(...this.angles), zoom: 1.05 };
    return Object.assign(this.objects[number], { viewport });
  }

  /** Turns the objects so that the chosen pin shows. */
  face() {
    const [number, name] = this.data.chosen;
    const [pin, object] = [this.data.pins[number].find((each) => each.name === name), this.seen(this.tiles[0])];
    this.faced = `${this.data.chosen}`;
    if (this.flat || !pin || !object.hides(pin.point)) return;
    const [x, y, z] = turned(object.viewport.pose, row(object.arrays.normals, nearestIn(object.arrays.vertices, pin.point)[0]));
    this.angles = [Math.atan2(x, z), Math.asin(clamp(y, -0.8, 0.8))].map((angle) => (angle * 180) / Math.PI);
  }

  send(what) {
    this.trigger("done", { ...what, titles: this.data.titles });
  }

  orbit(right, down) {
    this.angles = [this.angles[0] + right, clamp(this.angles[1] + down, -89, 89)];
    this.redraw((this.stale = true));
  }

  /** What is under the pointer: its place `at` on the canvas, the tile, and any pin. */
  under(event) {
    const { left, top } = this.root.getBoundingClientRect();
    const at = [event.clientX - left, event.clientY - top];
    const inside = ({ box }) => Math.abs(at[0] - box.x) <= box.width / 2 && Math.abs(at[1] - box.y) <= box.height / 2 + 10;
    const tile = this.root.dataset.scene && this.tiles.find(inside);
    if (!tile) return { at };
    const away = (pin) => Math.hypot(...this.seen(tile).project(pin.point).map((each, axis) => each - at[axis]));
    const pins = this.data.pins[tile.number].filter((pin) => away(pin) < PIN_REACH).sort((a, b) => away(a) - away(b));
    return { at, tile, pin: pins[0] };
  }

  press(event) {
    this.drag = { ...this.under(event), moved: false };
    this.root.setPointerCapture(event.pointerId);
  }

  move(event) {
    const [{ at, tile, pin }, drag] = [this.under(event), this.drag];
    if (!drag) {
      const object = tile && this.seen(tile);
      const point = object?.pick(at);
      const [track, length] = point ? nearestIn(object.arrays.tracks, point) : [-1, Infinity];
      this.lit = length < 0.07 * (this.flat ? Math.max(...(object?.arrays.box.slice(2) ?? [0])) : 1) ? track : -1;
      this.root.classList.toggle("pointing", Boolean(point));
      this.root.classList.toggle("on-pin", Boolean(pin));
      return this.redraw();
    }
    const [right, down] = [at[0] - drag.at[0], at[1] - drag.at[1]];
    if (!drag.moved && Math.hypot(right, down) < CLICK_SLOP) return;
    [drag.at, drag.moved, this.lit] = [at, true, -1];
    if (!drag.pin) return this.orbit(-0.45 * right, 0.35 * down);
    drag.pin.point = drag.reached = this.seen(drag.tile).pick(at) ?? drag.reached ?? drag.pin.point;
    this.redraw();
  }

  release(event) {
    const { at, tile, pin, moved, reached } = this.drag ?? {};
    this.drag = null;
    if (!tile || event.type !== "pointerup" || (moved && !pin)) return;
    const point = pin ? reached : this.seen(tile).pick(at);
    if (pin) this.faced = `${[tile.number, pin.name]}`;
    if (pin || point) this.send({ tile: tile.number, name: pin?.name, point });
  }

  redraw() {
    this.frame ??= requestAnimationFrame(() => this.draw());
  }

  /** The shapes are drawn again only when they are `stale`, so pointing and dragging cost little. */
  draw() {
    this.frame = null;
    const size = [this.root.clientWidth, this.root.clientHeight];
    if (!this.root.dataset.scene || !size[0]) return;
    const [pixels, pen, { colouring }] = [fitCanvases([this.canvas, this.overlay], size), this.overlay.getContext("2d"), this.data];
    const gl = this.stale && this.painter?.gl;
    pen.reset();
    pen.scale(pixels[0] / size[0], pixels[0] / size[0]);
    if (gl) gl.viewport(0, 0, ...pixels), gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    const drawn = this.tiles.map((tile, at) => {
      const object = this.seen(tile);
      if (this.flat) object.paint(pen, colouring);
      else if (gl) object.draw(size, { before: colouring, after: colouring, progress: 1, spot: [9, 9, 9], focus: 0 });
      return this.mark(pen, object, this.data.pins[tile.number], at === 0);
    });
    this.stale = false;
    this.root.dataset.drawn = JSON.stringify(drawn);
  }

  /** A tile's pins, and a ring at the place that is lit. A pin that is missing, or behind the large shape, is hollow. */
  mark(pen, object, pins, large) {
    const circle = (place, radius, fill, stroke, width) => {
      Object.assign(pen, { fillStyle: fill, strokeStyle: stroke, lineWidth: width });
      pen.beginPath(), pen.arc(...place, radius, 0, 2 * Math.PI), pen.fill(), pen.stroke();
    };
    const drawn = { pins: {} };
    for (const pin of pins) {
      const [place, chosen] = [(drawn.pins[pin.name] = object.project(pin.point)), pin.name === this.data.chosen[1]];
      if (pin.missing && !chosen) continue;
      if (large && !this.flat && this.stale && !this.drag) pin.hidden = pins.length <= 60 && object.hides(pin.point);
      const [hollow, radius] = [pin.missing || (large && pin.hidden), (large ? 6 : 3.5) + (chosen ? 2 : 0)];
      if (chosen) circle(place, radius + 4, "#0000", "#fff", 1.5);
      circle(place, radius, hollow ? "#fff3" : pin.colour, hollow ? pin.colour : "#fff", hollow ? 2.5 : 1.2);
      if (large && (chosen || pins.length <= 20)) {
        Object.assign(pen, { font: "13px sans-serif", fillStyle: "#fff", strokeStyle: "#141930", lineWidth: 3 });
        for (const write of ["strokeText", "fillText"]) pen[write](pin.name, place[0] + radius + 7, place[1] - 6);
      }
    }
    const length = this.flat ? 2 : 3;
    const spot = [...object.arrays.tracks.subarray(length * this.lit, length * (this.lit + 1))];
    if (this.lit >= 0 && !Number.isNaN(spot[0])) circle((drawn.lit = object.project(spot)), large ? 11 : 7, "#ffe14d99", "#fff", 2);
    return drawn;
  }
}

export default function ({ parentElement, data, setTriggerValue }) {
  const root = parentElement.querySelector(".gallery");
  (root.gallery ??= new Gallery(root)).update(data, setTriggerValue);
}
