// A collection's drawings as thumbnails: pick some to relabel or delete; upload and download.

const SVG = "http://www.w3.org/2000/svg";

class Gallery {
  whole = null; // the class whose drawings are all shown
  #picked = new Set(); // keys

  constructor(panel, teacher) {
    this.teacher = teacher;
    this.find = (selector) => panel.querySelector(selector);
    const { find } = this;
    find(".picked select").onchange = ({ target }) => this.#relabel(target.value);
    find(".picked button").onclick = () => this.#relabel(null);
    find(".shelves").onkeydown = ({ key }) => {
      if (key === "Delete" || key === "Backspace") this.#relabel(null);
    };
    find(".download").onclick = () => this.#download();
    find(".discard").onclick = () => {
      teacher.setNamed([]);
      this.#send("collect", { empty: true }, () => `Deleted “${teacher.name}”.`);
    };
    const input = find("#drawings-file");
    find(".upload").onclick = () => input.click();
    input.onchange = () => {
      this.#upload([...input.files]);
      input.value = "";
    };
  }

  show(classes, damaged) {
    const { find } = this;
    const keys = classes.flatMap(({ drawings }) => drawings.map(({ key }) => key));
    this.#picked = new Set(keys.filter((key) => this.#picked.has(key)));
    const shelves = classes.map((one) => this.#shelf(one));
    if (damaged) {
      const text = `The file also has ${counted(damaged, "line")} that cannot be read.`;
      shelves.push(tag("p", { className: "muted" }, text));
    }
    morph(find(".shelves"), shelves);
    const options = classes.map(({ label }) => new Option(label, label));
    find(".picked select").replaceChildren(new Option("Move to…", ""), ...options);
    find(".picked").hidden = !this.#picked.size;
    find(".download").hidden = find(".discard").hidden = !keys.length;
  }

  #shelf({ label, count, drawings }) {
    const { teacher } = this;
    const link = (text, change) => {
      const onclick = () => {
        change();
        teacher.refresh();
      };
      return tag("button", { className: "quiet", onclick }, text);
    };
    const row = tag("div", {}, ...drawings.map((one, i) => this.#thumbnail(one, label, i + 1)));
    if (drawings.length < count && label !== this.whole) {
      row.append(link(`Show all ${count}`, () => (this.whole = label)));
    } else if (!count) {
      const others = teacher.classes.map((one) => one.label).filter((other) => other !== label);
      row.append(link("Remove this class", () => teacher.setNamed(others)));
    }
    return tag("div", { className: "shelf" }, tag("h4", { title: label }, label), row);
  }

  #thumbnail({ key, outline }, label, number) {
    const svg = document.createElementNS(SVG, "svg");
    svg.setAttribute("viewBox", "-16 -16 132 132");
    svg.appendChild(document.createElementNS(SVG, "path")).setAttribute("d", outline);
    const state = { ariaLabel: `${label}, drawing ${number}`, ariaPressed: this.#picked.has(key) };
    const onclick = ({ currentTarget: button }) => {
      this.#picked.delete(key) || this.#picked.add(key);
      button.ariaPressed = this.#picked.has(key);
      this.find(".picked").hidden = !this.#picked.size;
    };
    return tag("button", { id: `drawing-${key}`, className: "thumbnail", onclick, ...state }, svg);
  }

  #send(route, body, report) {
    return this.teacher.ledger.send(route, this.teacher.name, body, report);
  }

  #relabel(label) {
    const changes = [...this.#picked].map((key) => ({ key, label }));
    if (!changes.length) return;
    this.#picked.clear();
    this.find(".shelves").focus({ preventScroll: true }); // what had the focus is about to go
    const drawings = counted(changes.length, "drawing");
    const report = () => (label ? `Moved ${drawings} to “${label}”.` : `Deleted ${drawings}.`);
    this.#send("collect", { changes }, report);
  }

  // One report for all the files, so that no file's problem is hidden by the next file.
  async #upload(files) {
    const { ledger } = this.teacher;
    const problems = [];
    let [added, known] = [0, 0];
    for (const file of files) {
      const reply = await this.#send("collection-upload", file, () => `Read ${file.name}.`);
      if (!reply) {
        problems.push(`${file.name}: ${ledger.status.textContent}`);
        continue;
      }
      added += reply.undo.length;
      known += reply.read - reply.undo.length;
      const leftOut = `${file.name}: ${counted(reply.bad, "line")} left out.`;
      if (reply.bad) problems.push(leftOut, ...reply.problems);
    }
    const again = known ? `, and had ${known} already` : "";
    const summary = `Added ${counted(added, "drawing")}${again}.`;
    ledger.say([summary, ...problems].join(" "), problems.length > 0);
  }

  async #download() {
    const { name, ledger } = this.teacher;
    try {
      const text = await mnistApp.post("collection-file", {}, { collection: name });
      const href = URL.createObjectURL(new Blob([text], { type: "application/jsonl" }));
      tag("a", { href, download: `${name}.jsonl` }).click();
    } catch (error) {
      ledger.say(error.message, true);
    }
  }
}
