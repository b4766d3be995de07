// A forward pass, from the input down to the logits. Lines at the left are the paths that skip.

import { ACCENT, INK, MUTED, part, RULE, WRONG } from "./svg.js";

/**
 * @typedef {object} Step
 * @property {string} name
 * @property {string} kind
 * @property {string} shape of what it gives
 * @property {number} parameters
 * @property {number[]} inputs the steps whose results it takes
 * @property {boolean} [frozen] its parameters do not learn
 * @property {string} problem why the pass ends here, if it does
 *
 * @typedef {{name: string, parameters: number, steps: Step[]}} Diagram
 */

const HTML = `
  <style>
    .mnist-network {
      height: 100%; overflow: auto; color: ${INK}; font-size: 12px; line-height: 16px;
      p { margin: 0 0 6px; color: ${MUTED}; overflow-wrap: anywhere; }
      ol { display: grid; grid-template-columns: auto 1fr; margin: 0; padding: 0; }
      li {
        grid-column: 2; position: relative; display: flex; flex-wrap: wrap; gap: 0 6px;
        margin: 8px 0 0; padding: 2px 8px; overflow-wrap: anywhere;
        border: 1px solid ${RULE}; border-radius: 6px;
      }
      li.follows::before {
        content: ""; position: absolute; left: 50%; top: -8px; translate: -50%;
        border: 5px solid transparent; border-top: 6px solid ${MUTED};
      }
      li.learns { border-color: ${ACCENT}; background: color-mix(in srgb, ${ACCENT} 9%, transparent); }
      li.frozen { border: 1px dashed ${MUTED}; }
      li.broken { border: 2px dashed ${WRONG}; background: none; }
      li.skip {
        grid-column: 1; width: 12px; margin: 20px 0 10px; padding: 0;
        border: 1px solid ${MUTED}; border-right: 0; border-radius: 8px 0 0 8px;
      }
      b, code, span, small { color: inherit; font-size: inherit; }
      code { margin-left: auto; font-family: ui-monospace, monospace; }
      small { width: 100%; color: ${MUTED}; }
      .broken small { color: ${WRONG}; font-weight: 600; }
    }
  </style>
  <div class="mnist-network" tabindex="0" role="group" aria-label="The forward pass">
    <p></p><ol></ol>
  </div>`;

export class Network {
  /** @param {Element} element */
  constructor(element) {
    element.innerHTML = HTML;
    this.box = part(element, ".mnist-network");
  }

  /** @param {Diagram | null} diagram */
  show(diagram) {
    part(this.box, "p").textContent = diagram
      ? `${diagram.name} has ${count(diagram.parameters)}. N is the batch size.`
      : "The layers appear here once the module can be built.";
    const steps = diagram?.steps ?? [];
    part(this.box, "ol").replaceChildren(...steps.map(row), ...steps.flatMap(skips));
    if (steps.at(-1)?.problem) this.box.scrollTop = this.box.scrollHeight;
  }
}

/** @param {Step} step @param {number} index */
function row({ name, kind, shape, parameters, inputs, problem, frozen }, index) {
  const item = make("li");
  if (name) item.append(make("b", name));
  item.append(make("span", kind), make("code", shape));
  const size = `${count(parameters)}${frozen ? ", frozen" : ""}`;
  if (problem || parameters) item.append(make("small", problem ? `✗ ${problem}` : size));
  item.classList.toggle("follows", inputs.includes(index - 1));
  item.classList.toggle("learns", parameters > 0 && !frozen);
  item.classList.toggle("frozen", Boolean(frozen));
  item.classList.toggle("broken", Boolean(problem));
  item.style.gridRow = `${index + 1}`;
  return item;
}

/** @param {Step} step @param {number} index */
function skips({ inputs }, index) {
  const distant = inputs.filter((from) => from < index - 1);
  return distant.map((from) => {
    const line = Object.assign(make("li"), { className: "skip", ariaHidden: "true" });
    line.style.gridRow = `${from + 1} / ${index + 2}`;
    return line;
  });
}

/** @param {string} tag */
function make(tag, textContent = "") {
  return Object.assign(document.createElement(tag), { textContent });
}

/** @param {number} parameters */
function count(parameters) {
  return `${parameters.toLocaleString("en")} parameter${parameters === 1 ? "" : "s"}`;
}
