// The drawing surface. It keeps strokes as coordinates; its pixels are only for the eye.

const PAD_WIDTH = 600; // pad pixels, on every screen
const PEN_WIDTH = 11;
const MAX_UNDONE = 300;

class Pad {
  strokes = [];
  picture = null; // {image}, shown in place of strokes
  pointer = null; // the pen that is down
  marks = () => {}; // paints over the ink; see boxes.js
  #history = [];
  #view = { scale: 1, left: 0, top: 0 }; // from the ink's coordinates to the screen's pixels

  // onChange() follows every change of the ink. onPoint(x, y) follows a click on a picture.
  constructor(root, onChange, onPoint) {
    this.onChange = onChange;
    this.canvas = root.querySelector(".pad canvas");
    const on = (type, handler) => this.canvas.addEventListener(type, handler, { passive: false });
    on("pointerdown", (event) => this.#penDown(event));
    on("pointermove", (event) => this.#penMove(event));
    on("pointerup", (event) => this.#penUp(event));
    on("pointercancel", (event) => this.#penUp(event));
    on("click", (event) => this.picture && onPoint(...this.#position(event)));
    // Without this, Apple's Scribble takes quick Pencil strokes for itself.
    on("touchmove", (event) => this.picture || event.preventDefault());

    // The ink takes the text's colour, so repaint when the theme changes.
    new ResizeObserver(() => this.paint()).observe(this.canvas);
    new MutationObserver(() => this.paint()).observe(document.body, { attributes: true });
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.paint());
  }

  get isEmpty() {
    return !this.strokes.length && !this.picture;
  }

  // Replace the ink, so that Undo can bring it back.
  set({ strokes = [], picture = null }) {
    if (!this.isEmpty || strokes.length || picture) this.#keep();
    Object.assign(this, { strokes, picture, pointer: null });
    this.paint();
  }

  undo() {
    Object.assign(this, this.#history.pop(), { pointer: null });
    this.paint();
  }

  // Take the keys, or Enter would press the last button again.
  focus() {
    this.canvas.focus({ preventScroll: true });
  }

  #keep() {
    this.#history.push({ strokes: this.strokes, picture: this.picture });
    if (this.#history.length > MAX_UNDONE) this.#history.shift();
  }

  #position({ clientX, clientY }) {
    const box = this.canvas.getBoundingClientRect();
    const { scale, left, top } = this.#view;
    const scaled = (distance) => Math.round((10 * distance) / scale) / 10;
    return [scaled(clientX - box.left - left), scaled(clientY - box.top - top)];
  }

  #penDown(event) {
    const isPalmOrRightClick = this.pointer !== null || event.button !== 0;
    if (isPalmOrRightClick || this.picture) return;
    this.#keep();
    this.pointer = event.pointerId;
    this.canvas.setPointerCapture(event.pointerId);
    this.focus();
    this.strokes = [...this.strokes, [this.#position(event)]];
    this.paint();
  }

  #penMove(event) {
    if (event.pointerId !== this.pointer) return;
    const stroke = this.strokes.at(-1);
    const events = event.getCoalescedEvents?.() ?? [];
    for (const [x, y] of (events.length ? events : [event]).map((e) => this.#position(e))) {
      const [lastX, lastY] = stroke.at(-1);
      if (Math.hypot(x - lastX, y - lastY) >= 1.5) stroke.push([x, y]);
    }
    this.paint();
    this.onChange();
  }

  #penUp(event) {
    if (event.pointerId !== this.pointer) return;
    this.pointer = null;
    this.onChange();
  }

  paint() {
    const { canvas, picture } = this;
    const { clientWidth: width, clientHeight: height } = canvas;
    if (!width) return; // on a hidden tab
    if (this.pointer === null) this.#view = this.#fit(width, height);
    canvas.parentElement.dataset.holds = picture ? "picture" : this.isEmpty ? "nothing" : "strokes";
    canvas.width = width * devicePixelRatio; // this also clears it
    canvas.height = height * devicePixelRatio;

    const context = canvas.getContext("2d");
    const { scale, left, top } = this.#view;
    context.scale(devicePixelRatio, devicePixelRatio);
    context.save();
    context.transform(scale, 0, 0, scale, left, top);
    context.imageSmoothingEnabled = scale < 4; // a tiny picture's pixels are worth seeing
    picture ? context.drawImage(picture.image, 0, 0) : this.#paintStrokes(context);
    context.restore();
    const onScreen = (box) => box.map((edge, i) => edge * scale + (i % 2 ? top : left));
    if (this.pointer === null) this.marks(context, onScreen);
  }

  #fit(width, height) {
    if (this.picture) {
      const { image } = this.picture;
      const scale = Math.min(width / image.width, height / image.height);
      const margin = (room, size) => (room - size * scale) / 2;
      return { scale, left: margin(width, image.width), top: margin(height, image.height) };
    }
    // A phone's pad is taller upright than on its side. Shrink what no longer fits.
    const { scale, width: before } = this.#view;
    if (width === before && !this.isEmpty) return { scale, width, left: 0, top: 0 };
    const lowest = this.strokes.flat().reduce((most, [, y]) => Math.max(most, y), 0) + PEN_WIDTH;
    return { scale: Math.min(width / PAD_WIDTH, height / lowest), width, left: 0, top: 0 };
  }

  #paintStrokes(context) {
    context.strokeStyle = getComputedStyle(this.canvas).color;
    Object.assign(context, { lineWidth: PEN_WIDTH, lineCap: "round", lineJoin: "round" });
    context.beginPath();
    for (const stroke of this.strokes) {
      context.moveTo(stroke[0][0] - 0.01, stroke[0][1]); // so that a tap shows as a dot
      for (const point of stroke) context.lineTo(...point);
    }
    context.stroke();
  }
}
