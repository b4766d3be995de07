// The pad in a notebook. See ui/widget.py.
import { Pad } from "../pad/canvas.js";
import { find } from "../pad/dom.js";
import { Reader } from "../pad/reader.js";

const PATIENCE = 20_000; // milliseconds
const NO_ANSWER = "The kernel is busy, or has restarted. If it has, run this cell again.";

/** @param {{model: any, el: HTMLElement}} view */
function render({ model, el }) {
  el.classList.add("mnist-pad");
  el.innerHTML = `<div class="reader">${model.get("html")}</div><p class="scaling"></p>`;
  const waiting = new Map(); // each question's id, to the function that takes its reply

  const reader = new Reader(new Pad(el), el, async ({ strokes }) => {
    const id = Math.random(); // every view of this widget hears every reply
    const reply = await new Promise((resolve) => {
      waiting.set(id, resolve);
      setTimeout(resolve, PATIENCE, { error: NO_ANSWER });
      model.send({ id, strokes });
    });
    waiting.delete(id);
    if (reply.error) throw new Error(reply.error);
    return reply.reading;
  });

  function describe() {
    const { warning, scaling } = model.get("about");
    find(".scaling", el).textContent = warning ? "" : `Pixels are scaled to ${scaling}.`;
    reader.use({ warning });
  }

  model.on("msg:custom", (/** @type {{id: number}} */ reply) => waiting.get(reply.id)?.(reply));
  model.on("change:about", describe);
  describe();
}

export default { render };
