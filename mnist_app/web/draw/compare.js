// Compare and Break it: for each of several runs, a card with its answer and its accuracy's curves.
import * as app from "../app/app.js";
import { Chart } from "../figures/chart.js";
import { NO_READING, percent, same, writeReading } from "../pad/answer.js";
import { find, tag } from "../pad/dom.js";
import { newest } from "./newest.js";

/** @typedef {{curves?: Record<string, number[][]>, problem?: string}} Measured */

const MAX_OTHERS = 7;
const AXES = { shift: "pixels", rotate: "degrees", noise: "std" };

export class Comparison {
  /** The ids of the other runs that the person wants, or null for those that come with the app.
   * @type {string[] | null} */
  #picked = app.inTab.get("compared-ids");
  /** The names in the "Compare with" box. @type {string[]} */
  #offered = [];
  /** By the run's id. @type {Map<string, {element: HTMLElement, ask: () => void}>} */
  #cards = new Map();
  /** By the run's version. @type {Map<string, Measured>} */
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
    const wanted = this.peers.filter(({ id, shared }) => this.#picked?.includes(id) ?? shared);
    return wanted.slice(0, MAX_OTHERS);
  }

  get #compared() {
    return this.tab.model ? [this.tab.model, ...this.others] : [];
  }

  /** The names for the box to show. */
  offer() {
    this.#offered = this.others.map(({ name }) => name);
    return this.#offered;
  }

  /** Gradio tells of an emptied box only as a change, which it also calls our own offers.
   * @param {string[] | null} names */
  pick(names) {
    if (same(names ?? [], this.#offered)) return;
    this.#offered = names ?? [];
    const ids = this.peers.filter(({ name }) => names?.includes(name)).map(({ id }) => id);
    this.#picked = app.inTab.set("compared-ids", [this.tab.run, ...ids]);
    this.#showCards();
    this.measure();
  }

  /** Runs are measured one at a time, so that each curve shows as soon as it is known. */
  get unmeasured() {
    return this.#compared.find(({ version }) => !this.#measured.has(version));
  }

  /** @param {(Measured & {version: string}) | null} reply */
  measure(reply = null) {
    if (reply) this.#measured.set(reply.version, reply);
    else for (const [key, { problem }] of this.#measured) if (problem) this.#measured.delete(key);
    if (this.tab.section !== "break") return;
    this.plot();
    if (this.unmeasured) this.tab.fire("unmeasured");
  }

  plot() {
    const runs = this.#compared.map(({ name, version }) => ({
      name,
      ...this.#measured.get(version),
    }));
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
    this.#cards = new Map(
      this.#compared.map((model) => [model.id, this.#cards.get(model.id) ?? this.#card(model)]),
    );
    find("#cards ul").replaceChildren(...[...this.#cards.values()].map((card) => card.element));
    for (const card of this.#cards.values()) card.ask();
  }

  /** Each card asks for itself, so a run that fails or hangs spoils only its own.
   * @param {import("./tab.js").Model} model */
  #card({ id, name }) {
    const { tab } = this;
    const [text, verdict] = [tag("b", { className: "written" }), tag("span")];
    const element = tag("li", {}, tag("span", { title: name }, name), text, verdict);
    const ask = newest(
      async () => {
        element.ariaBusy = "true";
        return tab.pad.isEmpty ? NO_READING : tab.read(id, tab.pad);
      },
      ({ reply = NO_READING, problem }) => {
        writeReading(text, reply);
        verdict.textContent = problem ?? verdictOn(reply);
        element.ariaBusy = "false";
      },
    );
    return { element, ask };
  }
}

/** @param {import("../pad/answer.js").Reading} reading */
function verdictOn({ digits, unsure }) {
  const chance = digits.reduce((all, { probabilities }) => all * Math.max(...probabilities), 1);
  return unsure ? "not sure" : digits.length ? percent(chance) : "";
}
