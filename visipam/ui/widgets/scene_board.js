// The browser's half of scene_board.py. A figure's place and size are shares of the scene's width and height.

const KEYS = {
  ArrowLeft: ({ x }) => ({ x: x - 0.01 }),
  ArrowRight: ({ x }) => ({ x: x + 0.01 }),
  ArrowUp: ({ y }) => ({ y: y - 0.01 }),
  ArrowDown: ({ y }) => ({ y: y + 0.01 }),
  "+": ({ size }) => ({ size: size * 1.1 }),
  "-": ({ size }) => ({ size: size / 1.1 }),
  m: ({ mirror }) => ({ mirror: !mirror }),
};

const add = (parent, tag, fields) => Object.assign(parent.appendChild(document.createElement(tag)), fields);
const within = (value, low) => Math.min(Math.max(value, low), 1);

class SceneBoard {
  constructor(parent) {
    Object.assign(this, { root: add(parent, "div", { className: "scene board" }), waiting: [], count: 0, held: false });
  }

  update(data, trigger) {
    Object.assign(this, { data, trigger, count: Math.max(this.count, data.done) });
    this.waiting = this.waiting.filter((edit) => edit.number > data.done);
    if (!this.held && !this.waiting.length) this.draw();
  }

  draw() {
    const { size, on, figures } = this.data;
    const focused = this.root.querySelector(":focus")?.ariaLabel;
    Object.assign(this.root.style, { aspectRatio: size.join(" / "), maxWidth: `${(70 * size[0]) / size[1]}vh` });
    this.root.replaceChildren();
    delete this.root.dataset.busy;
    for (const given of figures) {
      const element = add(this.root, "div", { className: "figure", tabIndex: 0, ariaLabel: given.name });
      const figure = { ...given, on, element, image: add(element, "img", { src: given.url, alt: "" }) };
      add(element, "span", { textContent: given.name });
      const onclick = () => this.commit(figure, KEYS.m(figure));
      add(element, "button", { className: "mirror", textContent: "⇋", title: "Mirror (m)", tabIndex: -1, onclick });
      add(element, "button", { className: "scale", textContent: "⤡", title: "Drag to scale (+ and -)", tabIndex: -1 });
      element.onpointerdown = (event) => this.press(figure, event);
      element.onkeydown = (event) => {
        if (!KEYS[event.key] || event.ctrlKey || event.metaKey) return;
        event.preventDefault();
        event.stopPropagation();
        this.commit(figure, KEYS[event.key](figure));
      };
      this.show(figure, {});
      if (focused === given.name) element.focus({ preventScroll: true });
    }
  }

  show(figure, changes) {
    const { x, y, size } = { ...figure, ...changes };
    Object.assign(figure, changes, { x: within(x, 0), y: within(y, 0), size: within(size, this.data.smallest) });
    const shares = { left: figure.x, top: figure.y, width: figure.size * figure.width };
    for (const [name, share] of Object.entries(shares)) figure.element.style[name] = `${100 * share}%`;
    figure.image.style.scale = figure.mirror ? "-1 1" : "1";
  }

  /** A drag on a figure moves it. One on its handle scales it about its centre. */
  press(figure, down) {
    if (down.button !== 0 || down.target.closest(".mirror")) return;
    const [box, start, { element }] = [this.root.getBoundingClientRect(), { ...figure }, figure];
    const reach = ({ clientX, clientY }) =>
      Math.hypot(clientX - box.left - start.x * box.width, clientY - box.top - start.y * box.height);
    const scaling = down.target.closest(".scale");
    this.held = true;
    element.setPointerCapture(down.pointerId);
    element.onpointermove = (event) => {
      const [right, lower] = [(event.clientX - down.clientX) / box.width, (event.clientY - down.clientY) / box.height];
      if (scaling) this.show(figure, { size: (start.size * reach(event)) / reach(down) });
      else this.show(figure, { x: start.x + right, y: start.y + lower });
    };
    element.onpointerup = element.onpointercancel = () => {
      element.onpointermove = element.onpointerup = element.onpointercancel = null;
      this.held = false;
      if (["x", "y", "size"].some((name) => figure[name] !== start[name])) this.commit(figure, {});
      else if (!this.waiting.length) this.draw();
    };
  }

  /** Edits are sent again until they are acknowledged, since Streamlit may merge reruns. */
  commit(figure, changes) {
    this.show(figure, changes);
    const { on, name, x, y, size, mirror } = figure;
    this.waiting.push({ number: ++this.count, on, name, place: { x, y, size, mirror } });
    this.root.dataset.busy = true;
    this.trigger("edits", [...this.waiting]);
  }
}

export default function ({ parentElement, data, setTriggerValue }) {
  if (!parentElement.scene?.root.isConnected) parentElement.scene = new SceneBoard(parentElement);
  parentElement.scene.update(data, setTriggerValue);
}
