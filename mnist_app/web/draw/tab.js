// The Draw tab: a Reader that asks the server, the choice of model, and four sections.
// Python joins the scripts of web/pad and web/draw, and then calls `new DrawTab(element)`.

const DOUBLE_CLICK = 400; // milliseconds

// Make a task safe to ask for at any rate: one runs at a time, and the last request is never lost.
function oneAtATime(task) {
  let [isRunning, isWanted] = [false, false];
  return async () => {
    isWanted = true;
    if (isRunning) return;
    isRunning = true;
    try {
      while (isWanted) {
        isWanted = false;
        await task();
      }
    } finally {
      isRunning = false;
    }
  };
}

// Sends "models" when the list or the choice changes, and "section" when one opens or closes.
class DrawTab extends EventTarget {
  models = []; // {name, classes, shared}
  model = {}; // the chosen one's {classes, ink, warning}
  section = null;
  distortion = {};

  constructor(element) {
    super();
    this.root = element.querySelector(".draw-tab");
    this.find = (selector) => this.root.querySelector(selector);
    this.run = this.root.dataset.firstRun;
    this.reader = new Reader(this.root, async (strokes, options) =>
      this.section === "teach" ? NO_READING : this.read(this.run, strokes, options),
    );
    acceptPictures(this);
    followInside(this);
    followSliders(this, new Comparison(this));
    if (this.find(".teacher")) {
      new Teacher(this);
      acceptCorrections(this);
    }

    this.find("#run-chooser").onchange = ({ target }) => this.choose(target.value);
    for (const button of this.root.querySelectorAll("[data-opens]")) {
      const name = button.dataset.opens;
      button.onclick = ({ detail }) => detail < 2 && this.open(this.section === name ? null : name);
    }
    mnistApp.on("runs", () => this.listModels());
    mnistApp.on("draw-with", ({ run }) => {
      mnistApp.openTab("draw");
      if (this.section === "teach") this.open(null);
      this.listModels(run);
    });
    addEventListener("focus", () => this.listModels()); // the command line also makes runs

    const link = new URLSearchParams(location.search);
    if (this.find(`[data-opens="${CSS.escape(link.get("open"))}"]`)) this.open(link.get("open"));
    this.listModels(link.get("run") ?? this.run);
  }

  get isVisible() {
    return this.root.offsetParent !== null;
  }

  // Ask any run about ink.
  async read(run, strokes, { picture, signal } = {}) {
    const details = { run, ...this.distortion };
    if (picture) return readPicture(picture, details, this.model.ink, signal);
    return mnistApp.post("strokes", strokes, details, signal);
  }

  async listModels(wanted) {
    try {
      this.models = await mnistApp.post("models");
    } catch (error) {
      return this.reader.answer.say(error.message, true);
    }
    const names = this.models.map(({ name }) => name);
    const chooser = this.find("#run-chooser");
    if (`${[...chooser.options].map(({ value }) => value)}` !== `${names}`) {
      chooser.replaceChildren(...names.map((name) => new Option(name, name)));
    }
    const run = wanted ?? this.run;
    if (!names.includes(run)) {
      await this.choose(this.root.dataset.firstRun);
      this.find(".caution").textContent = `There is no run named “${run}”, so this is ${this.run}.`;
    } else if (wanted) {
      await this.choose(run);
    } else {
      chooser.value = run;
      this.dispatchEvent(new Event("models"));
    }
  }

  async choose(run) {
    this.run = this.find("#run-chooser").value = run;
    // The list knows its classes. The rest needs the run to be loaded, which can be slow or fail.
    this.model = { classes: this.models.find(({ name }) => name === run)?.classes, ink: true };
    this.dispatchEvent(new Event("models"));
    const reading = this.#useModel();
    const model = await mnistApp.post("model", {}, { run }).catch(({ message }) => ({
      ...this.model,
      warning: message,
    }));
    if (run !== this.run || (model.ink && !model.warning)) return reading;
    this.model = model;
    return this.#useModel();
  }

  open(section) {
    const changesReading = [this.section, section].some((name) => ["teach", "break"].includes(name));
    this.section = section;
    for (const button of this.root.querySelectorAll("[data-opens]")) {
      button.ariaExpanded = button.dataset.opens === section;
    }
    for (const part of this.root.querySelectorAll("[data-in]")) {
      part.hidden = !part.dataset.in.split(" ").includes(section);
    }
    this.find(".result").hidden = section === "teach";
    this.distortion = {};
    if (changesReading) this.#useModel();
    this.dispatchEvent(new Event("section"));
    // Not at once, or the second click of a double click would land on the pad.
    if (section && section !== "teach") setTimeout(() => this.#reveal(), DOUBLE_CLICK);
  }

  #reveal() {
    const isBelowTheScreen = this.root.getBoundingClientRect().bottom > innerHeight;
    if (!this.section || !isBelowTheScreen || this.reader.pad.pointer !== null) return;
    this.root.scrollIntoView({ behavior: "smooth" });
  }

  #useModel() {
    if (this.section === "teach") return this.reader.use({});
    return this.reader.use({ ...this.model, sample: (number) => showSample(this, number) });
  }
}
