// The drawing surface and its buttons. It keeps strokes as coordinates; its pixels are for the eye.
import { contextOf, find } from "./dom.js";
import { sampleStrokes } from "./samples.js";

/** @typedef {number[][][]} Strokes */
/** A file, a 28×28 image's `pixels` in Base64, or the `number` of one of a run's test images (or
 * of `any` of its images). Its first reading adds the rest.
 * @typedef {{file?: Blob, pixels?: string, number?: number, any?: boolean, label?: string,
 *   image?: HTMLImageElement, key?: string, ink?: boolean}} Picture */
/** @typedef {{strokes: Strokes, picture: Picture | null}} Ink */

const PAD_WIDTH = 600; // pad pixels, on every screen
export const PEN_WIDTH = 11;
const TAP_REACH = 5; // screen pixels; a pen that goes further is drawing
const MAX_UNDONE = 300;

/** Sends "move" while the pen moves, and "ink" once the ink has changed. */
export class Pad extends EventTarget {
  /** @type {Strokes} */
  strokes = [];
  /** Shown in place of strokes. @type {Picture | null} */
  picture = null;
  /** @type {{down: PointerEvent, isTap: boolean} | null} */
  pen = null;
  /** Paints over the ink.
   * @type {(context: CanvasRenderingContext2D, onScreen: (box: number[]) => number[]) => void} */
  marks = () => {};
  /** Says whether it has a use for a tap, which then leaves no dot.
   * @type {(point: number[], strokes: Strokes, scale: number) => boolean} */
  takesTap = () => false;
  /** Replaces the built-in digits. @type {((number: number) => void) | null} */
  sample = null;
  /** @type {Ink[]} */
  #history = [];
  #view = { scale: 1, left: 0, top: 0, width: 0 }; // from the ink's coordinates to the screen's

  /** @param {ParentNode} root holds a copy of pad.html */
  constructor(root) {
    super();
    this.root = root;
    const canvas = find(".pad canvas", root);
    this.canvas = canvas;
    canvas.onpointerdown = (event) => this.#penDown(event);
    canvas.onpointermove = (event) => this.#penMove(event);
    canvas.onpointerup = canvas.onpointercancel = (event) => this.#penUp(event);
    // Without this, Apple's Scribble takes quick Pencil strokes for itself.
    canvas.addEventListener("touchmove", (event) => event.preventDefault(), { passive: false });

    let samples = 0;
    const tools = {
      undo: () => this.#undo(),
      clear: () => this.set({}),
      sample: () =>
        this.sample ? this.sample(samples++) : this.set({ strokes: sampleStrokes(samples++) }),
    };
    for (const [name, action] of Object.entries(tools)) {
      find(`.${name}`, root).onclick = ({ detail: clicks }) => {
        if (clicks) this.focus();
        action();
      };
    }

    // The ink takes the text's colour, so repaint when the theme changes.
    new ResizeObserver(() => this.paint()).observe(canvas);
    new MutationObserver(() => this.paint()).observe(document.body, { attributes: true });
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.paint());
  }

  get isEmpty() {
    return !this.strokes.length && !this.picture;
  }

  /** Replace the ink, so that Undo can bring it back.
   * @param {Partial<Ink>} ink */
  set({ strokes = [], picture = null }, isNews = true) {
    if (!this.isEmpty || strokes.length || picture) this.#keep();
    Object.assign(this, { strokes, picture, pen: null });
    this.paint();
    if (isNews) this.dispatchEvent(new Event("ink"));
  }

  /** Take the keys, or Enter would press the last button again. */
  focus() {
    this.canvas.focus({ preventScroll: true });
  }

  #undo(isNews = true) {
    Object.assign(this, this.#history.pop(), { pen: null });
    this.paint();
    if (isNews) this.dispatchEvent(new Event("ink"));
  }

  #keep() {
    this.#history.push({ strokes: this.strokes, picture: this.picture });
    if (this.#history.length > MAX_UNDONE) this.#history.shift();
  }

  /** @param {PointerEvent} event */
  #position({ clientX, clientY }) {
    const box = this.canvas.getBoundingClientRect();
    const { scale, left, top } = this.#view;
    const distances = [clientX - box.left - left, clientY - box.top - top];
    return distances.map((distance) => Math.round((10 * distance) / scale) / 10);
  }

  /** @param {PointerEvent} down */
  #penDown(down) {
    if (this.pen || down.button !== 0) return; // a palm, or a right click
    this.canvas.setPointerCapture(down.pointerId);
    this.focus();
    this.pen = { down, isTap: true };
    if (!this.picture) this.#startStroke(down);
  }

  /** @param {PointerEvent} down */
  #startStroke(down) {
    this.#keep();
    if (this.picture) {
      this.picture = null;
      this.#view = this.#fit();
    }
    this.strokes = [...this.strokes, [this.#position(down)]];
    this.paint();
  }

  /** @param {PointerEvent} event */
  #penMove(event) {
    const { pen } = this;
    if (event.pointerId !== pen?.down.pointerId) return;
    pen.isTap &&= Math.hypot(event.x - pen.down.x, event.y - pen.down.y) < TAP_REACH;
    if (this.picture && pen.isTap) return;
    if (this.picture) this.#startStroke(pen.down);
    const stroke = this.strokes[this.strokes.length - 1];
    const events = event.getCoalescedEvents?.() ?? [];
    for (const [x, y] of (events.length ? events : [event]).map((e) => this.#position(e))) {
      const [lastX, lastY] = stroke[stroke.length - 1];
      if (Math.hypot(x - lastX, y - lastY) >= 1.5) stroke.push([x, y]);
    }
    this.paint();
    if (!pen.isTap) this.dispatchEvent(new Event("move"));
  }

  /** @param {PointerEvent} event */
  #penUp(event) {
    const { pen } = this;
    if (event.pointerId !== pen?.down.pointerId) return;
    this.pen = null;
    const earlier = this.strokes.slice(0, -1);
    const isTaken = pen.isTap && this.takesTap(this.#position(event), earlier, this.#view.scale);
    if (this.picture) return;
    if (isTaken) this.#undo(false);
    else this.dispatchEvent(new Event("ink"));
  }

  paint() {
    const { canvas, picture } = this;
    const { clientWidth: width, clientHeight: height } = canvas;
    if (!width) return; // on a hidden tab
    if (!this.pen) this.#view = this.#fit();
    const holds = picture ? "picture" : this.isEmpty ? "nothing" : "strokes";
    find(".pad", this.root).dataset.holds = holds;
    // Setting its size also clears it.
    Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });

    const context = contextOf(canvas);
    const { scale, left, top } = this.#view;
    context.scale(devicePixelRatio, devicePixelRatio);
    context.save();
    context.transform(scale, 0, 0, scale, left, top);
    context.imageSmoothingEnabled = scale < 4; // a tiny picture's pixels are worth seeing
    if (picture?.image) context.drawImage(picture.image, 0, 0);
    else this.#paintStrokes(context);
    context.restore();
    if (this.pen) return;
    this.marks(context, (box) => box.map((edge, i) => edge * scale + (i % 2 ? top : left)));
  }

  #fit() {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    const image = this.picture?.image;
    if (image) {
      const scale = Math.min(width / image.width, height / image.height);
      const [left, top] = [(width - image.width * scale) / 2, (height - image.height * scale) / 2];
      return { scale, left, top, width: 0 };
    }
    // A phone's pad is taller upright than on its side. Shrink what no longer fits.
    if (width === this.#view.width && !this.isEmpty) return this.#view;
    const lowest = this.strokes.flat().reduce((most, [, y]) => Math.max(most, y), 0) + PEN_WIDTH;
    return { scale: Math.min(width / PAD_WIDTH, height / lowest), width, left: 0, top: 0 };
  }

  /** @param {CanvasRenderingContext2D} context */
  #paintStrokes(context) {
    context.strokeStyle = getComputedStyle(this.canvas).color;
    Object.assign(context, { lineWidth: PEN_WIDTH, lineCap: "round", lineJoin: "round" });
    context.beginPath();
    for (const stroke of this.strokes) {
      context.moveTo(stroke[0][0] - 0.01, stroke[0][1]); // so that a tap shows as a dot
      for (const [x, y] of stroke) context.lineTo(x, y);
    }
    context.stroke();
  }
}
