// Compare: a card for each of several runs, which shows what the headline would with that run.

const MAX_COMPARED = 8;

// Sends "change" when other runs are compared.
class Comparison extends EventTarget {
  #cards = new Map(); // by run
  #picked = new Map(); // by run: true if the person added it, and false if they removed it

  constructor(tab) {
    super();
    this.tab = tab;
    tab.addEventListener("models", () => this.#list());
    tab.addEventListener("section", () => this.#refresh());
    tab.reader.addEventListener("answer", () => this.#refresh());
    tab.find(".add-model").onchange = ({ target }) => this.#pick(target.value, true);
  }

  get runs() {
    return [...this.#cards.keys()];
  }

  #pick(run, isWanted) {
    this.#picked.set(run, isWanted);
    this.#list();
  }

  // Only runs with the chosen one's classes answer the same question.
  #list() {
    const { find, models, model, run } = this.tab;
    const classes = JSON.stringify(model.classes);
    const peers = models.filter((other) => JSON.stringify(other.classes) === classes);
    const rank = ({ name, shared }) => (name === run ? 3 : (2 * this.#picked.get(name) || +shared));
    const isWanted = (peer) => peer.name === run || (this.#picked.get(peer.name) ?? peer.shared);
    const kept = peers.filter(isWanted).sort((a, b) => rank(b) - rank(a)).slice(0, MAX_COMPARED);
    const names = peers.filter((peer) => kept.includes(peer)).map(({ name }) => name);

    this.#cards = new Map(names.map((name) => [name, this.#cards.get(name) ?? this.#card(name)]));
    for (const [name, { element }] of this.#cards) element.ariaCurrent = name === run;
    morph(find(".model-cards"), [...this.#cards.values()].map((card) => card.element));
    const others = peers.filter((peer) => !kept.includes(peer));
    const options = others.map(({ name }) => new Option(name, name));
    find(".add-model").replaceChildren(new Option("Add a model…", ""), ...options);
    find(".add-model").hidden = !others.length;
    this.#refresh();
    this.dispatchEvent(new Event("change"));
  }

  #refresh() {
    const { find, reader } = this.tab;
    if (find("#compare-panel").hidden || reader.pad.pointer !== null) return;
    for (const card of this.#cards.values()) card.refresh();
  }

  // Each card asks for itself, so a run that fails or hangs spoils only its own.
  #card(run) {
    const { tab } = this;
    const text = tag("b", { className: "written" });
    const verdict = tag("span", { className: "muted" });
    const remove = tag("button", { ariaLabel: `Remove ${run}`, className: "quiet remove" }, "×");
    remove.onclick = () => this.#pick(run, false);
    const name = tag("span", { title: run }, run);
    const element = tag("li", { id: `card-${encodeURIComponent(run)}` }, name, text, verdict, remove);

    const refresh = oneAtATime(async () => {
      const { strokes, picture, isEmpty } = tab.reader.pad;
      element.ariaBusy = true;
      try {
        const reading = isEmpty ? NO_READING : await tab.read(run, strokes, { picture });
        writeReading(text, reading);
        verdict.textContent = verdictOn(reading);
      } catch (error) {
        text.replaceChildren();
        verdict.textContent = error.message;
      }
      element.ariaBusy = false;
    });
    return { element, refresh };
  }
}

function verdictOn({ digits, unsure }) {
  const chance = digits.reduce((all, { probabilities }) => all * Math.max(...probabilities), 1);
  return unsure ? "not sure" : digits.length ? percent(chance) : "";
}
