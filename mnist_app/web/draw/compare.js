// Compare and Break it: for each of several runs, a card with its answer and its accuracy's curves.
import * as app from "../app/app.js";
import { Chart } from "../figures/chart.js";
import { NO_READING, percent, same, writeReading } from "../pad/answer.js";
import { find, tag } from "../pad/dom.js";

/** @typedef {{curves?: Record<string, number[][]>, problem?: string}} Measured */

const MAX_OTHERS = 7;
const AXES = { shift: "pixels", rotate: "degrees", noise: "std" };

export class Comparison {
  /** The other runs that the person wants, or null for those that come with the app.
   * @type {string[] | null} */
  #picked = app.inTab.get("compared");
  /** By run. @type {Map<string, {element: HTMLElement, ask: () => void}>} */
  #cards = new Map();
  /** By the run's id, since a name can be used again. @type {Map<string, Measured>} */
  #measured = new Map();

  /** @param {import("./tab.js").DrawTab} tab */
  constructor(tab) {
    this.tab = tab;
    this.charts = [...find("#plots ul").children].map((element) => new Chart(element));
    tab.reader.addEventListener("answer", () => this.#showCards());
  }

  /** Only runs with the chosen one's classes answer the same question. */
  get peers() {
    const { models, model } = this.tab;
    return models.filter((other) => other !== model && same(other.classes, model?.classes));
  }

  get others() {
    const wanted = this.peers.filter(({ name, shared }) => this.#picked?.includes(name) ?? shared);
    return wanted.slice(0, MAX_OTHERS);
  }

  get #compared() {
    return this.tab.model ? [this.tab.model, ...this.others] : [];
  }

  /** @param {string[]} names */
  pick(names) {
    this.#picked = app.inTab.set("compared", [this.tab.run, ...names]);
    this.#showCards();
    this.measure();
  }

  /** Runs are measured one at a time, so that each curve shows as soon as it is known. */
  get unmeasured() {
    return this.#compared.find(({ id }) => !this.#measured.has(id));
  }

  /** @param {(Measured & {id: string}) | null} reply */
  measure(reply = null) {
    if (reply) this.#measured.set(reply.id, reply);
    else for (const [id, { problem }] of this.#measured) if (problem) this.#measured.delete(id);
    if (this.tab.section !== "break") return;
    this.plot();
    if (this.unmeasured) this.tab.fire("unmeasured");
  }

  plot() {
    const runs = this.#compared.map(({ name, id }) => ({ name, ...this.#measured.get(id) }));
    Object.entries(AXES).forEach(([kind, label], index) => {
      this.charts[index].show({
        title: "Accuracy",
        series: runs.flatMap(({ name, curves }) => (curves ? { name, points: curves[kind] } : [])),
        x: { label },
        y: { percent: true, min: 0, max: 1 },
        line: this.tab.distortion[kind],
      });
    });
    const remarks = runs.flatMap(({ name, problem }) => (problem ? `${name}: ${problem}` : []));
    find("#plots p").textContent = [...remarks, this.unmeasured ? "Measuring…" : ""].join(" ");
  }

  #showCards() {
    const { section, pad } = this.tab;
    if (!["compare", "break"].includes(section) || pad.pen) return;
    const names = this.#compared.map(({ name }) => name);
    this.#cards = new Map(names.map((name) => [name, this.#cards.get(name) ?? this.#card(name)]));
    find("#cards ul").replaceChildren(...[...this.#cards.values()].map((card) => card.element));
    for (const card of this.#cards.values()) card.ask();
  }

  /** Each card asks for itself, so a run that fails or hangs spoils only its own.
   * @param {string} run */
  #card(run) {
    const { tab } = this;
    const [text, verdict] = [tag("b", { className: "written" }), tag("span")];
    const element = tag("li", {}, tag("span", { title: run }, run), text, verdict);
    let isStale = false;

    async function ask() {
      isStale = element.ariaBusy === "true";
      if (isStale) return; // it asks again when the answer on its way has come
      element.ariaBusy = "true";
      try {
        const reading = tab.pad.isEmpty ? NO_READING : await tab.read(run, tab.pad);
        writeReading(text, reading);
        verdict.textContent = verdictOn(reading);
      } catch (error) {
        writeReading(text, NO_READING);
        verdict.textContent = /** @type {Error} */ (error).message;
      }
      element.ariaBusy = "false";
      if (isStale) ask();
    }
    return { element, ask };
  }
}

/** @param {import("../pad/answer.js").Reading} reading */
function verdictOn({ digits, unsure }) {
  const chance = digits.reduce((all, { probabilities }) => all * Math.max(...probabilities), 1);
  return unsure ? "not sure" : digits.length ? percent(chance) : "";
}
