// A watched loop, in a notebook's cell or in a page of its own. See ui/watch_page.py.

import { Chart } from "../figures/chart.js";
import { Curves } from "../figures/curves.js";
import { BUTTON_CSS, saveButton, savePng } from "../figures/saving.js";
import { ACCENT, INK, part, picture, shape, text } from "../figures/svg.js";
import { tag } from "../pad/dom.js";

/**
 * @typedef {{low: number[], high: number[], cells: number[][], dots: number[][]}} Boundary
 *
 * @typedef {object} Value
 * @property {string} [status]
 * @property {string} [summary]
 * @property {Record<string, import("../figures/curves.js").Run>} [runs]
 * @property {number[][]} [rates]
 * @property {{name: string, vitals: number[][]}[]} [layers]
 * @property {Boundary | null} [boundary]
 * @property {Record<string, string>} [strips] rows of images, by their titles
 * @property {string[]} [warnings]
 */

const POLL = 400; // milliseconds
const COLOURS = [ACCENT, "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"];
const MARKERS = ["m-2 0a2 2 0 1 0 4 0a2 2 0 1 0-4 0", "m-2-2h4v4h-4z", "m0-3l3 5h-6z"];
const [GRADIENT, IDLE] = [1, 3]; // places in a layer's vitals
const [WIDTH, HEIGHT, TOP] = [210, 180, 24]; // of the boundary, in pixels

/** @param {HTMLElement} element @returns {(value: Value) => void} */
function view(element) {
  element.classList.add("mnist-watch");
  element.innerHTML = `<style>.mnist-watch { ${BUTTON_CSS} }</style><div class="curves"></div>
    <div class="more"><div class="boundary" hidden></div>${'<div class="chart"></div>'.repeat(3)}</div>
    <div class="strips"></div><ul class="warnings" aria-live="polite"></ul><p class="summary"></p>`;
  const curves = new Curves(part(element, ".curves"));
  const charts = [...element.querySelectorAll(".chart")].map((place) => new Chart(place));
  const [frame, list] = [part(element, ".boundary"), part(element, ".warnings")];
  let drawn = picture("", 0, 0, []);
  const save = () => savePng("boundary", "Decision boundary", drawn);
  frame.append(drawn, saveButton("PNG", "the decision boundary", save));

  return ({ status = "Waiting for the first step…", runs = {}, layers = [], ...value }) => {
    for (const run of Object.values(runs)) {
      for (const point of Object.values(run).flat()) point[2] ??= Number.NaN;
    }
    curves.show({ status, runs, fraction: 0, epochs: 0, peek: null });
    const x = { label: "epoch", min: 0 };
    const each = (/** @type {number} */ place) =>
      layers.map(({ name, vitals }) => ({ name, points: vitals.map((v) => [v[0], v[place]]) }));
    const rates = [{ name: "rate", points: value.rates ?? [] }];
    charts[0].show({ title: "Learning rate", series: rates, x, y: { min: 0 }, legend: false });
    charts[1].show({ title: "Gradient size", series: each(GRADIENT), x, y: { log: true } });
    const share = { percent: true, min: 0, max: 1 };
    charts[2].show({ title: "Idle units", series: each(IDLE), x, y: share });

    frame.hidden = !value.boundary;
    if (value.boundary) {
      drawn = boundary(value.boundary);
      frame.firstChild?.replaceWith(drawn);
    }
    part(element, ".strips").replaceChildren(...Object.entries(value.strips ?? {}).map(strip));
    list.append(...(value.warnings ?? []).slice(list.children.length).map(warning));
    part(element, ".summary").textContent = value.summary ?? "";
  };
}

/** @param {string[]} entry */
function strip([title, src]) {
  return tag("figure", {}, tag("figcaption", {}, title), tag("img", { src, alt: title }));
}

/** Every other part is code. @param {string} message */
function warning(message) {
  const parts = message.split("`").map((words, n) => tag(n % 2 ? "code" : "span", {}, words));
  return tag("li", {}, ...parts);
}

/** @param {Boundary} boundary */
function boundary({ low, high, cells, dots }) {
  const [across, down] = [WIDTH / cells.length, (HEIGHT - TOP) / cells.length];
  const regions = COLOURS.map((fill, kind) => {
    const squares = cells.flatMap((column, x) =>
      column.map((guess, y) =>
        guess % COLOURS.length === kind
          ? `M${x * across} ${HEIGHT - y * down}h${across}v${-down}h${-across}z`
          : "",
      ),
    );
    return shape("path", { d: squares.join(""), fill, opacity: 0.25 });
  });
  const marks = dots.map(([x, y, label]) => {
    const left = ((x - low[0]) / (high[0] - low[0])) * WIDTH;
    const top = HEIGHT - ((y - low[1]) / (high[1] - low[1])) * (HEIGHT - TOP);
    const d = `M${left} ${top}${MARKERS[label % MARKERS.length]}`;
    return shape("path", { d, fill: COLOURS[label % COLOURS.length] });
  });
  const looks = { fill: INK, "font-size": 13, "font-weight": 600 };
  const title = text("Decision boundary", 2, 8, "start", looks);
  return picture("Decision boundary", WIDTH, HEIGHT, [title, ...regions, ...marks]);
}

/** The page asks its script, until that has ended. @param {HTMLElement} element */
export async function poll(element) {
  const show = view(element);
  let value = { done: false, summary: "" };
  while (!value.done) {
    try {
      value = await (await fetch("value")).json();
    } catch {
      value = { ...value, done: true, summary: "The script has ended." };
    }
    show(value);
    await new Promise((resolve) => setTimeout(resolve, POLL));
  }
}

/** @param {{model: any, el: HTMLElement}} widget */
function render({ model, el }) {
  const show = view(el);
  const update = () => show(JSON.parse(model.get("value")));
  model.on("change:value", update);
  update();
}

export default { render };
