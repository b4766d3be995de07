// The drawing surface. It keeps strokes as coordinates; its pixels are only for the eye.

// One of each digit, as "x,y x,y | x,y ..." on a 100-high grid, for the Sample button.
const SAMPLES = [
  "0,4 30,2 62,0 46,48 30,100 | 18,54 66,50",
  "4,14 18,2 38,0 54,10 54,28 40,42 24,47 46,52 60,66 58,86 40,99 18,99 2,88",
  "16,0 8,32 0,60 34,60 70,57 | 52,18 50,60 48,100",
  "2,22 12,6 30,0 48,6 56,22 50,44 28,72 2,99 34,97 68,98",
  "56,12 42,1 22,1 6,13 2,30 12,44 32,45 50,32 57,12 58,50 52,82 36,99 10,94",
  "34,0 14,10 2,36 2,68 14,94 34,100 54,88 64,58 60,24 48,4 28,2",
  "14,2 9,44 30,38 50,44 60,62 56,86 36,100 14,98 2,88 | 14,2 64,0",
  "6,34 26,18 42,0 42,50 42,100",
  "50,2 28,10 10,34 2,66 10,92 30,100 52,90 58,70 46,54 24,55 4,72",
  "54,14 40,1 20,2 8,16 14,34 32,48 52,64 56,84 40,99 18,99 4,84 12,64 32,48 50,32 54,14",
];

class Pad {
  // onChange(drawing) is called after every change; `drawing` is true while the pen is down.
  constructor(root, onChange) {
    this.root = root;
    this.onChange = onChange;
    this.canvas = root.querySelector("#pad canvas");
    this.strokes = [];
    this.backdrop = null; // a function that paints a picture in place of the strokes
    this.pointer = null;
    this.samplesShown = 0;

    const on = (target, type, handler) => target.addEventListener(type, handler.bind(this));
    on(this.canvas, "pointerdown", this.penDown);
    on(this.canvas, "pointermove", this.penMove);
    on(this.canvas, "pointerup", this.penUp);
    on(this.canvas, "pointercancel", this.penUp);
    on(root.querySelector("#undo-button"), "click", () => this.set(this.strokes.slice(0, -1)));
    on(root.querySelector("#clear-button"), "click", () => this.set([]));
    on(root.querySelector("#sample-button"), "click", this.showSample);

    // The ink takes the text's colour, so repaint when the theme changes.
    new ResizeObserver(() => this.paint()).observe(this.canvas);
    new MutationObserver(() => this.paint()).observe(document.body, { attributeFilter: ["class"] });
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.paint());
  }

  set(strokes, backdrop = null) {
    Object.assign(this, { strokes, backdrop, pointer: null });
    this.paint();
    this.onChange(false);
  }

  // Pad pixels: the pad is 600 wide on every screen.
  position(event) {
    const box = this.canvas.getBoundingClientRect();
    const scaled = (distance) => Math.round((distance * 6000) / box.width) / 10;
    return [scaled(event.clientX - box.left), scaled(event.clientY - box.top)];
  }

  penDown(event) {
    if (this.pointer !== null || event.button !== 0) return; // a resting palm, or a right click
    if (this.backdrop) this.set([]);
    this.pointer = event.pointerId;
    this.canvas.setPointerCapture(event.pointerId);
    this.strokes.push([this.position(event)]);
    this.paint();
  }

  penMove(event) {
    if (event.pointerId !== this.pointer) return;
    const stroke = this.strokes.at(-1);
    const events = event.getCoalescedEvents?.() ?? [];
    for (const [x, y] of (events.length ? events : [event]).map((e) => this.position(e))) {
      const [lastX, lastY] = stroke.at(-1);
      if (Math.hypot(x - lastX, y - lastY) >= 1.5) stroke.push([x, y]);
    }
    this.paint();
    this.onChange(true);
  }

  penUp(event) {
    if (event.pointerId !== this.pointer) return;
    this.pointer = null;
    this.onChange(false);
  }

  showSample() {
    const sample = SAMPLES[this.samplesShown++ % SAMPLES.length];
    const place = ([x, y]) => [240 + 2 * x, 50 + 2 * y];
    const points = (text) => text.split(" ").map((point) => place(point.split(",")));
    this.set(sample.split(" | ").map(points));
  }

  paint() {
    const { canvas } = this;
    if (!canvas.clientWidth) return; // on a hidden tab
    canvas.width = canvas.clientWidth * devicePixelRatio; // this also clears it
    canvas.height = canvas.clientHeight * devicePixelRatio;
    canvas.parentElement.classList.toggle("used", this.strokes.length > 0 || !!this.backdrop);
    const context = canvas.getContext("2d");
    if (this.backdrop) return this.backdrop(context);

    context.scale(canvas.width / 600, canvas.width / 600);
    const strokeStyle = getComputedStyle(canvas).color;
    Object.assign(context, { strokeStyle, lineWidth: 11, lineCap: "round", lineJoin: "round" });
    context.beginPath();
    for (const stroke of this.strokes) {
      context.moveTo(stroke[0][0] - 0.01, stroke[0][1]); // so that a tap shows as a dot
      for (const point of stroke) context.lineTo(...point);
    }
    context.stroke();
  }
}
