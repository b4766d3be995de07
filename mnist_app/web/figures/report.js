// A finished run's confusion matrix, worst mistakes and filters, each ready for a report.

import { BUTTON_CSS, saveButton, saveCsv, savePng } from "./saving.js";
import { ACCENT, at, INK, MUTED, part, picture, shape, shorten, text, tile, WRONG } from "./svg.js";

/**
 * @typedef {object} Value
 * @property {string} name
 * @property {string} [id]
 * @property {string[]} classes
 * @property {number[][]} confusion [label][guess]
 * @property {{image: string, pixels?: string, label: string, guess: string, confidence: number}[]} mistakes
 * @property {string} layer
 * @property {string[]} filters
 */

const WIDTH = 305; // pixels, which a phone has room for
const LETTER = 6.5;

const HTML = `
  <style>
    .mnist-report {
      display: flex; flex-wrap: wrap; gap: 16px 28px; color: ${INK}; overflow-wrap: anywhere;
      section { flex: 0 1 min-content; min-width: min(${WIDTH}px, 100%); }
      header { display: flex; gap: 4px; align-items: center; }
      h3 { flex: 1; margin: 0; font-size: 14px; font-weight: 600; }
      p { margin: 2px 0 6px; font-size: 12px; color: ${MUTED}; }
      section div { overflow: auto; }
      g[role="button"] { cursor: pointer; }
      ${BUTTON_CSS}
    }
  </style>
  <div class="mnist-report"></div>`;

export class Report {
  /** With this, a mistake can be clicked.
   * @type {((mistake: {run?: string, pixels?: string, label: string}) => void) | null} */
  onMistake = null;

  /** @param {Element} element */
  constructor(element) {
    element.innerHTML = HTML;
    this.box = part(element, ".mnist-report");
  }

  /** @param {Value | null} value */
  show(value) {
    this.box.replaceChildren(value ? "" : "Open one finished run to see its report.");
    if (!value) return;
    const { name, classes, confusion, mistakes, layer, filters } = value;
    if (confusion.length) {
      const note = "Rows are the true class, and columns the model’s answer.";
      const header = this.add("Confusion matrix", name, note, matrix(value));
      const rows = [["true class", ...classes], ...confusion.map((row, n) => [classes[n], ...row])];
      header.append(
        saveButton("CSV", "the confusion matrix", () => saveCsv(`${name}-confusion-matrix`, rows)),
      );
    } else this.box.append(`${name} has no test set, and so no confusion matrix.`);
    if (mistakes.length) {
      const note = "The true class → the model’s answer, and how sure it was.";
      const tiles = mistakes.map(({ pixels, label }, n) =>
        this.clickable(mistake(mistakes[n]), { run: value.id, pixels, label }),
      );
      const figure = grid(tiles, 5, 84);
      const header = this.add("Most confident mistakes", name, note, figure);
      if (this.onMistake) header.nextElementSibling?.append(" Click one to put it on the pad.");
      if (this.onMistake) figure.role = "group";
    }
    if (filters.length) {
      const note = `The weights of ${layer}. Light is positive, and dark is negative.`;
      const columns = filters.length > 25 ? 8 : 5;
      const tiles = filters.map((filter) => tile(filter, WIDTH / columns - 4));
      this.add("First-layer filters", name, note, grid(tiles, columns, WIDTH / columns));
    }
  }

  /** @param {SVGElement} tile @param {{run?: string, pixels?: string, label: string}} mistake */
  clickable(tile, mistake) {
    if (!this.onMistake) return tile;
    const onclick = () => this.onMistake?.(mistake);
    const onkeydown = (/** @type {KeyboardEvent} */ { key }) => key === "Enter" && onclick();
    return Object.assign(tile, { role: "button", tabIndex: 0, onclick, onkeydown });
  }

  /** @param {string} what @param {string} run @param {string} note @param {SVGElement} figure */
  add(what, run, note, figure) {
    const [section, title] = [document.createElement("section"), `${what} of ${run}`];
    section.innerHTML = '<header><h3></h3></header><p></p><div tabindex="0"></div>';
    part(section, "h3").textContent = figure.ariaLabel = title;
    part(section, "p").textContent = note;
    part(section, "div").append(figure);
    const save = () => savePng(`${run}-${what.toLowerCase()}`, title, figure, note);
    part(section, "header").append(saveButton("PNG", `the ${what.toLowerCase()}`, save));
    this.box.append(section);
    return part(section, "header");
  }
}

/** @param {Value} value */
function matrix({ classes, confusion }) {
  const names = classes.map((name) => shorten(name, 12));
  const longest = Math.max(...names.map((name) => name.length));
  const [left, cell] = [Math.ceil(8 + LETTER * longest), 29];
  const [top, turn, anchor] = longest > 3 ? [left, -90, "start"] : [16, 0, "middle"];
  const labels = names.flatMap((name, n) => [
    text(name, left - 5, top + (n + 0.5) * cell, "end"),
    at(
      left + (n + 0.5) * cell,
      top - 7,
      text(name, 0, 0, anchor, { transform: `rotate(${turn})` }),
    ),
  ]);
  const cells = confusion.flatMap((counts, label) => {
    const total = counts.reduce((sum, count) => sum + count) || 1;
    return counts.map((count, guess) => {
      // The root keeps a few mistakes in a thousand from fading away.
      const shade = {
        fill: guess === label ? ACCENT : WRONG,
        opacity: 0.55 * (count / total) ** 0.4,
      };
      return at(
        left + guess * cell,
        top + label * cell,
        shape("rect", { width: cell - 1, height: cell - 1, ...shade }),
        text(`${count || "·"}`, cell / 2, cell / 2, "middle", { fill: INK, "font-size": 10 }),
      );
    });
  });
  const size = cell * names.length;
  return picture("", left + size, top + size, [...labels, ...cells]);
}

/** @param {Value["mistakes"][number]} mistake */
function mistake({ image, label, guess, confidence }) {
  const sure = `${(100 * Math.min(confidence, 0.999)).toFixed(1)}%`;
  const short = label.length + guess.length < 7;
  const lines = short
    ? [`${label} → ${guess}`, sure]
    : [shorten(label, 9), `→ ${shorten(guess, 7)}`, sure];
  const size = 78 - 12 * lines.length;
  return shape(
    "g",
    {},
    shape("title", {}, `${label}, read as ${guess}`),
    at(28 - size / 2, 0, tile(image, size)),
    ...lines.map((line, n) => text(line, 28, size + 8 + 12 * n, "middle", { fill: INK })),
  );
}

/** @param {Node[]} tiles @param {number} columns @param {number} height of a row */
function grid(tiles, columns, height) {
  const placed = tiles.map((one, n) =>
    at(((n % columns) * WIDTH) / columns, Math.floor(n / columns) * height, one),
  );
  return picture("", WIDTH, Math.ceil(tiles.length / columns) * height, placed);
}
