// Shows a reading: the JSON of an answer, with the `pixels` of each digit's 28×28 image.
import { contextOf, find, tag } from "./dom.js";

/** @typedef {{digit: number, label: string, at: number, unsure: boolean, box: number[],
 *   probabilities: number[], pixels: number[], strokes?: number[][][]}} Digit */
/** @typedef {{text: string | null, unsure: boolean, digits: Digit[], lines: string[],
 *   unread: number[][]}} Reading */

export const DIGITS = [..."0123456789"];
const MAX_BARS = 10;
/** @type {Reading} */
export const NO_READING = { text: null, unsure: false, digits: [], lines: [], unread: [] };

/** @param {unknown} a @param {unknown} b */
export const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);

/** Rounding must not claim a certainty that the model does not have.
 * @param {number} probability */
export const percent = (probability) => `${Math.min(100 * probability, 99.9).toFixed(1)}%`;

/** Write a reading as marks, a digit, marks, and so on. Elements are used again, so that a digit
 * keeps the focus, and a click on it is not lost.
 * @param {HTMLElement} element @param {Reading} reading */
export function writeReading(element, { lines, digits, unsure }, digitTag = "span") {
  const text = lines.join("\n");
  const parts = element.childNodes;
  if (!parts.length) element.append("");
  while (parts.length <= 2 * digits.length) element.append(tag(digitTag), "");
  while (parts.length > 2 * digits.length + 1) element.lastChild?.remove();
  let end = 0;
  digits.forEach(({ at, label, unsure }, index) => {
    const digit = element.children[index];
    parts[2 * index].textContent = text.slice(end, at);
    digit.className = unsure ? "digit doubtful" : "digit";
    if (digit.textContent !== label) digit.textContent = label;
    end = at + label.length;
  });
  parts[parts.length - 1].textContent = text.slice(end);
  element.classList.toggle("unsure", unsure);
  // The style sheet sizes the text to fit.
  const doubts = digits.filter((digit) => digit.unsure).length;
  const longest = Math.max(1, ...lines.map((line) => line.length));
  element.style.setProperty("--letters", `${longest + doubts / 2}`);
  element.style.setProperty("--lines", `${lines.length || 1}`);
}

export class Answer {
  classes = DIGITS;
  reading = NO_READING;
  selected = 0;
  /** If set, a click on a bar calls it. @type {((label: string) => void) | null} */
  onBar = null;
  /** The class whose bar is marked as the right one. @type {string | null} */
  proposed = null;

  /** @param {ParentNode} root holds a copy of answer.html
   * @param {() => void} onSelect is called when the person picks another digit of a number */
  constructor(root, onSelect) {
    this.element = find(".result", root);
    this.text = find(".answer", root);
    this.onSelect = onSelect;
    this.text.onclick = ({ target }) => {
      const index = [...this.text.children].indexOf(/** @type {Element} */ (target));
      if (index >= 0) this.select(index);
    };
    this.clear();
  }

  /** @returns {Digit | undefined} */
  get digit() {
    return this.reading.digits[this.selected];
  }

  clear(remark = "The answer appears as you draw.", isProblem = false) {
    this.show(NO_READING);
    this.say(remark, isProblem);
  }

  /** @param {string} remark */
  say(remark, isProblem = false) {
    find(".remark", this.element).textContent = remark;
    find(".remark", this.element).classList.toggle("problem", isProblem);
  }

  /** @param {Reading} reading */
  show(reading) {
    const { digits } = reading;
    if (digits.length !== this.reading.digits.length) {
      const doubtful = digits.findLastIndex(({ unsure }) => unsure);
      this.selected = doubtful >= 0 ? doubtful : digits.length - 1;
    }
    this.reading = reading;
    writeReading(this.text, reading, "button");
    this.say(this.#doubt());
    this.showSelected();
  }

  /** @param {number} index */
  select(index) {
    this.selected = index;
    this.showSelected();
    this.onSelect();
  }

  #doubt() {
    const { digits, unread, unsure, text } = this.reading;
    const doubtful = digits.filter((digit) => digit.unsure).length;
    const remarks = [];
    if (!same(this.classes, DIGITS) && unsure) remarks.push("Not sure.");
    else if (digits.length === 1 && doubtful) remarks.push("Not sure this is a digit.");
    else if (doubtful) remarks.push(`Not sure of the marked digit${doubtful > 1 ? "s" : ""}.`);
    else if (unsure && text) remarks.push("Not sure this is a number.");
    if (unread.length) remarks.push("The ink in a dashed box was not read.");
    return remarks.join(" ") || (text ? "" : "No writing was found.");
  }

  showSelected() {
    const { digit } = this;
    [...this.text.children].forEach((button, index, all) => {
      button.ariaPressed = all.length > 1 ? `${index === this.selected}` : null;
    });

    /** @param {number} index */
    const chance = (index) => digit?.probabilities[index] ?? 0;
    const order = [...this.classes.keys()];
    if (order.length > MAX_BARS) order.sort((a, b) => chance(b) - chance(a));
    const shown = order.slice(0, MAX_BARS);
    const bars = find(".bars", this.element);
    if (bars.children.length !== shown.length) bars.replaceChildren(...shown.map(emptyBar));
    shown.forEach((index, place) => {
      const [bar, label] = [bars.children[place], this.classes[index]];
      bar.classList.toggle("top", index === digit?.digit);
      bar.classList.toggle("proposed", label === this.proposed);
      Object.assign(find(".name", bar), {
        textContent: label,
        title: label,
        disabled: !digit || !this.onBar,
        onclick: () => this.onBar?.(label),
      });
      find(".fill", bar).style.width = `${100 * chance(index)}%`;
      bar.children[2].textContent = digit ? percent(chance(index)) : "";
    });

    const image = new ImageData(28, 28);
    for (const [i, ink] of digit?.pixels.entries() ?? [])
      image.data.set([ink, ink, ink, 255], 4 * i);
    contextOf(find(".seen", this.element)).putImageData(image, 0, 0);
  }
}

function emptyBar() {
  const track = tag("span", { className: "track" }, tag("span", { className: "fill" }));
  return tag("li", {}, tag("button", { className: "name" }), track, tag("span"));
}
