// Corrections and Teach it. Both save the pad's strokes in a collection, and can take that back.
import * as app from "../app/app.js";
import { find } from "../pad/dom.js";
import { Changes, namedIn } from "./changes.js";
import { fileChooser } from "./pictures.js";

/** @param {number} count @param {string} noun */
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** As datafiles/corrections.py names them. @param {string} collection */
const holdsCorrections = (collection) => /^corrections(-|$)/.test(collection);

export class Teacher {
  changes = new Changes();
  /** Teach it's own collection. It only visits corrections, or new symbols would join those.
   * A new tab begins with the one that was chosen last, and then keeps its own.
   * @type {string} */
  #own = app.inTab.get("collection") ?? app.inBrowser.get("collection") ?? "my-drawings";
  /** For each collection, the class being drawn. @type {Map<string, string | null>} */
  #labels = new Map(app.inTab.get("labels"));
  /** The reply whose classes and thumbnails are in the page.
   * @type {{collection?: string, turn?: number}} */
  listed = {};
  /** The class whose drawings are all shown. @type {string | null} */
  whole = null;
  /** The keys of the thumbnails that are ticked. @type {Set<string>} */
  #picked = new Set();
  /** The section, collection and model that the status line is about. */
  #subject = "";
  /** Counts the times that the person has moved on: to other ink, or another subject. */
  #moment = 0;
  /** Counts the times that the collection was asked for, so that an older reply is known. */
  turn = 0;

  /** @param {import("./tab.js").DrawTab} tab */
  constructor(tab) {
    const { reader, pad } = tab;
    this.tab = tab;
    if (holdsCorrections(this.#own)) this.#own = "my-drawings";
    /** The collection that Teach it shows. */
    this.chosen = app.inTab.set("collection", this.#own);
    this.chooseFiles = fileChooser("#drawings-file", (files) => this.#upload(files));
    pad.addEventListener("ink", () => this.#moveOn());
    pad.addEventListener("move", () => this.#moveOn());
    reader.addEventListener("select", () => this.#moveOn());
    reader.addEventListener("answer", () => {
      if (pad.picture) this.#moveOn();
      else if (reader.answer.proposed !== null) this.#propose(reader.answer.proposed);
    });
    addEventListener("keydown", (event) => this.#onKey(event));
    // Another tab may have changed the collection.
    document.addEventListener("visibilitychange", () => document.hidden || this.refresh());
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

  get collection() {
    return this.isTeaching ? this.chosen : (this.tab.model?.corrections ?? "corrections");
  }

  get label() {
    return this.#labels.get(this.chosen) ?? null;
  }

  get named() {
    return this.isTeaching ? namedIn(this.chosen) : [];
  }

  get saveButton() {
    const { proposed } = this.tab.reader.answer;
    return proposed === null ? "Save drawing" : `Save as ${proposed}`;
  }

  /** Ask for the collection again. What was said of another one, or of another model, is over. */
  refresh() {
    const { section, model, run, reader } = this.tab;
    if (!this.isTeaching) this.chosen = this.#own;
    const canCorrect = section === "read" && model?.ink !== false;
    reader.answer.onBar = canCorrect ? (label) => this.#propose(label) : null;
    const subject = `${section} ${this.collection} ${this.isTeaching || run}`;
    if (subject !== this.#subject) {
      this.#subject = subject;
      this.#picked.clear();
      this.#say("");
      this.#moveOn();
    }
    this.#hint();
    if (section === "read" || section === "teach") this.#ask();
  }

  #ask() {
    this.turn++;
    this.tab.fire("collected");
  }

  /** Whether a reply has the collection that Teach it shows, as it is now.
   * @param {{collection?: string, turn?: number}} reply */
  isCurrent({ collection, turn }) {
    return this.isTeaching && collection === this.chosen && turn === this.turn;
  }

  /** The server has sent the classes and thumbnails. Returns the class to draw.
   * @param {{collection?: string, turn?: number, labels?: string[]}} reply */
  shown(reply) {
    const known = reply.labels ?? [];
    if (!this.isCurrent(reply)) return this.label;
    this.listed = reply;
    this.select(known.includes(this.label ?? "") ? this.label : (known[0] ?? null));
    return this.label;
  }

  /** Gradio uses a thumbnail's element again for another drawing, so ticks go by key. */
  tick() {
    const boxes = [...find("#gallery").querySelectorAll("input")];
    for (const box of boxes) box.checked = this.#picked.has(box.value);
    this.#picked = new Set(boxes.filter((box) => box.checked).map((box) => box.value));
  }

  seeSaved() {
    this.chosen = this.collection;
    this.tab.open("teach");
  }

  /** A name that the server refuses leaves the collection as it was.
   * @param {string} collection */
  async choose(collection) {
    const before = this.chosen;
    this.chosen = collection;
    this.#hint();
    const isSound = await this.#attempt(app.post("collect", { changes: [] }, { collection }));
    if (this.chosen !== collection) return;
    if (!isSound) this.chosen = before;
    else if (!holdsCorrections(collection)) this.#own = app.inBrowser.set("collection", collection);
    app.inTab.set("collection", this.#own);
    this.refresh();
  }

  /** @param {string | null} label */
  select(label) {
    app.inTab.set("labels", [...this.#labels.set(this.chosen, label)]);
    this.#hint();
  }

  /** Resolves to what is to stay in the field.
   * @param {string} text names, with commas between */
  async addClasses(text) {
    const isKnown = (/** @type {string} */ name) => this.tab.model?.classes.includes(name.trim());
    if (holdsCorrections(this.chosen) && !text.split(",").every(isKnown)) {
      this.chosen = this.#own;
      this.refresh();
    }
    const { collection } = this;
    /** @param {string[]} named @param {{labels: string[]}} reply */
    const rename = (named, { labels }) => {
      if (collection === this.chosen) this.select(labels[0]);
      return [...named, ...labels];
    };
    const done = this.changes.make(collection, "class-names", { text }, { rename });
    const isAdded = await this.#report(done, () => `Draw each about 5 times, for “${collection}”.`);
    const { value } = /** @type {HTMLInputElement} */ (find("#class-names input"));
    return isAdded ? value.replace(text, "") : value;
  }

  deleteClass() {
    const { label } = this;
    if (label === null) return app.refuse("There is no class to delete.");
    this.select(null);
    const report = () => `Deleted the class “${label}”.`;
    this.#change({ empty: true, label }, report, (named) => named.filter((n) => n !== label));
  }

  deleteCollection() {
    const { collection } = this;
    const report = () => `Deleted “${collection}”.`;
    this.#change({ empty: true }, report, () => []);
  }

  /** Move the ticked drawings to a class or, with null, delete them.
   * @param {string | null} label */
  relabel(label) {
    const changes = [...this.#picked].map((key) => ({ key, label }));
    if (!changes.length) return app.refuse("First choose some of the saved drawings.");
    this.#picked.clear();
    this.tick();
    this.#change({ changes }, ({ undo }) => {
      const drawings = counted(undo.length, "drawing");
      return label ? `Moved ${drawings} to “${label}”.` : `Deleted ${drawings}.`;
    });
  }

  save() {
    return this.isTeaching ? this.#saveDrawing() : this.#saveCorrection();
  }

  takeBack() {
    const done = this.changes.takeBack(this.collection).then((left) => ({ left }));
    return this.#report(done, ({ left }) =>
      left ? `Taken back, but for ${counted(left, "drawing")} changed since.` : "Taken back.",
    );
  }

  /** A warning stays until the next act. Anything else ends when the person moves on.
   * @param {string} text */
  #say(text, isWarning = false) {
    const invitation = this.tab.reader.answer.onBar
      ? "Wrong? Choose the right bar, then save."
      : "";
    find("#saved p").textContent = text || invitation;
    find("#saved p").classList.toggle("problem", isWarning);
  }

  #moveOn() {
    this.#moment++;
    if (this.tab.reader.answer.proposed !== null) this.#propose(null);
    if (!find("#saved p").matches(".problem")) this.#say("");
  }

  /** A bar or a key only proposes, and the proposal ends with the ink that it was made for.
   * @param {string | null} label */
  #propose(label) {
    const { reader, pad, fire } = this.tab;
    const isPossible = label === null || pad.strokes.length > 0;
    if (!isPossible) return this.#say(pad.picture ? "Only drawings can be corrected." : "");
    this.#say(label === null ? "" : `Is it ${label}? Then save it.`);
    if (label === reader.answer.proposed) return;
    reader.answer.proposed = label;
    reader.answer.showSelected();
    fire("proposed");
  }

  #saveCorrection() {
    const { answer, isWaiting } = this.tab.reader;
    const { proposed: label, digit } = answer;
    if (label === null) return this.#say("First choose the right bar.");
    if (isWaiting || !this.tab.model || !digit?.strokes?.length)
      return this.#say("Wait for the answer, then save.");
    const { collection } = this;
    this.#propose(null);
    return this.#saveAs(label, digit.strokes, ({ count }) => {
      return `Saved as ${label}. “${collection}” has ${counted(count, "drawing")}.`;
    });
  }

  /** The pad clears at once, for the next drawing. One that could not be saved comes back. */
  async #saveDrawing() {
    const { label, tab } = this;
    const { strokes } = tab.pad;
    if (label === null) return this.#say("First name the classes.");
    if (!strokes.length) return this.#say(`First draw “${label}”.`);
    tab.pad.set({});
    const isSaved = await this.#saveAs(label, strokes, () => `Saved as “${label}”.`);
    if (!isSaved) tab.pad.set({ strokes });
  }

  /** A collection holds a drawing once, so saving it again moves it.
   * @param {string} label @param {number[][][]} strokes @param {(reply: any) => string} report */
  async #saveAs(label, strokes, report) {
    const reply = await this.#change({ changes: [{ label, strokes }] }, report);
    const earlier = reply?.undo[0]?.label;
    if (!reply) this.#say(`That was not saved as “${label}”.`, true);
    else if (earlier) this.#say(`Moved this drawing from “${earlier}” to “${label}”.`, true);
    return reply;
  }

  /** One step and one report for all the files, so that no file's problem is hidden by the next.
   * @param {File[]} files */
  async #upload(files) {
    const { collection } = this;
    const problems = [];
    let [added, moved, read, joinsLast] = [0, 0, 0, false];
    for (const file of files) {
      try {
        const reply = await this.changes.make(collection, "collection-upload", file, { joinsLast });
        for (const { label } of reply.undo) label ? moved++ : added++;
        read += reply.read;
        joinsLast = true;
        const leftOut = `${file.name}: ${counted(reply.bad, "line")} left out.`;
        if (reply.bad) problems.push(leftOut, ...reply.problems);
      } catch (error) {
        problems.push(`${file.name}: ${/** @type {Error} */ (error).message}`);
      }
    }
    const again = read > added ? `, and had ${read - added} already` : "";
    const relabelled = moved ? ` Moved ${moved} of those to the file’s class.` : "";
    this.#say(`Added ${counted(added, "drawing")}${again}.${relabelled}`, moved > 0);
    if (problems.length) app.refuse(problems.join(" "));
    this.#announce();
  }

  /** @param {object} body @param {(reply: any) => string} report
   * @param {(named: string[]) => string[]} [rename] */
  #change(body, report, rename) {
    return this.#report(this.changes.make(this.collection, "collect", body, { rename }), report);
  }

  /** Say what was done, unless the person has moved on meanwhile.
   * @param {Promise<any>} done @param {(reply: any) => string} report */
  async #report(done, report) {
    const moment = this.#moment;
    this.#say("");
    const reply = await this.#attempt(done);
    if (reply && moment === this.#moment) this.#say(report(reply));
    if (reply) this.#announce();
    return reply;
  }

  /** Resolves to the reply, or to null after saying why not. @param {Promise<any>} request */
  #attempt(request) {
    return request.catch((error) => {
      app.refuse(error.message);
      return null;
    });
  }

  #announce() {
    this.#ask();
    app.trigger("edited");
  }

  #hint() {
    if (!this.isTeaching) return;
    this.tab.root.toggleAttribute("data-unlisted", this.listed.collection !== this.chosen);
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
      if (answer.proposed === key) this.tab.pad.focus(); // so that Enter saves it
    }
  }
}
