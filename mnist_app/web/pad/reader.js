// A pad joined to its answer. It knows nothing of what does the reading, so the app, the static
// page and a notebook all use it.
import { Answer, DIGITS, same } from "./answer.js";
import { digitAt, paintBoxes } from "./boxes.js";
import { find } from "./dom.js";

/** @import { Reading } from "./answer.js" */
/** @import { Ink, Pad, Picture } from "./canvas.js" */

const NEVER_SEEN_INK = "This model learnt from photographs, and has never seen a drawing.";
const SHORTEST_PAUSE = 150; // milliseconds between readings while the pen is down
const LONGEST_PAUSE = 2000;

/** Sends "answer" when it shows another answer or none, and "select" for another digit. */
export class Reader extends EventTarget {
  hasFailed = false;
  /** Only the newest may be shown. @type {AbortController | null} */
  #request = null;
  /** A picture that is being read, and is not on the pad yet. @type {Picture | null} */
  #opening = null;
  #isMidStroke = false;
  #pause = SHORTEST_PAUSE;

  /** @param {Pad} pad @param {ParentNode} root holds a copy of answer.html
   * @param {(ink: Ink, signal: AbortSignal) => Promise<Reading>} readInk
   *   may throw an Error that is fit to show */
  constructor(pad, root, readInk) {
    super();
    const answer = new Answer(root, () => this.#announce("select"));
    this.pad = pad;
    this.answer = answer;
    this.readInk = readInk;
    pad.addEventListener("ink", () => this.read());
    pad.addEventListener("move", () => this.#readSoon());
    pad.marks = (context, onScreen) => {
      if (this.#request || pad.picture?.pixels) return; // an image is read whole
      paintBoxes(context, onScreen, answer.reading, answer.selected, !!pad.picture);
    };
    pad.takesTap = (point, strokes, scale) => {
      if (!same(answer.classes, DIGITS)) return false; // a face needs its eyes
      const index = digitAt(answer.reading, point, pad.picture ? null : strokes, scale);
      if (index >= 0) answer.select(index);
      return index >= 0;
    };
  }

  /** Say what the model is. `sample` replaces the built-in digits, where they do not suit.
   * @param {{classes?: string[], ink?: boolean, warning?: string | null,
   *   sample?: Pad["sample"]}} model */
  use({ classes = DIGITS, ink = true, warning = null, sample = null }) {
    const { pad, answer } = this;
    const isForDigits = same(classes, DIGITS) && ink;
    if (!same(classes, answer.classes)) {
      answer.classes = classes;
      answer.clear();
    }
    pad.sample = isForDigits ? null : sample;
    find(".sample", pad.root).hidden = !isForDigits && !sample;
    const some = classes.slice(0, 3).join(", ") + (classes.length > 3 ? "…" : "");
    const hint = isForDigits ? "Draw a digit or a number here" : `Draw one of: ${some}`;
    find(".hint", pad.root).textContent = hint;
    const cautions = [warning, ink ? null : NEVER_SEEN_INK];
    find(".caution", pad.root).textContent = cautions.filter(Boolean).join(" ");
    return this.readAgain();
  }

  /** For when the question has changed, and the ink has not. */
  readAgain() {
    return this.#opening ? this.open(this.#opening) : this.read();
  }

  async read() {
    this.#opening = null;
    const outcome = await this.#ask(this.pad.isEmpty ? null : this.pad);
    if (!outcome) return;
    if (outcome.problem) this.answer.clear(outcome.problem, true);
    else this.#show(outcome.reading);
    this.#announce("answer");
  }

  /** A picture replaces the ink only once it has been read: a wrong file costs nothing.
   * @param {Picture} picture */
  async open(picture) {
    const interrupted = this.#request;
    this.#opening = picture;
    const outcome = await this.#ask({ strokes: [], picture });
    if (!outcome) return;
    this.#opening = null;
    if (outcome.problem) {
      if (interrupted) await this.read();
      this.answer.say(outcome.problem, true);
    } else {
      this.pad.set({ picture }, false);
      this.#show(outcome.reading);
      this.#announce("answer");
    }
  }

  get isWaiting() {
    return this.#request !== null;
  }

  /** Resolves to null if a newer question has been asked meanwhile.
   * @param {Ink | null} ink @returns {Promise<{reading?: Reading, problem?: string} | null>} */
  async #ask(ink) {
    this.#request?.abort();
    const request = new AbortController();
    this.#request = request;
    this.answer.element.ariaBusy = "true";
    const outcome = await (ink && this.readInk(ink, request.signal))?.then(
      (reading) => ({ reading }),
      (error) => ({ problem: error.message }),
    );
    if (request !== this.#request) return null;
    this.#request = null;
    this.hasFailed = "problem" in (outcome ?? {});
    this.answer.element.ariaBusy = "false";
    return outcome ?? {};
  }

  /** @param {Reading | undefined} reading */
  #show(reading) {
    if (reading) this.answer.show(reading);
    else this.answer.clear();
    if (this.pad.picture?.label) this.answer.say(`Its true class is ${this.pad.picture.label}.`);
  }

  /** @param {string} type */
  #announce(type) {
    this.pad.paint();
    this.dispatchEvent(new Event(type));
  }

  /** While the pen is down, ask less often the slower the answers are. */
  #readSoon() {
    if (this.#isMidStroke) return;
    this.#isMidStroke = true;
    this.#opening = null;
    setTimeout(async () => {
      const started = performance.now();
      if (this.pad.pen?.isTap === false) await this.read();
      const pause = 10 * (performance.now() - started);
      this.#pause = Math.min(LONGEST_PAUSE, Math.max(SHORTEST_PAUSE, pause));
      this.#isMidStroke = false;
    }, this.#pause);
  }
}
