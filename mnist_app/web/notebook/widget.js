// The pad in a notebook. See ui/widget.py.
import { Pad } from "../pad/canvas.js";
import { find } from "../pad/dom.js";
import { Reader } from "../pad/reader.js";

/** @typedef {(question: object) => Promise<any>} Ask */

const PATIENCE = 20_000; // milliseconds
const RESTING = 600; // milliseconds without ink, after which the notebook keeps the drawing
const NO_ANSWER = "The kernel is busy, or has restarted. If it has, run this cell again.";

/** @param {{model: any, el: HTMLElement}} view */
function render({ model, el }) {
  el.classList.add("mnist-pad");
  el.innerHTML = `<div class="reader">${model.get("html")}</div><p class="scaling"></p>`;
  const waiting = new Map(); // each question's id, to the function that takes its reply
  model.on("msg:custom", (/** @type {{id: number}} */ reply) => waiting.get(reply.id)?.(reply));

  /** @type {Ask} */
  async function ask(question) {
    const id = Math.random(); // every view of this widget hears every reply
    const reply = await new Promise((resolve) => {
      waiting.set(id, resolve);
      setTimeout(resolve, PATIENCE, { error: NO_ANSWER });
      model.send({ id, ...question });
    });
    waiting.delete(id);
    if (reply.error) throw new Error(reply.error);
    return reply.reading;
  }

  const pad = new Pad(el);
  const reader = model.get("about").classes
    ? new Reader(pad, el, ({ strokes }) => ask({ strokes }))
    : null;
  if (!reader) redraw(pad, el, ask);

  let timer = 0;
  function keep() {
    if (!pad.pen && !pad.isEmpty) model.send({ id: 0, keep: true, strokes: pad.strokes });
  }
  (reader ?? pad).addEventListener(reader ? "answer" : "ink", () => {
    clearTimeout(timer);
    timer = setTimeout(keep, RESTING);
  });

  function describe() {
    const about = model.get("about");
    const scaling = about.warning ? "" : `Pixels are scaled to ${about.scaling}.`;
    find(".scaling", el).textContent = scaling;
    reader?.use(about);
  }
  model.on("change:about", describe);
  describe();
}

/** For a model that returns an image. @param {Pad} pad @param {HTMLElement} el @param {Ask} ask */
function redraw(pad, el, ask) {
  const blank = document.createElement("canvas").toDataURL();
  let newest = 0;
  async function show() {
    const turn = ++newest;
    const question = pad.isEmpty ? null : ask({ strokes: pad.strokes });
    const reply = (await question?.catch((error) => ({ problem: error.message }))) ?? {};
    if (turn !== newest) return;
    find(".given", el).setAttribute("src", reply.given ?? blank);
    find(".returned", el).setAttribute("src", reply.returned ?? blank);
    find(".remark", el).textContent = reply.problem ?? "";
  }
  pad.addEventListener("ink", show);
  show();
}

export default { render };
