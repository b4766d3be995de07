// A training as it goes: a status line, loss and accuracy, and a peek at what the model does.

import { Chart, chart, legend } from "./chart.js";
import { BUTTON_CSS, saveButton, saveCsv, savePng } from "./saving.js";
import {
  at,
  INK,
  onResize,
  part,
  picture,
  RULE,
  shape,
  shorten,
  text,
  tile,
  WRONG,
} from "./svg.js";

/**
 * @typedef {{training: number[][], validation: number[][], test?: number[][]}} Run
 *   each point is [epoch, loss, accuracy]
 * @typedef {{image: string, label: string, guess: string}} Digit
 * @typedef {{digits: Digit[], layer: string, filters: string[]}} Peek
 *
 * @typedef {object} Value
 * @property {string} status
 * @property {number} fraction
 * @property {number} epochs
 * @property {Record<string, Run>} runs
 * @property {Peek | null} peek
 */

/** @type {Value} */
const EMPTY = { status: "", fraction: 0, epochs: 1, runs: {}, peek: null };
const SPLITS = /** @type {const} */ (["training", "validation", "test"]);
const LOOKS = { validation: 0, training: 1, test: 2 }; // of one run's lines
const [LOSS, ACCURACY] = [1, 2]; // places in a point
const UNEVEN = 4; // if one run is this many times as long as another, epochs go on a log axis
const [BELOW, ABOVE] = [4, 5]; // times, under the best held-out loss and over the first
const [TILE, STEP, STRIP] = [25, 27, 57]; // pixels

const HTML = `
  <style>
    .mnist-curves {
      display: grid; grid-template: 32px 4px 240px minmax(30px, auto) ${STRIP}px / 1fr 1fr;
      gap: 2px 8px;
      color: ${INK};
      > * { position: relative; min-width: 0; overflow: hidden; }
      > header, > progress, > .legend { grid-column: 1 / -1; }
      header { display: flex; gap: 4px; align-items: center; overflow: visible; }
      #status { flex: 1; width: 0; max-height: 32px; overflow: hidden; font-size: 13px; line-height: 16px; }
      progress { appearance: none; width: 100%; height: 4px; border: 0; background: ${RULE}; }
      progress::-webkit-progress-bar { background: none; }
      progress::-webkit-progress-value { background: var(--color-accent, #6366f1); }
      progress::-moz-progress-bar { background: var(--color-accent, #6366f1); }
      > div > svg { position: absolute; }
      &.no-peek > :is(.guesses, .weights) { visibility: hidden; }
      ${BUTTON_CSS}
    }
  </style>
  <div class="mnist-curves">
    <header><span id="status"></span></header>
    <progress aria-label="Training progress"></progress>
    <div id="loss-plot"></div><div id="accuracy-plot"></div>
    <div class="legend"></div>
    <div class="guesses"></div><div class="weights"></div>
  </div>`;

export class Curves {
  value = EMPTY;

  /** @param {Element} element */
  constructor(element) {
    this.element = element;
    element.innerHTML = HTML;
    this.charts = ["#loss-plot", "#accuracy-plot"].map((id) => new Chart(part(element, id)));
    this.buttons = [
      saveButton("PNG", "the curves", () => saveCurves(this.value)),
      saveButton("CSV", "the curves", () => saveNumbers(this.value)),
    ];
    part(element, "header").append(...this.buttons);
    onResize(part(element, ".legend"), () => this.show(this.value));
  }

  /** @param {Value | null} value */
  show(value) {
    this.value = { ...EMPTY, ...value };
    const { status, fraction, runs, peek } = this.value;
    const find = (/** @type {string} */ selector) => part(this.element, selector);
    Object.assign(find("#status"), { textContent: status, title: status });
    find("progress").setAttribute("value", `${fraction}`);
    for (const button of this.buttons) button.disabled = !Object.keys(runs).length;
    const hasTrained = Object.values(runs).some((run) => run.training.length);
    find(".mnist-curves").classList.toggle("no-peek", hasTrained && !peek); // a run keeps none

    const both = plots(this.value);
    for (const [index, plot] of both.entries()) this.charts[index].show(plot);
    const [whole, half] = [find(".legend").clientWidth, find(".guesses").clientWidth];
    if (!whole) return; // it is drawn when it comes into view
    const key = legend(both[0].series, whole, Number.POSITIVE_INFINITY);
    find(".legend").style.height = `${key.getAttribute("height")}px`;
    find(".legend").replaceChildren(key);
    find(".guesses").replaceChildren(strip("Its guesses", peek?.digits.map(guess) ?? [], half));
    const weights = peek?.filters.map((filter) => tile(filter, TILE)) ?? [];
    const title = peek?.layer ? `Weights of ${shorten(peek.layer, 16)}` : "First layer’s weights";
    find(".weights").replaceChildren(strip(title, weights, half));
  }
}

/** @param {Value} value @returns {import("./chart.js").Plot[]} */
function plots({ runs, epochs }) {
  const several = Object.keys(runs).length > 1;
  const lengths = Object.values(runs).flatMap((run) => run.training.at(-1)?.[0] ?? []);
  const longest = Math.max(...lengths);
  const x =
    longest > UNEVEN * Math.min(...lengths)
      ? { label: "epoch", log: true }
      : { label: "epoch", min: 0, max: Math.max(epochs, longest) };

  const series = (/** @type {number} */ measure) =>
    Object.entries(runs).flatMap(([name, run], index) =>
      SPLITS.filter((split) => split === "training" || run[split]?.length).map((split) => ({
        name: several ? name : split,
        points: (run[split] ?? [])
          .map((point) => [point[0], point[measure]])
          .filter(([, y]) => y !== null),
        look: several ? index : LOOKS[split],
        faint: split === "training",
        dashed: split === "test",
      })),
    );

  // The first moments of guessing would squash the part worth looking at.
  const late = series(ACCURACY).flatMap(({ points }) => points.slice(points.length / 4));
  const worst = late.length ? Math.min(...late.map((point) => point[1])) : 0;
  const percent = { percent: true, min: Math.max(0, 2 * worst - 1.02), max: 1 };
  const hasTest = Object.values(runs).some((run) => run.test?.length);
  const title = several ? `Loss (faint: training${hasTest ? ", dashed: test" : ""})` : "Loss";
  return [
    { title, series: series(LOSS), x, y: lossAxis(series(LOSS), several), legend: false },
    { title: "Accuracy", series: series(ACCURACY), x, y: percent, legend: false },
  ];
}

/** Neither a training loss near 0, nor one run that diverges, may flatten the held-out curves.
 * @param {import("./chart.js").Series[]} series @param {boolean} several */
function lossAxis(series, several) {
  const losses = (/** @type {typeof series} */ some) =>
    some.flatMap(({ points }) => points.map(([, loss]) => loss)).filter((loss) => loss > 0);
  const [all, heldOut] = [losses(series), losses(series.filter(({ faint }) => !faint))];
  if (!heldOut.length) return { log: true };
  const min = Math.max(Math.min(...all), Math.min(...heldOut) / BELOW);
  const start = Math.max(...series.map(({ points }) => points[0]?.[1] ?? 0));
  return { log: true, min, max: Math.min(Math.max(...all), several ? ABOVE * start : Infinity) };
}

/** @param {Digit} digit */
function guess({ image, label, guess }) {
  const [mark, fill] = guess === label ? ["", INK] : ["✗", WRONG];
  return shape(
    "g",
    {},
    shape("title", {}, `${label}, read as ${guess}`),
    tile(image, TILE),
    text(mark + [...guess].slice(0, 4 - mark.length).join(""), TILE / 2, TILE + 8, "middle", {
      fill,
    }),
  );
}

/** As many tiles as fit. @param {string} title @param {Node[]} tiles @param {number} width */
function strip(title, tiles, width) {
  const places = Array.from({ length: Math.min(10, width / STEP) }, (_, index) => {
    const blank = shape("rect", { width: TILE, height: TILE, fill: "none", stroke: RULE });
    return at(2 + index * STEP, 16, tiles[index] ?? (tiles.length ? shape("g", {}) : blank));
  });
  return picture(title, width, STRIP, [text(title, 2, 7, "start"), ...places]);
}

/** @param {Value} value */
function saveCurves(value) {
  const [width, height, names] = [420, 280, Object.keys(value.runs)];
  const both = plots(value);
  const parts = both.map((plot, index) => at(index * width, 0, chart(plot, width - 10, height)));
  const key = legend(both[0].series, 2 * width, Number.POSITIVE_INFINITY);
  parts.push(at(0, height + 4, key));
  const whole = height + 4 + Number(key.getAttribute("height"));
  const title = `Learning curves of ${names.length > 1 ? `${names.length} runs` : names[0]}`;
  return savePng(fileName(names), title, picture(title, 2 * width, whole, parts));
}

/** @param {Value} value */
function saveNumbers({ runs }) {
  const rows = Object.entries(runs).flatMap(([name, run]) =>
    SPLITS.flatMap((split) => (run[split] ?? []).map((point) => [name, split, ...point])),
  );
  saveCsv(fileName(Object.keys(runs)), [["run", "split", "epoch", "loss", "accuracy"], ...rows]);
}

/** @param {string[]} names of the runs */
function fileName([first, ...others]) {
  return `${first}${others.length ? `-and-${others.length}-more` : ""}-curves`;
}
