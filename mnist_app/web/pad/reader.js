// A pad joined to its answer. It knows nothing of what does the reading, so the app, the static
// page and a notebook all use it. `root` holds a copy of pad.html.

const NEVER_SEEN_INK = "This model learnt from photographs, and has never seen a drawing.";
const SHORTEST_PAUSE = 150; // milliseconds between readings while the pen is down
const LONGEST_PAUSE = 2000;

// Sends "answer" when it shows another answer or none, and "select" for another digit.
class Reader extends EventTarget {
  #request = null; // only the newest may be shown
  #opening = null; // a picture that is being read, and is not on the pad yet
  #midStroke = null;
  #pause = SHORTEST_PAUSE;
  #samples = 0;

  // readInk(strokes, {picture, signal}) resolves to a reading, or throws an Error fit to show.
  constructor(root, readInk) {
    super();
    this.find = (selector) => root.querySelector(selector);
    this.readInk = readInk;
    this.answer = new Answer(root, () => this.#announce("select"));
    this.pad = new Pad(
      root,
      () => (this.pad.pointer === null ? this.read() : this.#readSoon()),
      (x, y) => {
        const index = digitAt(this.answer.reading.digits, x, y);
        if (index >= 0) this.answer.select(index);
      },
    );
    this.pad.marks = (context, onScreen) => {
      const { reading, selected } = this.answer;
      if (!this.#request) paintBoxes(context, onScreen, reading, selected, !!this.pad.picture);
    };
    this.sample = this.#sampleDigit;
    const tool = (selector, action) => {
      this.find(selector).onclick = ({ detail: clicks }) => {
        if (clicks) this.pad.focus();
        action();
      };
    };
    tool(".undo", () => this.#undo());
    tool(".clear", () => this.set({}));
    tool(".sample", () => this.sample(this.#samples++));
  }

  // Say what the model is. `sample(number)` replaces the built-in digits, where they do not suit.
  use({ classes = DIGITS, ink = true, warning = null, sample = null }) {
    const isForDigits = areDigits(classes) && ink;
    if (JSON.stringify(classes) !== JSON.stringify(this.answer.classes)) {
      this.answer.classes = classes;
      this.answer.clear();
    }
    this.sample = isForDigits ? this.#sampleDigit : sample;
    this.find(".sample").hidden = !this.sample;
    const some = classes.slice(0, 3).join(", ") + (classes.length > 3 ? "…" : "");
    const hint = isForDigits ? "Draw a digit or a number here" : `Draw one of: ${some}`;
    this.find(".hint").textContent = hint;
    const cautions = [warning, ink ? null : NEVER_SEEN_INK];
    this.find(".caution").textContent = cautions.filter(Boolean).join(" ");
    return this.readAgain();
  }

  // For when the question has changed, and the ink has not.
  readAgain() {
    return this.#opening ? this.open(this.#opening) : this.read();
  }

  set(ink) {
    this.pad.set(ink);
    return this.read();
  }

  async read() {
    this.#opening = null;
    const { strokes, picture, isEmpty } = this.pad;
    const outcome = await this.#ask(isEmpty ? null : { strokes, picture });
    if (!outcome) return;
    if (outcome.error) this.answer.clear(outcome.error.message, true);
    else outcome.reading ? this.#show(outcome.reading) : this.answer.clear();
    this.#announce("answer");
  }

  // A picture replaces the ink only once it has been read: a wrong file costs nothing.
  async open(picture) {
    const interrupted = this.#request;
    this.#opening = picture;
    const outcome = await this.#ask({ strokes: [], picture });
    if (!outcome) return;
    this.#opening = null;
    if (outcome.error) {
      if (interrupted) await this.read();
      this.answer.say(outcome.error.message, true);
    } else {
      this.pad.set({ picture });
      this.#show(outcome.reading);
      this.#announce("answer");
    }
  }

  get isWaiting() {
    return this.#request !== null;
  }

  // Resolves to {reading} or {error}, or to null if a newer question has been asked meanwhile.
  async #ask(ink) {
    this.#request?.abort();
    const request = (this.#request = new AbortController());
    this.find(".result").ariaBusy = true;
    const outcome = {};
    try {
      const options = { picture: ink?.picture, signal: request.signal };
      outcome.reading = ink && (await this.readInk(ink.strokes, options));
    } catch (error) {
      outcome.error = error;
    }
    if (request !== this.#request) return null;
    this.#request = null;
    this.find(".result").ariaBusy = false;
    return outcome;
  }

  #show(reading) {
    this.answer.show(reading);
    if (this.pad.picture?.label) this.answer.say(`Its true class is ${this.pad.picture.label}.`);
  }

  #announce(type) {
    this.pad.paint();
    this.dispatchEvent(new Event(type));
  }

  // While the pen is down, ask less often the slower the answers are.
  #readSoon() {
    this.#midStroke ??= setTimeout(async () => {
      const started = performance.now();
      if (this.pad.pointer !== null) await this.read();
      const pause = 10 * (performance.now() - started);
      this.#pause = Math.min(LONGEST_PAUSE, Math.max(SHORTEST_PAUSE, pause));
      this.#midStroke = null;
    }, this.#pause);
  }

  #undo() {
    this.pad.undo();
    this.read();
  }

  #sampleDigit(number) {
    this.set({ strokes: sampleStrokes(number) });
  }
}
