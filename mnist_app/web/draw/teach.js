// Teach it: name some classes, choose one, draw, and press Enter.

const FIRST_COLLECTION = "my-drawings";
const ENOUGH = 5; // drawings of each class, for a first model

class Teacher {
  name = mnistApp.recall("collection") ?? FIRST_COLLECTION;
  classes = []; // {label, count, drawings}, as the server last gave them
  label = null; // the class being drawn
  #queue = Promise.resolve();

  constructor(tab) {
    const { find } = tab;
    this.tab = tab;
    find(".reader").append(find(".teacher"));
    this.ledger = new Ledger(find(".teach-status"));
    this.gallery = new Gallery(find("#teach-panel"), this);
    this.refresh = oneAtATime(() => this.#reload());

    find("#collection-chooser").onchange = ({ target: { value: name } }) => {
      find(".new-collection").hidden = name !== "";
      name ? this.#inTurn(() => this.#switchTo(name)) : find(".new-collection input").focus();
    };
    this.#onSubmit(find(".new-collection"), async (name) => {
      if (!(await this.#switchTo(name))) return false;
      find(".new-collection").hidden = true;
      find("#class-names").focus();
      return true;
    });
    this.#onSubmit(find(".new-classes"), (text) => this.#addClasses(text));
    find("#save-button").onclick = () => this.#save();
    find("#teach-train-button").onclick = ({ detail }) => detail < 2 && this.#train();
    tab.root.addEventListener("keydown", (event) => {
      const isOnThePad = event.target.matches("canvas, [type=radio]");
      if (event.key === "Enter" && isOnThePad && tab.section === "teach") this.#save();
    });
    tab.addEventListener("section", async () => {
      if (tab.section !== "teach") return;
      tab.reader.set({}); // or the first new drawing would join the last old one
      await this.refresh();
      if (!this.classes.length) find("#class-names").focus();
    });
    tab.addEventListener("models", this.refresh);
    mnistApp.on("collections", this.refresh);
  }

  // A class with no drawing is in no file, so the browser keeps the names that were typed.
  get #named() {
    return JSON.parse(mnistApp.recall(`classes-${this.name}`)) ?? this.classes.map((c) => c.label);
  }

  // A model that knows all these classes only needs to get used to this hand.
  get #isFineTuning() {
    const { classes = [], ink } = this.tab.model;
    return ink && this.classes.every(({ label }) => classes.includes(label));
  }

  setNamed(labels) {
    mnistApp.remember(`classes-${this.name}`, JSON.stringify(labels));
    this.classes = this.classes.filter(({ label }) => labels.includes(label));
  }

  #onSubmit(form, accept) {
    const input = form.querySelector("input");
    form.onsubmit = async (event) => {
      event.preventDefault();
      const text = input.value.trim();
      if (await this.#inTurn(() => accept(text))) input.value = "";
    };
  }

  // Each request says which classes the last one left, so none may overtake another.
  #inTurn(task) {
    return (this.#queue = this.#queue.then(task));
  }

  #reload() {
    return this.#inTurn(() => this.#load(this.name, this.#named));
  }

  async #switchTo(name) {
    const named = JSON.parse(mnistApp.recall(`classes-${name}`)) ?? [];
    if (!(await this.#load(name, named))) return false;
    mnistApp.remember("collection", name);
    this.ledger.forget();
    return true;
  }

  async #addClasses(text) {
    const typed = text.split(/[,，、]/).filter((label) => label.trim());
    const before = this.classes.map(({ label }) => label);
    const added = typed.length ? typed : [text]; // a comma can be a class too
    if (!(await this.#load(this.name, [...before, ...added]))) return false;
    const labels = this.classes.map(({ label }) => label);
    this.setNamed(labels);
    this.#select(labels.find((label) => !before.includes(label)) ?? this.label);
    this.tab.find(".class-list :checked").focus();
    this.ledger.say(`Draw each about ${ENOUGH} times.`);
    return true;
  }

  async #load(name, classes) {
    if (this.tab.section !== "teach") return false;
    try {
      const wanted = { classes, whole: this.gallery.whole };
      const collection = await mnistApp.post("collection", wanted, { collection: name });
      this.name = name;
      this.#show(collection);
      return true;
    } catch (error) {
      this.ledger.say(error.message, true);
      return false;
    }
  }

  #show({ names, classes, damaged }) {
    const { find } = this.tab;
    const options = [...new Set([...names, this.name])].map((name) => new Option(name, name));
    find("#collection-chooser").replaceChildren(...options, new Option("New collection…", ""));
    find("#collection-chooser").value = this.name;

    const labels = classes.map(({ label }) => label);
    const list = find(".class-list");
    const shown = [...list.querySelectorAll("input")].map(({ value }) => value);
    // Rows are reused, so that the focus stays where it is.
    if (JSON.stringify(shown) !== JSON.stringify(labels)) {
      list.replaceChildren(...labels.map((label) => this.#row(label)));
    }
    classes.forEach(({ count }, index) => (list.children[index].lastChild.textContent = count));
    this.classes = classes;
    find("#class-names").placeholder = classes.length ? "Another class" : "star, heart, house";
    this.#select(labels.includes(this.label) ? this.label : labels[0]);
    const action = this.#isFineTuning ? `Fine-tune ${this.tab.run}` : "Train on these";
    find("#teach-train-button").textContent = action;
    this.gallery.show(classes, damaged);
  }

  #row(label) {
    const onchange = () => this.#select(label);
    const radio = tag("input", { type: "radio", name: "class", value: label, onchange });
    return tag("label", {}, radio, tag("span", {}, label), tag("span", { className: "count" }));
  }

  #select(label) {
    const { find, root, section } = this.tab;
    this.label = label;
    for (const radio of root.querySelectorAll(".class-list input")) {
      radio.checked = radio.value === label;
    }
    const hint = label ? `Draw “${label}”, then press Enter` : "First name what you will draw";
    if (section === "teach") find(".hint").textContent = hint;
  }

  // The pad clears at once, for the next drawing. One that could not be saved comes back.
  async #save() {
    const { label, tab } = this;
    const { strokes } = tab.reader.pad;
    if (!label) return this.ledger.say("First name the classes.", true);
    if (!strokes.length) return this.ledger.say(`First draw “${label}”.`);
    tab.reader.set({});
    const changes = [{ label, strokes }];
    const report = () => `Saved as “${label}”.`;
    const isSaved = await this.ledger.send("collect", this.name, { changes }, report);
    if (!isSaved) tab.reader.set({ strokes });
  }

  async #train() {
    await this.ledger.settled;
    await this.#reload();
    const empty = this.classes.find(({ count }) => !count);
    const data = `collection:${this.name}`;
    if (empty) this.ledger.say(`“${empty.label}” has no drawings yet.`, true);
    else if (this.#isFineTuning) train({ from: this.tab.run, data });
    else if (this.classes.length < 2) this.ledger.say("It needs two classes to tell apart.", true);
    else train({ model: "QuickNet", data });
  }
}
