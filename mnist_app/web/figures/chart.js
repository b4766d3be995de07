// A line chart.
//
//   new Chart(element).show({ title: "Loss", series: [{ name, points }], y: { log: true } });

import { ACCENT, at, INK, MUTED, onResize, picture, RULE, shape, shorten, text } from "./svg.js";

/**
 * @typedef {object} Series
 * @property {string} name
 * @property {number[][]} points each is [x, y]
 * @property {number} [look] which colour and marker; its place in the list by default
 * @property {boolean} [faint] a thin line without markers
 * @property {boolean} [dashed]
 *
 * @typedef {{label?: string, log?: boolean, percent?: boolean, min?: number, max?: number}} Axis
 *
 * @typedef {object} Plot
 * @property {string} [title]
 * @property {Series[]} series
 * @property {Axis} [x]
 * @property {Axis} [y]
 * @property {number} [line] where on the x axis to draw a vertical line
 * @property {boolean} [legend] false leaves it out
 */

const COLOURS = [ACCENT, "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"];
const MARKERS = [
  "m-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0", // circle
  "m-3-3h6v6h-6z", // square
  "m0-4l4 4l-4 4l-4-4z", // diamond
  "m0-4l4 7h-8z", // triangle
  "m-1-4h2v3h3v2h-3v3h-2v-3h-3v-2h3z", // plus
  "m0 4l4-7h-8z", // triangle, point down
];
const MAX_MARKERS = 12; // on one line
const [LEFT, RIGHT, TOP, BOTTOM, ROW, LETTER] = [42, 12, 22, 20, 15, 6.5]; // pixels

/** Fills an element, whose size must not depend on its content. */
export class Chart {
  /** @type {Plot} */
  plot = { series: [] };

  /** @param {Element} element */
  constructor(element) {
    this.element = element;
    onResize(element, () => this.show(this.plot));
  }

  /** @param {Plot} plot */
  show(plot) {
    this.plot = plot;
    const { clientWidth: width, clientHeight: height } = this.element;
    if (!width || !height) return; // it is drawn when it comes into view
    const drawn = chart(plot, width, height);
    drawn.style.position = "absolute"; // or it would keep the element from shrinking
    this.element.replaceChildren(drawn);
  }
}

/** @param {Plot} plot @param {number} width @param {number} height */
export function chart(plot, width, height) {
  const { title = "", series, x: xAxis = {}, y: yAxis = {} } = plot;
  const key = legend(plot.legend === false ? [] : series, width);
  const bottom = height - BOTTOM - Number(key.getAttribute("height"));
  const [across, down] = [Math.max(1, width - LEFT - RIGHT), Math.max(1, bottom - TOP)];
  const points = series.flatMap((one) => one.points);
  const [xs, ys] = [0, 1].map((column) => points.map((point) => point[column]));
  const x = scale(xAxis, xs, LEFT, LEFT + across, across / 55);
  const y = scale(yAxis, ys, bottom, TOP, down / 24);

  const lines = series.map((one, index) => {
    const places = one.points.map(([a, b]) => [x.place(a), y.place(b)]);
    const finite = places.filter((place) => place.every(Number.isFinite)); // log has no 0
    return trace(one, index, finite);
  });
  if (plot.line !== undefined) {
    const d = `M${x.place(plot.line)} ${TOP}V${bottom}`;
    lines.push(shape("path", { d, stroke: MUTED, "stroke-dasharray": 3 }));
  }
  const box = { x: LEFT - 4, y: TOP - 4, width: across + 8, height: down + 8 }; // clips the lines
  const label = xAxis.label ?? "";
  const labelStart = width - LETTER * label.length - 14;
  return picture(title, width, height, [
    text(title, 2, 8, "start", { fill: INK, "font-size": 13, "font-weight": 600 }),
    ...y.ticks.flatMap(({ place, words }) => [
      shape("path", { d: `M${LEFT} ${place}h${across}`, stroke: RULE }),
      text(words, LEFT - 5, place, "end"),
    ]),
    ...x.ticks.flatMap(({ place, words }) => [
      shape("path", { d: `M${place} ${TOP}v${down}`, stroke: RULE }),
      text(!label || place < labelStart ? words : "", place, bottom + 11),
    ]),
    text(label, width - 2, bottom + 11, "end"),
    shape("svg", { ...box, viewBox: Object.values(box).join(" ") }, ...lines),
    at(0, bottom + BOTTOM, key),
  ]);
}

/** Names each series once, in as many columns as fit. @param {Series[]} series */
export function legend(series, width = 0, maxRows = 3) {
  const named = new Map(series.map((one, index) => [one.name, { look: index, ...one }]));
  const wanted = 34 + LETTER * Math.max(0, ...series.map((one) => one.name.length));
  const columns = Math.max(1, Math.floor(width / wanted), Math.ceil(named.size / maxRows));
  const step = Math.min(wanted, width / columns);
  const sample = [4, 18].map((x) => [x, 0]);
  const entries = [...named.values()].map((one, index) =>
    at(
      (index % columns) * step,
      (Math.floor(index / columns) + 0.5) * ROW,
      shape("title", {}, one.name),
      trace(one, index, sample),
      text(shorten(one.name, Math.round((step - 34) / LETTER)), 25, 0, "start", { fill: INK }),
    ),
  );
  return picture("Legend", width, Math.ceil(named.size / columns) * ROW, entries);
}

/** @param {Series} series @param {number} index @param {number[][]} places */
function trace({ look, faint, dashed }, index, places) {
  const number = look ?? index;
  const colour = COLOURS[number % COLOURS.length];
  // A colour that comes round again has another marker.
  const marker = MARKERS[(number + Math.floor(number / COLOURS.length)) % MARKERS.length];
  const every = Math.ceil(places.length / MAX_MARKERS);
  const marked = faint ? [] : places.filter((_, n) => (places.length - 1 - n) % every === 0);
  const line = { points: places.join(" "), fill: "none", "stroke-width": faint ? 1.2 : 2 };
  return shape(
    "g",
    { opacity: faint ? 0.55 : 1 },
    shape("polyline", { ...line, stroke: colour, "stroke-dasharray": dashed ? "5 3" : "none" }),
    shape("path", { d: marked.map((p) => `M${p}${marker}`).join(""), fill: colour }),
  );
}

/**
 * Maps values to the pixels `from`..`to`, with about `count` round values as ticks.
 * @param {Axis} axis @param {number[]} values
 * @param {number} from @param {number} to @param {number} count
 */
function scale({ log, percent, min, max }, values, from, to, count) {
  const warp = log ? Math.log10 : Number;
  const usable = values.filter((value) => Number.isFinite(warp(value)));
  if (!usable.length) usable.push(log ? 0.02 : 0, log ? 3 : 1);
  const low = min ?? Math.min(...usable);
  let high = max ?? Math.max(...usable);
  if (high <= low) high = log ? low * 2 : low + 1;

  const place = (/** @type {number} */ value) =>
    from + ((to - from) * (warp(value) - warp(low))) / (warp(high) - warp(low));
  const ticks = (log && high / low > 5 ? logTicks : evenTicks)(low, high, Math.max(3, count));
  const format = new Intl.NumberFormat("en", {
    style: percent ? "percent" : "decimal",
    notation: high >= 1e4 ? "compact" : "standard",
    maximumSignificantDigits: 4,
  });
  return {
    place,
    ticks: ticks.map((tick) => ({ place: place(tick), words: format.format(tick) })),
  };
}

/** @param {number} low @param {number} high @param {number} count */
function evenTicks(low, high, count) {
  const least = (high - low) / count;
  const steps = [1, 2, 5, 10].map((digit) => digit * 10 ** Math.floor(Math.log10(least)));
  const step = steps.find((size) => size >= least) ?? least;
  const [first, last] = [Math.ceil(low / step - 1e-9), Math.floor(high / step + 1e-9)];
  return Array.from({ length: last - first + 1 }, (_, n) => (first + n) * step);
}

/** @param {number} low @param {number} high @param {number} count */
function logTicks(low, high, count) {
  const decades = Math.log10(high / low);
  const digits = decades * 3 <= count + 1 ? [1, 2, 5] : decades * 2 <= count + 1 ? [1, 3] : [1];
  const ticks = [];
  for (let power = Math.floor(Math.log10(low)); 10 ** power <= high; power++) {
    if (power % Math.ceil(decades / count) === 0) ticks.push(...digits.map((d) => d * 10 ** power));
  }
  return ticks.filter((tick) => tick >= low && tick <= high);
}
