// The Draw tab's state in the browser. ui/draw/ declares the controls, and joins them to this.
import * as app from "../app/app.js";
import { NO_READING, same } from "../pad/answer.js";
import { find } from "../pad/dom.js";
import { Reader } from "../pad/reader.js";
import { Comparison } from "./compare.js";
import { Inside } from "./inside.js";
import { acceptPictures, readPicture } from "./pictures.js";
import { Teacher } from "./teach.js";

/** @import { Ink, Pad } from "../pad/canvas.js" */
/** One of `Models.listing`, in ui/draw/models.py.
 * @typedef {{name: string, id: string, version: string, about: string, classes: string[],
 *   ink: boolean, shared?: boolean, corrections?: string}} Model */

const PARTS = [
  ".digit-pad",
  ".about",
  "#cards ul",
  "#plots ul",
  "#picture-file",
  "#map .filled",
  "#inside-panel .filled",
];

/** @param {(event: string) => void} fire triggers one of the events in ui/draw/wiring.py
 * @param {{firstRun: string, maxBytes: number}} settings */
export async function start(fire, settings) {
  while (!PARTS.every((part) => find(`#draw ${part}`))) {
    await new Promise((resume) => setTimeout(resume, 5)); // Gradio mounts them one by one
  }
  return new DrawTab(fire, settings);
}

export class DrawTab {
  /** @type {Model[]} */
  models = [];
  section = "read";
  /** @type {Record<string, number>} */
  distortion = {};
  /** @type {string | null} */
  #warning = null;
  /** A run that another tab has asked for, until the list has it. @type {string | null} */
  wanted = null;

  /** @param {(event: string) => void} fire @param {{firstRun: string, maxBytes: number}} settings */
  constructor(fire, { firstRun, maxBytes }) {
    const link = app.takeFromAddress((name) => name === "run" || name === "open");
    if (link.run || link.open) app.inTab.set("tab", "draw");
    if (link.open === "teach") app.inTab.set("ink", null); // as `open` does
    this.fire = fire;
    this.root = find("#draw");
    this.firstRun = firstRun;
    /** A name until the first list has come, and then its id. @type {string} */
    this.run = app.inTab.set("run", link.run ?? app.inTab.get("run") ?? firstRun);
    /** @type {Pad} */
    this.pad = /** @type {any} */ (find(".digit-pad", this.root)).pad;
    this.reader = new Reader(this.pad, this.root, async (ink, signal) =>
      this.section === "teach" ? NO_READING : this.read(this.run, ink, signal),
    );
    this.comparison = new Comparison(this);
    this.teacher = find("#teaching") && new Teacher(this);
    this.inside = new Inside(this);
    this.pictures = acceptPictures(this, maxBytes);

    find(".about button", this.root)?.addEventListener("click", () => app.openTab("train"));
    this.pad.addEventListener("ink", () => app.inTab.set("ink", this.pad.strokes));

    const section = link.open ?? app.inTab.get("section");
    const isKnown = ["compare", "break", "inside", this.teacher ? "teach" : ""].includes(section);
    if (this.pad.isEmpty) this.pad.set({ strokes: app.inTab.get("ink") ?? [] }, false);
    this.#enter((isKnown && section) || "read");
  }

  /** @returns {Model | undefined} */
  get model() {
    return this.#find(this.run);
  }

  get name() {
    return this.run.split("/")[0];
  }

  get isVisible() {
    return this.root.offsetParent !== null;
  }

  /** Ask any run about ink.
   * @param {string} run @param {Ink} ink @param {AbortSignal | null} signal */
  read(run, { strokes, picture }, signal = null) {
    const details = { run, ...this.distortion };
    if (picture) return readPicture(picture, details, this.model?.ink ?? true, signal);
    return app.post("strokes", strokes, details, signal);
  }

  /** Take the server's list. The choice is made here, so a late list cannot undo a newer one.
   * @param {{models: Model[], wanted: string | null}} reply */
  list({ models, wanted }) {
    const isNews = !same(models, this.models);
    const run = (wanted === this.wanted && wanted) || this.run;
    if (wanted === this.wanted) this.wanted = null;
    this.models = models;
    const model = this.#find(run);
    if (!model) {
      const [name, id] = run.split("/");
      const why = id ? `“${name}” was deleted` : `There is no run named “${name}”`;
      const first = this.#find(this.firstRun)?.id ?? this.firstRun;
      this.#choose(first, `${why}, so this is ${this.firstRun}.`);
    } else if (isNews || model.id !== this.run) this.#choose(model.id);
    else {
      if (this.reader.hasFailed) this.reader.readAgain(); // the server is back
      this.teacher?.refresh();
    }
  }

  /** The person has chosen a model. @param {string | null} name */
  pick(name) {
    const model = this.#find(name);
    if (!model || model === this.model) return;
    this.wanted = null;
    this.#choose(model.id);
  }

  /** Open the tab with a run, and perhaps with one of its images.
   * @param {string} run its id or its name @param {{pixels: string, label: string}} [image] */
  drawWith(run, image) {
    app.openTab("draw");
    const model = this.#find(run);
    if (model) this.#choose(model.id);
    this.wanted = run;
    this.fire("wanted");
    this.open(this.section === "teach" ? "read" : this.section);
    if (image) this.reader.open({ pixels: image.pixels, label: image.label });
  }

  /** @param {string | null} run a name, a run's id, or both as in `Model.id` */
  #find(run) {
    return this.models.find(({ id }) => id === run || id.split("/").includes(run ?? ""));
  }

  /** @param {string} run @param {string | null} remark */
  #choose(run, remark = null) {
    this.run = app.inTab.set("run", run);
    this.#warning = remark;
    const about = this.model?.about ?? "";
    Object.assign(find(".about span", this.root), { textContent: about, title: about });
    this.#useModel();
    this.fire("chosen");
  }

  /** @param {{run: string, warning: string | null}} reply */
  warn({ run, warning }) {
    if (run !== this.run || !warning) return;
    this.#warning = warning;
    this.#useModel();
  }

  /** @param {string} section */
  open(section) {
    // Or the first new drawing would join the last old one.
    if (section === "teach" && this.section !== "teach") this.pad.set({});
    this.#enter(section);
    this.fire("opened");
  }

  /** @param {Record<string, number | null>} amounts */
  distort(amounts) {
    const moved = Object.entries(amounts).filter(([, amount]) => amount);
    const distortion = Object.fromEntries(moved.map(([name, amount]) => [name, Number(amount)]));
    if (this.section !== "break" || same(distortion, this.distortion)) return;
    this.distortion = distortion;
    this.reader.readAgain();
    this.comparison.plot();
  }

  /** @param {string} section */
  #enter(section) {
    this.section = app.inTab.set("section", section);
    this.root.dataset.section = section; // the style sheet shows its parts
    this.distortion = {}; // nothing stays distorted out of sight
    this.#useModel();
  }

  #useModel() {
    const sample = (/** @type {number} */ number) => this.reader.open({ number, any: true });
    const model = { ...this.model, warning: this.#warning, sample };
    this.reader.use(this.section === "teach" ? {} : model);
    this.comparison.measure();
    this.teacher?.refresh();
  }
}
