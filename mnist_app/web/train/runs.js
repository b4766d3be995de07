// The run's side of the Train tab: starting a training, which runs are shown, and news of them.
import * as app from "../app/app.js";
import * as editor from "./editor.js";
import { closed, forget, keep, model, state, turn } from "./form.js";

const SCORE_FIRST = 200; // milliseconds by which a result comes before the lists that it changes

// Train and Stop

/** The latest press of Train, until its training ends or something else is typed.
 * @type {{turn: number, name: string, control: Element | null, isTraining: boolean} | null} */
let press = null;
/** @type {Promise<unknown>} */
let started = Promise.resolve();
/** @type {(value: null) => void} */
let settle = () => {};
let refusal = "";
/** The stamp of the model's files when it was refused. @type {string | undefined} */
let refusedFiles;

export const settled = () => settle(null);

export async function starting() {
  settled();
  started = new Promise((resolve) => {
    settle = resolve;
  });
  const control = document.activeElement?.closest("#train-tab :is(button, .block)") ?? null;
  await editor.save();
  const version = editor.source?.model === model() ? editor.source?.version : null;
  press = { turn, name: state.setup.name, control, isTraining: false };
  const isUnsaved = Boolean(editor.draft());
  return [{ setup: { ...state.setup }, ids: state.ids, version, isUnsaved }];
}

/** @param {string | null} reason why it did not start */
export function onStarted(reason) {
  settled();
  if (reason || !press) {
    refuse(reason);
    return void poll(); // one that is on its way may be from before the last save
  }
  press.isTraining = true;
  if (press.name && state.setup.name === press.name) state.setup.name = ""; // it is taken now
  if (press.name) app.trigger("fill");
  closed("data"); // or drawing it would take processor time from the training
  app.trigger("folded");
  reveal([]);
}

/** Beside what was pressed, unless the form has changed since. @param {string | null} reason */
function refuse(reason) {
  if (!reason || press?.turn !== turn) return;
  [refusal, refusedFiles] = [reason, undefined];
  const isSeen = press.control?.checkVisibility();
  app.refuse(reason, isSeen ? press.control : document.getElementById("train-button"));
}

/** Stop waits for the reply to Train, or it could overtake it. */
export const stopping = () => started.then(() => []);

// The runs that are shown

let tab = "curves";
let shownIds = "";

export const view = () => [{ shown: state.shown, open: [tab] }];
export const chosen = () => [state.shown];

/** The person's choice in the box. @param {string[] | null} runs */
export function choose(runs) {
  if (String(runs ?? []) !== String(state.shown)) show(runs ?? []);
}

/** With none, the latest training is shown. @param {string[]} runs */
function show(runs) {
  state.shown = runs;
  keep();
  app.trigger("shown");
  if (tab !== "curves") app.trigger("details");
  poll();
}

/** @param {string[]} runs */
export function reveal(runs) {
  show(runs);
  app.trigger("chosen");
  if (tab !== "health") app.openTab("curves"); // which is live too
  document.getElementById("run-heading")?.scrollIntoView({ block: "nearest" });
  document.getElementById("loss-plot")?.scrollIntoView({ block: "nearest" });
}

export async function revealById() {
  app.openTab("train");
  const { ids } = await app.post("pulse").catch(() => state);
  const name = Object.keys(ids).find((name) => ids[name] === app.details.show);
  if (!name) return app.refuse("That run is gone.");
  learnIds(ids);
  reveal([name]);
}

/** @param {string} name */
export function openedTab(name) {
  tab = name;
  if (tab !== "curves") app.trigger("details");
}

/** The server has described the runs that are shown.
 * @param {{runs: {name: string, id: string}[], isFinished: boolean}} shown */
export function onShown(shown) {
  if (JSON.stringify(shown) === shownIds) return;
  shownIds = JSON.stringify(shown);
  app.trigger("another");
  if (shown.isFinished && shown.runs.length > 1) app.trigger("compared");
}

/** The page knows a run by its id. A name whose id has changed or gone is dropped everywhere.
 * @param {Record<string, string>} ids */
function learnIds(ids) {
  const gone = Object.keys(state.ids).filter((name) => state.ids[name] !== ids[name]);
  state.ids = ids;
  keep();
  for (const name of gone) forget(name);
  if (!state.shown.some((name) => gone.includes(name))) return;
  show(state.shown.filter((name) => !gone.includes(name)));
  app.trigger("chosen");
}

// The poll. Gradio's timer would cost more, and reloads the page when a tick fails.

/** @type {Record<string, string>} */
let stamps = {};
let polls = 0;
let nextPoll = 0;
/** @type {(curves: unknown) => void} */
let showCurves = () => {};
let lastCurves = "";

/** @param {typeof showCurves} show */
export function onCurves(show) {
  [showCurves, lastCurves] = [show, ""];
  poll();
}

export async function poll() {
  const number = ++polls;
  clearTimeout(nextPoll);
  const isOpen = Boolean(document.getElementById("bench")?.offsetParent);
  const asked = { isOpen, shown: state.shown, model: model() };
  const reply = await app.post("pulse", asked).catch(({ message }) => ({ message, pause: 2 }));
  if (number !== polls) return;
  nextPoll = setTimeout(poll, 1000 * (isOpen ? reply.pause : Math.max(reply.pause, 1)));
  document.getElementById("outage")?.replaceChildren(reply.message ?? "");
  if (reply.message) {
    stamps = {}; // so that everything is asked again, and saved, when the server is back
    return editor.onUnreached();
  }
  learnIds(reply.ids);
  if (number !== polls) return;
  document.getElementById("controls")?.toggleAttribute("data-busy", reply.busy);
  if (reply.curves && JSON.stringify(reply.curves) !== lastCurves) showCurves(reply.curves);
  lastCurves = JSON.stringify(reply.curves);
  if (reply.scoring && stamps.edited) return; // news can wait, and leave it the processor
  followNews(reply, isOpen);
}

/** Ask Gradio about whatever has a new stamp.
 * @param {{stamps: typeof stamps, busy: boolean, failure: string}} reply @param {boolean} isOpen */
function followNews(reply, isOpen) {
  const is = (/** @type {string} */ name) => reply.stamps[name] !== stamps[name];
  const events = {
    runs: is("runs"),
    edited: isOpen ? is("runs") || is("edited") : editor.draft(),
    check: isOpen && is("shown") && !reply.busy,
    shown: isOpen && (is("runs") || is("shown") || !stamps.edited),
    details: isOpen && tab !== "curves" && ["runs", "shown", "health"].some(is),
  };
  if (press?.isTraining && !reply.busy) {
    refuse(reply.failure);
    press = null;
  }
  refusedFiles ??= reply.stamps.edited;
  const isMended = refusedFiles !== reply.stamps.edited; // in another editor
  if (refusal.includes("already training") ? !reply.busy : isMended) app.dismiss(refusal);
  const wait = stamps.edited && is("shown") ? SCORE_FIRST : 0;
  stamps = reply.stamps;
  for (const [event, isDue] of Object.entries(events)) {
    if (isDue) setTimeout(() => app.trigger(event), event === "shown" ? 0 : wait);
  }
}
