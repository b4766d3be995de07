// The static page: the app's two tabs, in the visitor's browser. This file has the Draw tab.
import { Pad } from "../pad/canvas.js";
import { find } from "../pad/dom.js";
import { Reader } from "../pad/reader.js";
import { sampleStrokes } from "../pad/samples.js";
import { addressOf, fetchRuntime, startRuntime } from "./files.js";
import { field } from "./form.js";
import { exportedModel, trainedModel } from "./model.js";
import { readStrokes } from "./number.js";
import { settings } from "./rules.js";
import { restore, runs, scoreOf } from "./runs.js";
import { trainTab } from "./train.js";

/** @import { Run } from "./runs.js" */

/** Keeps what `load` gives. After a failure, the next call tries again.
 * @template T @param {() => Promise<T>} load */
function once(load) {
  /** @type {Promise<T> | null} */
  let loading = null;
  return () => {
    loading ??= load().catch((error) => {
      loading = null;
      throw error;
    });
    return loading;
  };
}

const runtime = once(() => fetchRuntime(settings.runtime));
const ort = once(async () => startRuntime(await runtime()));
const exported = once(async () => exportedModel(await ort()));
/** The chosen run, unless that is the exported one.
 * @type {(() => ReturnType<typeof trainedModel>) | null} */
let trained = null;

/** @param {import("../pad/canvas.js").Strokes} strokes */
export const read = async (strokes) => readStrokes(strokes, await (trained ?? exported)());

const reader = new Reader(new Pad(document), document, ({ strokes }) => read(strokes));
const chosen = () => runs.find(({ id }) => id === field("draw-run").value);

/** @param {Run | undefined} run */
function drawFor(run) {
  const others = runs.filter(({ scores }) => scores).reverse();
  const options = others.map(({ id, name }) => new Option(name, id, false, id === run?.id));
  field("draw-run").replaceChildren(new Option(settings.run.name, ""), ...options);
  find("#draw-score").textContent = `Accuracy: ${run ? scoreOf(run) : settings.run.score}.`;

  trained?.().then(({ release }) => release(), console.warn);
  trained = run ? once(async () => trainedModel(await ort(), run)) : null;
  reader.use(run ? {} : settings.run);
  // The first call is slow, so let it not be the visitor's.
  const warming = trained;
  read(sampleStrokes(0)).catch(({ message }) => {
    if (warming === trained) reader.answer.clear(message, true);
  });
}

const tabs = ["draw", "train"].map((name) => [find(`#${name}-tab`), find(`#${name}-panel`)]);
for (const [pressed] of tabs) {
  pressed.onclick = () => {
    for (const [tab, panel] of tabs) {
      tab.ariaSelected = `${tab === pressed}`;
      panel.hidden = tab !== pressed;
    }
  };
}

for (const link of document.querySelectorAll("#edit a[download]"))
  link.setAttribute("href", addressOf(link.getAttribute("download") ?? ""));
find("#own-tab").setAttribute("href", location.href);
find("#framed").hidden = window.top === window;

field("draw-run").onchange = () => drawFor(chosen());
drawFor(undefined);
restore().then(() => {
  trainTab(runtime, (run) => drawFor(run ?? chosen()));
  drawFor(undefined);
});
