// The browser's half of surfaces.py, after solids.js. Orbiting, pointing and changing the reading all happen here.

const SWING = matchMedia("(prefers-reduced-motion)").matches ? 1 : 700; // milliseconds from one reading to the next

/** The shorter way from one quaternion to another. */
function between(from, to, share) {
  const sign = Math.sign(from.reduce((sum, each, axis) => sum + each * to[axis], 0)) || 1;
  return from.map((each, axis) => (1 - share) * each + share * sign * to[axis]);
}

class Theatre {
  constructor(root) {
    const find = (name) => root.querySelector(`.${name}`);
    Object.assign(this, { root, stage: find("scene"), canvas: find("solids"), overlay: find("link"), list: find("readings") });
    Object.assign(this, { names: [...root.querySelectorAll(".name")], message: find("message") });
    Object.assign(this, { solids: [], zoom: 1, focus: 0, pointing: false });
    const gl = this.canvas.getContext("webgl2");
    this.painter = gl && new Painter(gl);
    new ResizeObserver(() => this.redraw()).observe(this.stage);
    this.stage.onpointerdown = (event) => this.press(event);
    this.stage.onpointermove = (event) => this.move(event);
    this.stage.onpointerup = this.stage.onpointercancel = (event) => this.release(event);
    this.stage.onpointerleave = () => this.redraw((this.pointing = false));
    this.stage.onkeydown = (event) => NUDGES[event.key] && (event.preventDefault(), this.orbit(...NUDGES[event.key]));
    this.stage.onwheel = (event) => {
      if (!event.ctrlKey && !root.matches(":fullscreen")) return; // a plain wheel scrolls the page
      event.preventDefault();
      this.redraw((this.zoom = clamp(this.zoom * Math.exp(-clamp(event.deltaY, -25, 25) / 200), 0.6, 1.8)));
    };
    find("whole").onclick = () => (root.matches(":fullscreen") ? document.exitFullscreen() : root.requestFullscreen());
    find("whole").hidden = !document.fullscreenEnabled;
    find("save").onclick = () => this.save();
  }

  async update(data, trigger) {
    const heard = this.data?.reading;
    Object.assign(this, { data, trigger });
    this.names.forEach((name, side) => (name.textContent = data.names[side]));
    if (!this.painter) return (this.message.textContent = "This view needs WebGL, which this browser has turned off.");
    if (data.scene !== this.loading) {
      delete this.root.dataset.scene;
      this.loading = data.scene;
      this.offer(data);
      try {
        const arrays = await Promise.all(data.solids.map(arraysOf));
        if (this.loading === data.scene) this.open(arrays);
      } catch (error) {
        if (this.loading === data.scene) [this.loading, this.message.textContent] = [null, error.message];
      }
    } else if (this.root.dataset.scene) {
      // Python echoes each click late. Only a reading that no click here has asked for, as after Back, is news.
      const echo = this.clicked.indexOf(data.reading);
      if (echo >= 0) this.clicked.splice(0, data.reading === this.reading ? Infinity : echo + 1);
      else if (data.reading !== heard) this.choose(data.reading);
    }
  }

  open(arrays) {
    const { readings, reading, reach, first, angles, scene } = this.data;
    this.solids.forEach((solid) => solid.free());
    this.solids = arrays.map((each) => new Solid(this.painter, each, reach));
    Object.assign(this, { readings, reading, before: reading, since: -Infinity, from: readings[reading].poses });
    Object.assign(this, { clicked: [], held: { side: 0, point: first }, angles: `${angles}` === this.asked ? this.angles : angles });
    this.asked = `${angles}`; // another object is seen as the last was left, unless it brings its own view
    this.message.textContent = "";
    this.choose(reading);
    this.draw();
    this.root.dataset.scene = scene;
  }

  offer({ readings, reading, scene }) {
    this.list.replaceChildren(
      ...readings.map(({ title, share, words }, number) => {
        const button = this.root.querySelector("template").content.firstElementChild.cloneNode(true);
        [button.querySelector("b").textContent, button.querySelector("span").textContent] = [words, title];
        button.style.setProperty("--share", `${100 * share}%`);
        button.ariaPressed = number === reading;
        button.onclick = () => {
          if (!this.root.dataset.scene || number === this.reading) return;
          this.choose(number);
          this.clicked.push(number);
          this.trigger("chosen", { scene, reading: number });
        };
        return button;
      }),
    );
  }

  choose(reading) {
    [...this.list.children].forEach((button, number) => (button.ariaPressed = number === reading));
    if (reading === this.reading) return;
    Object.assign(this, { from: this.poses(), before: this.reading, reading, since: performance.now() });
    this.redraw();
  }

  get progress() {
    const time = Math.min((performance.now() - this.since) / SWING, 1);
    return time * time * (3 - 2 * time);
  }

  poses() {
    return this.readings[this.reading].poses.map((pose, side) => between(this.from[side], pose, this.progress));
  }

  orbit(right, down) {
    if (this.angles) this.redraw((this.angles = [this.angles[0] + right, clamp(this.angles[1] + down, -89, 89)]));
  }

  press(event) {
    if (event.button !== 0) return;
    this.drag = { x: event.clientX, y: event.clientY, moved: false };
    this.stage.setPointerCapture(event.pointerId);
  }

  move(event) {
    if (!this.drag) return this.point(event);
    const [right, down] = [event.clientX - this.drag.x, event.clientY - this.drag.y];
    if (!this.drag.moved && Math.hypot(right, down) < CLICK_SLOP) return;
    [this.drag, this.pointing] = [{ x: event.clientX, y: event.clientY, moved: true }, false];
    this.orbit(-0.45 * right, 0.35 * down);
  }

  /** A click holds the place, which the link goes back to when the pointer leaves the objects. */
  release(event) {
    if (this.drag && !this.drag.moved && event.type === "pointerup" && this.point(event)) this.held = this.pointing;
    this.drag = null;
  }

  point(event) {
    const { left, top } = this.stage.getBoundingClientRect();
    const hits = this.solids.map((solid) => solid.viewport && solid.pick([event.clientX - left, event.clientY - top]));
    const [side, was] = [hits.findIndex(Boolean), this.pointing];
    this.pointing = side >= 0 && { side, point: hits[side] };
    this.stage.classList.toggle("pointing", side >= 0);
    if (was || this.pointing) this.redraw();
    return this.pointing;
  }

  redraw() {
    this.frame ??= requestAnimationFrame(() => this.draw());
  }

  draw() {
    this.frame = null;
    const [width, height, gl] = [this.stage.clientWidth, this.stage.clientHeight, this.painter?.gl];
    const size = [width, this.root.clientHeight]; // the canvas goes on under the buttons, where shadows may fall
    if (!this.solids.length || !width) return;
    const pixels = fitCanvases([this.canvas, this.overlay], size);
    const [{ side, point }, progress, poses] = [this.pointing || this.held, this.progress, this.poses()];
    const spots = [point, point];
    spots[1 - side] = this.solids[side].counterpart(point, this.reading);
    const [goal, now] = [this.pointing ? 1 : 0, performance.now()];
    const step = clamp((now - (this.drawn ?? 0)) / 250, 0, this.focus % 1 ? 1 : 0.1);
    [this.focus, this.drawn] = [clamp(goal, this.focus - step, this.focus + step), now];

    gl.viewport(0, 0, ...pixels);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    this.solids.forEach((solid, number) => {
      const box =
        width > height
          ? { x: width * (0.26 + 0.48 * number), y: height * 0.51, width: width / 2, height }
          : { x: width / 2, y: height * (0.26 + 0.49 * number), width, height: height / 2 };
      solid.viewport = { box, pose: rotationOf(poses[number]), camera: cameraAxes(...this.angles), zoom: this.zoom };
      solid.draw(size, { before: this.before, after: this.reading, progress, spot: spots[number], focus: this.focus });
    });
    this.link(spots, pixels[0] / width);
    Object.assign(this.root.dataset, { spots: JSON.stringify(spots), angles: this.angles, still: progress === 1 });
    if (progress < 1 || this.focus !== goal) this.redraw();
  }

  /** An arc from the place to its counterpart. A ring is dashed where its place is behind the object. */
  link(spots, scale) {
    const [pen, [start, end]] = [this.overlay.getContext("2d"), spots.map((spot, side) => this.solids[side].project(spot))];
    pen.reset();
    pen.scale(scale, scale);
    Object.assign(pen, { strokeStyle: "#fff", fillStyle: "#fff", lineWidth: 1.5, shadowColor: "#0b1026", shadowBlur: 6 });
    const lift = Math.min(0.22 * Math.abs(end[0] - start[0]), 0.9 * (start[1] + end[1]) / 2);
    pen.moveTo(...start);
    pen.quadraticCurveTo((start[0] + end[0]) / 2, (start[1] + end[1]) / 2 - lift, ...end);
    pen.stroke();
    [start, end].forEach((place, side) => {
      const hidden = this.solids[side].hides(spots[side]);
      pen.lineWidth = 2;
      pen.setLineDash(hidden ? [4, 4] : []);
      for (const radius of hidden ? [11] : [11, 4]) {
        pen.beginPath();
        pen.arc(...place, radius, 0, 2 * Math.PI);
        radius > 4 ? pen.stroke() : pen.fill();
      }
    });
    this.root.dataset.ends = JSON.stringify([start, end]);
  }

  save() {
    this.draw(); // the canvas keeps its pixels only until the next frame
    savePicture(this.root, [this.canvas, this.overlay], "surfaces.png");
  }
}

export default function ({ parentElement, data, setTriggerValue }) {
  const root = parentElement.querySelector(".theatre");
  (root.theatre ??= new Theatre(root)).update(data, setTriggerValue);
}
