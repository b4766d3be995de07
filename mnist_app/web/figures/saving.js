// Save a figure as a picture, and its numbers as a table.

import { at, INK, picture, shape, text } from "./svg.js";

const SHARPNESS = 3; // pixels of a picture for each of the screen's, so that it prints well
const [MARGIN, HEADING] = [12, 42];

export const BUTTON_CSS = `
  button.save {
    flex: none; padding: 2px 8px; font: 11px/18px system-ui, sans-serif; cursor: pointer;
    color: inherit; background: none; border-radius: 6px;
    border: 1px solid var(--border-color-primary, #e5e7eb);
    &:disabled { opacity: 0.4; cursor: default; }
  }`;

/** @param {string} format @param {string} what @param {() => unknown} save */
export function saveButton(format, what, save) {
  const button = document.createElement("button");
  const label = `Save ${what} as ${format}`;
  const looks = { className: "save", textContent: format, title: label, ariaLabel: label };
  return Object.assign(button, looks, { type: "button", onclick: save });
}

/** @param {string} name of the file @param {string} title @param {SVGElement} figure */
export async function savePng(name, title, figure, note = "") {
  const [across, down] = ["width", "height"].map((side) => Number(figure.getAttribute(side)));
  const width = Math.max(across, 8 * title.length, 6 * note.length) + 2 * MARGIN;
  const height = down + HEADING + 2 * MARGIN;
  const sheet = picture(title, width, height, [
    shape("rect", { width, height, fill: "white" }),
    text(title, MARGIN, MARGIN + 8, "start", { fill: INK, "font-size": 14, "font-weight": 600 }),
    text(note, MARGIN, MARGIN + 26, "start"),
    at(MARGIN, MARGIN + HEADING, figure.cloneNode(true)),
  ]);
  const image = new Image();
  const source = new XMLSerializer().serializeToString(sheet);
  image.src = `data:image/svg+xml,${encodeURIComponent(source)}`;
  await image.decode();
  const canvas = new OffscreenCanvas(width * SHARPNESS, height * SHARPNESS);
  canvas.getContext("2d")?.drawImage(image, 0, 0, canvas.width, canvas.height);
  download(`${name}.png`, await canvas.convertToBlob());
}

/** @param {string} name of the file @param {(string | number)[][]} rows */
export function saveCsv(name, rows) {
  const lines = rows.map((row) => `${row.map(cell).join(",")}\r\n`);
  download(`${name}.csv`, new Blob(lines, { type: "text/csv" }));
}

/** @param {string | number} value */
function cell(value) {
  if (typeof value === "number") return value;
  const quoted = value.replaceAll('"', '""');
  return /^\s*[=+\-@]|^[\t\r]/.test(value) ? `"'${quoted}"` : `"${quoted}"`; // never a formula
}

/** @param {string} name @param {Blob} blob */
function download(name, blob) {
  const download = name.replace(/[^\p{L}\p{N}._-]+/gu, "-");
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), { href, download }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
