// Corrections and Teach it. Both save the pad's strokes in a collection, and can take that back.
import * as app from "../app/app.js";
import { DIGITS, same } from "../pad/answer.js";
import { find } from "../pad/dom.js";
import { fileChooser } from "./pictures.js";

/** @param {number} count @param {string} noun */
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

export class Teacher {
  /** The collection that Teach it shows. @type {string} */
  chosen = app.inBrowser.get("collection") ?? "my-drawings";
  /** The class being drawn. @type {string | null} */
  label = app.inTab.get("class");
  /** The class whose drawings are all shown. @type {string | null} */
  whole = null;
  /** The keys of the thumbnails that are ticked. @type {Set<string>} */
  #picked = new Set();
  /** Changes that would undo those made, the newest last.
   * @type {{collection: string, changes: object[]}[]} */
  #undo = [];
  /** Changes must arrive in the order that they were made. @type {Promise<any>} */
  settled = Promise.resolve();
  #saidOf = "";

  /** @param {import("./tab.js").DrawTab} tab */
  constructor(tab) {
    const { reader, pad } = tab;
    this.tab = tab;
    this.chooseFiles = fileChooser("#drawings-file", (files) => this.#upload(files));
    pad.addEventListener("ink", () => this.#propose(null));
    pad.addEventListener("move", () => this.#propose(null));
    reader.addEventListener("select", () => this.#propose(null));
    reader.addEventListener("answer", () => pad.picture && this.#propose(null));
    addEventListener("keydown", (event) => this.#onKey(event));
    const gallery = find("#gallery");
    gallery.onchange = ({ target }) => {
      const { value, checked } = /** @type {HTMLInputElement} */ (target);
      if (checked) this.#picked.add(value);
      else this.#picked.delete(value);
    };
    gallery.onclick = ({ target }) => {
      if (!(target instanceof HTMLButtonElement)) return;
      this.whole = target.value;
      this.refresh();
    };
  }

  get isTeaching() {
    return this.tab.section === "teach";
  }

  /** Other classes than digits need their own corrections, or fine-tuning would mix the two. */
  get collection() {
    if (this.isTeaching) return this.chosen;
    const isForDigits = same(this.tab.reader.answer.classes, DIGITS);
    return isForDigits ? "corrections" : `corrections-${this.tab.run}`;
  }

  /** A class with no drawing is in no file, so the browser keeps the names that were typed.
   * @returns {string[]} */
  get named() {
    return (this.isTeaching && app.inBrowser.get(`classes-${this.chosen}`)) || [];
  }

  set named(labels) {
    app.inBrowser.set(`classes-${this.chosen}`, [...new Set(labels)]);
  }

  get saveButton() {
    const { proposed } = this.tab.reader.answer;
    return proposed === null ? "Save drawing" : `Save as ${proposed}`;
  }

  /** Ask for the collection again. What was said of another one, or of an outage, is over. */
  refresh() {
    const { section, model, reader, fire } = this.tab;
    const canCorrect = section === "read" && model?.ink !== false;
    reader.answer.onBar = canCorrect ? (label) => this.#propose(label) : null;
    const subject = `${section} ${this.collection}`;
    if (subject !== this.#saidOf) this.#propose(null);
    if (subject !== this.#saidOf || find("#saved p").matches(".outage")) this.say("");
    this.#saidOf = subject;
    this.#hint();
    if (section === "read" || section === "teach") fire("collected");
  }

  /** @param {string} text */
  say(text, isProblem = false) {
    const line = find("#saved p");
    const invitation = this.tab.reader.answer.onBar
      ? "Wrong? Choose the right bar, then save."
      : "";
    line.textContent = text || invitation;
    line.className = isProblem ? "problem" : "";
    line.classList.toggle("outage", text.includes("cannot be reached"));
  }

  /** The server has sent the classes and thumbnails. Returns the class to draw.
   * @param {{collection: string, labels: string[]}} shown */
  shown({ collection, labels }) {
    const isCurrent = this.isTeaching && collection === this.chosen;
    if (isCurrent) app.inBrowser.set("collection", collection); // its name is a sound one
    const known = [...labels, ...this.named];
    if (isCurrent && !known.includes(this.label ?? "")) this.select(known[0] ?? null);
    return this.label;
  }

  /** Gradio uses a thumbnail's element again for another drawing, so ticks go by key. */
  tick() {
    const boxes = [...find("#gallery").querySelectorAll("input")];
    for (const box of boxes) box.checked = this.#picked.has(box.value);
    this.#picked = new Set(boxes.filter((box) => box.checked).map((box) => box.value));
  }

  /** @param {string} collection */
  choose(collection) {
    this.chosen = collection;
    this.#picked.clear();
    this.tab.open("teach");
  }

  /** @param {string | null} label */
  select(label) {
    this.label = app.inTab.set("class", label);
    this.#hint();
  }

  /** @param {string[]} labels */
  addClasses(labels) {
    this.named = [...this.named, ...labels];
    this.select(labels[0]);
    this.say("Draw each about 5 times.");
    this.refresh();
  }

  deleteClass() {
    const { label } = this;
    if (label === null) return;
    this.named = this.named.filter((other) => other !== label);
    this.select(null);
    this.#send("collect", { empty: true, label }, () => `Deleted the class “${label}”.`);
  }

  deleteCollection() {
    const { collection } = this;
    this.named = [];
    this.#send("collect", { empty: true }, () => `Deleted “${collection}”.`);
  }

  /** Move the ticked drawings to a class or, with null, delete them.
   * @param {string | null} label */
  relabel(label) {
    const changes = [...this.#picked].map((key) => ({ key, label }));
    if (!changes.length) return this.say("First choose some of the saved drawings.");
    this.#picked.clear();
    const drawings = counted(changes.length, "drawing");
    const report = () => (label ? `Moved ${drawings} to “${label}”.` : `Deleted ${drawings}.`);
    this.#send("collect", { changes }, report);
  }

  save() {
    return this.isTeaching ? this.#saveDrawing() : this.#saveCorrection();
  }

  async takeBack() {
    await this.settled;
    const last = this.#undo.findLast(({ collection }) => collection === this.collection);
    if (!last) return this.say("There is nothing to take back.");
    this.#undo.splice(this.#undo.indexOf(last), 1);
    const reply = await this.#send(
      "collect",
      { changes: last.changes },
      () => "Taken back.",
      false,
    );
    if (!reply) this.#undo.push(last);
  }

  /** A bar or a key only proposes, and the proposal ends with the ink that it was made for.
   * @param {string | null} label */
  #propose(label) {
    const { reader, pad, fire } = this.tab;
    const isPossible = label === null || pad.strokes.length > 0;
    if (!isPossible) return this.say(pad.picture ? "Only drawings can be corrected." : "");
    if (label === reader.answer.proposed) return;
    reader.answer.proposed = label;
    reader.answer.showSelected();
    this.say(label === null ? "" : `Is it ${label}? Then save it.`);
    fire("proposed");
  }

  async #saveCorrection() {
    const { answer, isWaiting } = this.tab.reader;
    const { proposed: label, digit } = answer;
    if (label === null) return this.say("First choose the right bar.");
    if (isWaiting || !this.tab.model || !digit?.strokes?.length)
      return this.say("Wait for the answer, then save.");
    const { collection } = this;
    const changes = [{ label, strokes: digit.strokes }];
    this.#propose(null);
    await this.#send("collect", { changes }, ({ count }) => {
      return `Saved as ${label}. “${collection}” has ${counted(count, "drawing")}.`;
    });
  }

  /** The pad clears at once, for the next drawing. One that could not be saved comes back. */
  async #saveDrawing() {
    const { label, tab } = this;
    const { strokes } = tab.pad;
    if (label === null) return this.say("First name the classes.");
    if (!strokes.length) return this.say(`First draw “${label}”.`);
    tab.pad.set({});
    const report = () => `Saved as “${label}”.`;
    const isSaved = await this.#send("collect", { changes: [{ label, strokes }] }, report);
    if (!isSaved) tab.pad.set({ strokes });
  }

  /** One report for all the files, so that no file's problem is hidden by the next file.
   * @param {File[]} files */
  async #upload(files) {
    const problems = [];
    let [added, known] = [0, 0];
    for (const file of files) {
      const reply = await this.#send("collection-upload", file, () => `Read ${file.name}.`);
      if (!reply) {
        problems.push(`${file.name}: ${find("#saved p").textContent}`);
        continue;
      }
      added += reply.undo.length;
      known += reply.read - reply.undo.length;
      const leftOut = `${file.name}: ${counted(reply.bad, "line")} left out.`;
      if (reply.bad) problems.push(leftOut, ...reply.problems);
    }
    const again = known ? `, and had ${known} already` : "";
    const summary = `Added ${counted(added, "drawing")}${again}.`;
    this.say([summary, ...problems].join(" "), problems.length > 0);
  }

  /** Resolves to the reply, or to null after saying why not.
   * @param {string} route @param {unknown} body @param {(reply: any) => string} report */
  #send(route, body, report, canUndo = true) {
    const { collection } = this;
    this.settled = this.settled.then(async () => {
      try {
        const reply = await app.post(route, body, { collection });
        if (canUndo && reply.undo.length) this.#undo.push({ collection, changes: reply.undo });
        this.say(report(reply));
        this.tab.fire("collected");
        app.trigger("edited");
        return reply;
      } catch (error) {
        this.say(/** @type {Error} */ (error).message, true);
        return null;
      }
    });
    return this.settled;
  }

  #hint() {
    if (!this.isTeaching) return;
    const how = matchMedia("(hover: hover)").matches ? "press Enter" : "save it";
    const hint = this.label ? `Draw “${this.label}”, then ${how}` : "First name what you will draw";
    find("#draw .hint").textContent = hint;
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    const { key, target, repeat, ctrlKey, metaKey, altKey } = event;
    const { answer } = this.tab.reader;
    if (!this.tab.isVisible || repeat || ctrlKey || metaKey || altKey) return;
    const isOn = (/** @type {string} */ what) => target instanceof Element && target.matches(what);
    const isReady = this.isTeaching || answer.proposed !== null;
    if (key === "Enter" && isReady && isOn("body, canvas, .proposed .name, [type=radio]")) {
      event.preventDefault();
      this.save();
    } else if (isOn("#gallery *") && (key === "Delete" || key === "Backspace")) {
      this.relabel(null);
    } else if (answer.classes.includes(key) && !isOn("textarea, input:not([type=radio])")) {
      answer.onBar?.(key);
    }
  }
}
