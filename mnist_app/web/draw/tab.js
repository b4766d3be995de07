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
  models = []; // {name, classes, ink, shared}
  model = {}; // the chosen one, with its warning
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
    this.run = link.get("run") ?? this.run;
    this.firstListed = this.listModels();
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

  // Bring the list up to date, and choose `wanted` if that is given.
  async listModels(wanted) {
    const before = JSON.stringify(this.models);
    try {
      this.models = await mnistApp.post("models");
    } catch (error) {
      return this.reader.answer.say(error.message, true);
    }
    if (!wanted && JSON.stringify(this.models) === before) return;
    const names = this.models.map(({ name }) => name);
    this.find("#run-chooser").replaceChildren(...names.map((name) => new Option(name, name)));
    const [run, first] = [wanted ?? this.run, this.root.dataset.firstRun];
    if (names.includes(run)) this.choose(run);
    else this.choose(first, `There is no run named “${run}”, so this is ${first}.`);
  }

  async choose(run, remark = null) {
    this.run = this.find("#run-chooser").value = run;
    this.model = { ...this.models.find(({ name }) => name === run), warning: remark };
    this.#useModel();
    this.dispatchEvent(new Event("models"));
    // Only this needs the run to be loaded, which can be slow or fail.
    const warning = await mnistApp.post("warning", {}, { run }).catch(({ message }) => message);
    if (!warning || run !== this.run) return;
    this.model.warning = warning;
    this.#useModel();
  }

  open(section) {
    this.section = section;
    for (const button of this.root.querySelectorAll("[data-opens]")) {
      button.ariaExpanded = button.dataset.opens === section;
    }
    for (const part of this.root.querySelectorAll("[data-in]")) {
      part.hidden = !part.dataset.in.split(" ").includes(section);
    }
    this.find(".result").hidden = section === "teach";
    this.distortion = {};
    this.#useModel();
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
    const sample = (number) => showSample(this, number);
    this.reader.use(this.section === "teach" ? {} : { ...this.model, sample });
  }
}
