// Changes to a collection on the server, with a line that reports the last and can take it back.

class Ledger {
  #undo = []; // [collection, changes], the newest last
  #queue = Promise.resolve(); // changes must arrive in the order that they were made

  constructor(line) {
    this.status = line.querySelector("[role=status]");
    this.button = line.querySelector(".take-back");
    this.button.onclick = () => this.#takeBack();
  }

  say(text, isProblem = false) {
    this.status.textContent = text;
    this.status.classList.toggle("problem", isProblem);
    this.button.hidden = !this.#undo.length;
  }

  forget(text = "") {
    this.#undo = [];
    this.say(text);
  }

  // `report(reply)` words the outcome. Resolves to the reply, or to null after saying why not.
  send(route, collection, body, report, canUndo = true) {
    return (this.#queue = this.#queue.then(async () => {
      try {
        const reply = await mnistApp.post(route, body, { collection });
        if (canUndo && reply.undo.length) this.#undo.push([collection, reply.undo]);
        this.say(report(reply));
        mnistApp.emit("collections");
        return reply;
      } catch (error) {
        this.say(error.message, true);
        return null;
      }
    }));
  }

  get settled() {
    return this.#queue;
  }

  async #takeBack() {
    await this.settled;
    const last = this.#undo.pop();
    if (!last) return;
    const [collection, changes] = last;
    if (await this.send("collect", collection, { changes }, () => "Taken back.", false)) return;
    this.#undo.push(last);
    this.button.hidden = false;
  }
}

function counted(count, noun) {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

function isTyping({ target, ctrlKey, metaKey, altKey }) {
  return ctrlKey || metaKey || altKey || target.matches?.("select, textarea, input:not([type])");
}
