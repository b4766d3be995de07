// What the figures are drawn with. Each colour is one of Gradio's, and so follows dark mode.
// Away from Gradio, as in a saved picture, the light colour after the comma is used.

export const INK = "var(--body-text-color, #1f2937)";
export const MUTED = `color-mix(in srgb, ${INK} 70%, transparent)`;
export const RULE = "var(--border-color-primary, #e5e7eb)";
export const ACCENT = "var(--color-accent, #6366f1)";
export const WRONG = "var(--error-icon-color, #b91c1c)";

/** @typedef {Record<string, string | number>} Attributes */

/**
 * An SVG element. Children that are strings stay text.
 * @param {string} tag @param {Attributes} attributes @param {(Node | string)[]} children
 */
export function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
  element.append(...children);
  return element;
}

/** @param {string} label @param {number} width @param {number} height @param {Node[]} parts */
export function picture(label, width, height, parts) {
  const style = "display: block; font: 11px system-ui, sans-serif";
  const size = { width, height, viewBox: `0 0 ${width} ${height}` };
  return shape("svg", { ...size, style, role: "img", "aria-label": label }, ...parts);
}

/** @param {string} words @param {number} x @param {number} y @param {Attributes} attributes */
export function text(words, x, y, anchor = "middle", attributes = {}) {
  const place = { x, y, "text-anchor": anchor, "dominant-baseline": "central" };
  return shape("text", { ...place, fill: MUTED, ...attributes }, words);
}

/** @param {number} x @param {number} y @param {Node[]} parts */
export function at(x, y, ...parts) {
  return shape("g", { transform: `translate(${x} ${y})` }, ...parts);
}

/**
 * Cuts the middle out, since the runs of a series differ at the ends of their names.
 * @param {string} words @param {number} length
 */
export function shorten(words, length) {
  const letters = [...words];
  if (letters.length <= length) return words;
  const start = Math.floor(length / 3);
  return [...letters.slice(0, start), "…", ...letters.slice(start + 1 - length)].join("");
}

/** A small image, enlarged without blurring. @param {string} href @param {number} size */
export function tile(href, size) {
  return shape("image", { href, width: size, height: size, style: "image-rendering: pixelated" });
}

/** @param {Element} element @param {string} selector */
export function part(element, selector) {
  return /** @type {HTMLElement} */ (element.querySelector(selector));
}

/** @param {Element} element @param {() => void} draw */
export function onResize(element, draw) {
  // In the next frame, since drawing may change the size again.
  new ResizeObserver(() => requestAnimationFrame(draw)).observe(element);
}
