// Shows a reading: the JSON of an answer, with the `pixels` of each digit's 28×28 image.

const DIGITS = [..."0123456789"];
const MAX_BARS = 10;
const NO_READING = { text: null, unsure: false, digits: [], lines: [], unread: [] };

// A new element. Its children are elements or text, and text is never taken for HTML.
function tag(name, properties = {}, ...children) {
  const element = Object.assign(document.createElement(name), properties);
  element.append(...children);
  return element;
}

function areDigits(classes) {
  return classes.length === DIGITS.length && classes.every((name, i) => name === DIGITS[i]);
}

// Rounding must not claim a certainty that the model does not have.
function percent(probability) {
  return `${Math.min(100 * probability, 99.9).toFixed(1)}%`;
}

// Write a reading's lines into an element, with each digit in an element of its own.
function writeReading(element, { lines, digits, unsure }, digitTag = () => "span") {
  const text = lines.join("\n");
  const parts = [];
  let end = 0;
  for (const { at, label, unsure } of digits) {
    const className = unsure ? "digit doubtful" : "digit";
    parts.push(new Text(text.slice(end, at)), tag(digitTag(), { className }, label));
    end = at + label.length;
  }
  morph(element, [...parts, new Text(text.slice(end))]);
  element.classList.toggle("unsure", unsure);
  // The style sheet sizes the text to fit.
  const doubts = digits.filter((digit) => digit.unsure).length;
  const longest = Math.max(1, ...lines.map((line) => line.length));
  element.style.setProperty("--letters", longest + doubts / 2);
  element.style.setProperty("--lines", lines.length || 1);
}

class Answer {
  classes = DIGITS;
  reading = NO_READING;
  selected = 0;
  onCorrect = null; // if set, a click on a bar calls it with the bar's class

  // onSelect() is called when the person picks another digit of a number.
  constructor(root, onSelect) {
    this.find = (selector) => root.querySelector(selector);
    this.onSelect = onSelect;
    this.clear();
  }

  get digit() {
    return this.reading.digits[this.selected];
  }

  clear(remark = "The answer appears as you draw.", isProblem = false) {
    this.show(NO_READING);
    this.say(remark, isProblem);
  }

  say(remark, isProblem = false) {
    this.find(".remark").textContent = remark;
    this.find(".remark").classList.toggle("problem", isProblem);
  }

  show(reading) {
    const { digits } = reading;
    if (digits.length !== this.reading.digits.length) {
      const doubtful = digits.findLastIndex(({ unsure }) => unsure);
      this.selected = doubtful >= 0 ? doubtful : digits.length - 1;
    }
    this.reading = reading;
    writeReading(this.find(".answer"), reading, () => (digits.length > 1 ? "button" : "span"));
    this.#buttons().forEach((button, index) => (button.onclick = () => this.select(index)));
    this.say(this.#doubt());
    this.#showSelected();
  }

  select(index) {
    this.selected = index;
    this.#showSelected();
    this.onSelect();
  }

  #buttons() {
    return this.find(".answer").querySelectorAll("button");
  }

  #doubt() {
    const { digits, unread, unsure, text } = this.reading;
    const doubtful = digits.filter((digit) => digit.unsure).length;
    const remarks = [];
    if (!areDigits(this.classes) && unsure) remarks.push("Not sure.");
    else if (digits.length === 1 && doubtful) remarks.push("Not sure this is a digit.");
    else if (doubtful) remarks.push(`Not sure of the marked digit${doubtful > 1 ? "s" : ""}.`);
    else if (unsure && text) remarks.push("Not sure this is a number.");
    if (unread.length) remarks.push("The ink in a dashed box was not read.");
    return remarks.join(" ") || (text ? "" : "No writing was found.");
  }

  #showSelected() {
    const { digit } = this;
    this.#buttons().forEach((button, index) => (button.ariaPressed = index === this.selected));

    const chance = (index) => digit?.probabilities[index] ?? 0;
    const order = [...this.classes.keys()];
    if (order.length > MAX_BARS) order.sort((a, b) => chance(b) - chance(a));
    const shown = order.slice(0, MAX_BARS);
    const bars = this.find(".bars");
    // Bars are reused, so that one keeps the focus, and a click on it is never lost.
    if (bars.children.length !== shown.length) bars.replaceChildren(...shown.map(this.#emptyBar));
    shown.forEach((index, place) => {
      const bar = bars.children[place];
      const [name, track, figure] = bar.children;
      bar.classList.toggle("top", index === digit?.digit);
      name.textContent = name.title = this.classes[index];
      name.disabled = !digit || !this.onCorrect;
      name.onclick = () => this.onCorrect(this.classes[index]);
      track.firstChild.style.width = `${100 * chance(index)}%`;
      figure.textContent = digit ? percent(chance(index)) : "";
    });

    const image = new ImageData(28, 28);
    digit?.pixels.forEach((ink, index) => image.data.set([ink, ink, ink, 255], 4 * index));
    this.find(".seen").getContext("2d").putImageData(image, 0, 0);
  }

  #emptyBar() {
    const track = tag("span", { className: "track" }, tag("span", { className: "fill" }));
    return tag("li", {}, tag("button", { className: "name" }), track, tag("span"));
  }
}
