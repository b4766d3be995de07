// What the person has typed and chosen in the Train tab. It outlives a reload, and no reply from
// the server changes it. ui/train/tab.py joins these functions to Gradio's components.
import * as app from "../app/app.js";
import * as editor from "./editor.js";

const PAUSE = 450; // milliseconds after the last key
const SCORE_FIRST = 200; // milliseconds by which a result comes before the lists that it changes
const FROM = "from:";
const SKIP = { __type__: "update" };
const MAX_ARGUMENTS = 12;
const MAIN_KEYS = /^(model|data|from|epochs|lr|batch_size|(arg|build)\..+)$/; // the rest are folded

/** @type {{setup: Record<string, string>, shown: string[], open: string[]}} */
const state = app.inTab.get("train") ?? {
  setup: { model: app.inBrowser.get("module") ?? "" },
  shown: [],
  open: [],
};
let turn = 0; // counts changes, so that a late reply is known
let timer = 0;
let refusal = ""; // of the last press of Train
let isLinkShown = false;
/** @type {string[] | null} */
let argumentNames = null;
/** @type {string | null} */
let inEditor = null;

const keep = () => app.inTab.set("train", state);
export const view = () => [{ ...state, turn }];

function changed(pause = 0) {
  keep();
  turn++;
  isLinkShown = false;
  app.trigger("notices");
  clearTimeout(timer);
  timer = setTimeout(() => app.trigger("edited"), pause);
}

// The form

/** @param {string} key @param {unknown} value */
export function type(key, value) {
  const text = String(value ?? "");
  const before = key === "model" ? model() : state.setup[key];
  if (text === (before ?? (key.startsWith("build.") ? null : ""))) return;
  if (key === "model") {
    const isRun = text.startsWith(FROM);
    const { data = "", ...kept } = state.setup;
    const shared = Object.entries(kept).filter(([name]) => !name.startsWith("arg."));
    const chosen = isRun
      ? { from: text.slice(FROM.length), model: "", data: "" }
      : { from: "", model: text, data };
    state.setup = { ...Object.fromEntries(shared), ...chosen };
    argumentNames = null;
    app.trigger("fill");
  } else {
    state.setup[key] = text;
  }
  changed(["model", "data"].includes(key) ? 0 : PAUSE / 2);
}

/** @param {string} place @param {string} text */
export const typeArgument = (place, text) =>
  argumentNames?.[Number(place)] && type(`arg.${argumentNames[Number(place)]}`, text);

const model = () => (state.setup.from ? FROM + state.setup.from : state.setup.model);

/** What each of these fields should hold.
 * @param {string[]} keys @param {Record<string, string>} defaults */
export function values(keys, defaults) {
  const data = state.setup.data === "mnist" && !state.setup.from ? "" : state.setup.data;
  /** @type {Record<string, string | undefined>} */
  const all = { ...state.setup, model: model(), data };
  return keys.map((key) => all[key] ?? defaults[key] ?? "");
}

/** Fill the form from `app.details.setup`, and open the section that holds what was filled in. */
export function load() {
  const { setup, start } = app.details.setup;
  [state.setup, argumentNames] = [{ ...setup }, null];
  const isFolded = Object.keys(setup).some((key) => !MAIN_KEYS.test(key));
  if (isFolded && !state.open.includes("more")) state.open.push("more");
  app.openTab("train");
  app.trigger("fill");
  changed();
  if (start) app.trigger("start");
  document.getElementById("controls")?.scrollIntoView({ block: "nearest" });
}

export const reset = () => app.trigger("setup", { setup: { model: state.setup.model ?? "" } });

/** A lesson's link. @param {string[]} pairs such as "lr=0.1" */
export function follow(...pairs) {
  const keys = Object.fromEntries(pairs.map((pair) => pair.split("=")));
  if (keys.run) location.search = new URLSearchParams(keys).toString();
  else app.trigger("setup", { setup: keys });
}

export function link() {
  const typed = Object.entries(state.setup).filter(
    ([key, text]) => key !== "name" && (text || key.startsWith("build.")),
  );
  const address = new URL(app.url("../../"));
  address.search = new URLSearchParams(typed).toString();
  navigator.clipboard?.writeText(address.href).catch(() => {});
  isLinkShown = true;
  return { ...SKIP, value: address.href, visible: true };
}

// From the start, so that a tab which is chosen while the page loads stays chosen.
document.addEventListener("click", ({ target }) => {
  const tab = target instanceof Element && target.closest("[data-tab-id]");
  if (tab) app.inTab.set("tab", tab.getAttribute("data-tab-id"));
});

/** @param {string[]} settings the recipe's keys in a link */
export function begin(...settings) {
  const setup = app.takeFromAddress(
    (key) => MAIN_KEYS.test(key) || [...settings, "vary", "values"].includes(key),
  );
  editor.recover();
  editor.onTyping(edit);
  if (Object.keys(setup).length) app.trigger("setup", { setup });
  else if (app.inTab.get("tab") === "train" && !/[?&](run|open)=/.test(location.search)) {
    app.openTab("train");
  }
  for (const event of ["fill", "chosen"]) app.trigger(event);
  poll();
}

// The editor

/** @param {string} text */
export function edit(text) {
  inEditor = text;
  if (editor.edit(text)) changed(PAUSE);
}

export const draft = () => [{ source: editor.source, text: editor.unsaved ?? editor.source?.text }];

export async function saved() {
  await editor.save();
  return view();
}

/** The first edit of a built-in model makes a module of one's own, and the form goes over to it.
 * @param {Parameters<typeof editor.onSaved>[0] & {began: string}} reply */
export function onSaved(reply) {
  if (reply.source && [reply.began, "", undefined].includes(model())) {
    Object.assign(state.setup, {
      model: app.inBrowser.set("module", reply.source.model),
      from: "",
    });
    keep();
  }
  editor.onSaved(reply);
  app.trigger("notices");
}

/** Updates for the editor, the Model box and the arguments' fields.
 * @param {{turn: number, source: import("./editor.js").Source, arguments: Record<string, string>}} reply */
export function showModel(reply) {
  if (reply.turn !== turn) return Array(2 + MAX_ARGUMENTS).fill(SKIP);
  if (editor.unsaved === null) editor.open(reply.source);
  const { file, canEdit, model } = reply.source;
  if (!state.setup.from) state.setup.model = model; // it may have been renamed, or left to us
  const text = editor.unsaved ?? reply.source.text;
  const value = text === inEditor ? {} : { value: text };
  inEditor = text;

  const names = Object.keys(reply.arguments);
  const isNew = String(names) !== String(argumentNames);
  argumentNames = names;
  const fields = Array.from({ length: MAX_ARGUMENTS }, (_, place) => {
    const [label, visible] = [names[place], place < names.length];
    const typed = isNew && { value: state.setup[`arg.${label}`] ?? "" };
    return { ...SKIP, label, visible, placeholder: reply.arguments[label], ...typed };
  });
  app.trigger("notices");
  return [{ ...SKIP, ...value, label: file || "Source", interactive: canEdit }, model, ...fields];
}

/** The editor's remark, the link's box, and the builder's fields. */
export function notices() {
  /** @param {string} text @param {string} className */
  const paragraph = (text, className) =>
    text && Object.assign(document.createElement("p"), { className, textContent: text }).outerHTML;
  const remark = editor.unsaved === null ? (editor.source?.remark ?? "") : "Saving…";
  return [
    paragraph(editor.warning, "notice error") || paragraph(remark, "muted"),
    { ...SKIP, visible: isLinkShown },
    { ...SKIP, visible: model() === "builder" },
  ];
}

// Training, and its results

/** @type {Promise<unknown>} */
let started = Promise.resolve();
/** @type {(value: null) => void} */
let settle = () => {};
let startedAt = 0;
let usedName = "";
/** @type {Element | null} */
let pressed = null;

export const settled = () => void settle(null);

export async function starting() {
  settled();
  pressed = document.activeElement?.closest("#train-tab :is(button, .block)") ?? null;
  started = new Promise((resolve) => {
    settle = resolve;
  });
  await editor.save();
  const { source, unsaved } = editor;
  const version = source?.model === model() ? source?.version : null;
  [startedAt, usedName] = [turn, state.setup.name];
  return [{ setup: { ...state.setup }, version, isUnsaved: unsaved !== null }];
}

/** @param {string | null} reason why it did not start */
export function onStarted(reason) {
  settled();
  refusal = (startedAt === turn && reason) || "";
  if (refusal) app.refuse(refusal, pressed ?? document.getElementById("train-button"));
  if (!reason) {
    if (usedName && state.setup.name === usedName) state.setup.name = ""; // it is taken now
    if (usedName) app.trigger("fill");
    reveal([]);
  }
}

/** Stop waits for the reply to Train, or it could overtake it. */
export const stopping = () => started.then(() => []);

/** @param {string[] | null} runs */
export function show(runs) {
  state.shown = runs ?? [];
  keep();
  for (const event of ["shown", "details"]) app.trigger(event);
  poll();
}

export const chosen = () => [state.shown];

/** @param {string[]} runs */
export function reveal(runs) {
  show(runs);
  app.trigger("chosen");
  document.getElementById("status")?.scrollIntoView({ block: "nearest" });
}

/** @param {string} name */
export function opened(name) {
  if (!state.open.includes(name)) state.open.push(name);
  keep();
  app.trigger(name === "loop" ? "check" : "details");
}

/** @param {string} name */
export function closed(name) {
  state.open = state.open.filter((other) => other !== name);
  keep();
}

/** @param {string} name */
export const accordion = (name) => ({ ...SKIP, open: state.open.includes(name) });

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
    return;
  }
  document.getElementById("controls")?.toggleAttribute("data-busy", reply.busy);
  if (reply.curves && JSON.stringify(reply.curves) !== lastCurves) showCurves(reply.curves);
  lastCurves = JSON.stringify(reply.curves);
  if (reply.scoring && stamps.edited) return; // news can wait, and leave it the processor

  const is = (/** @type {string} */ name) => reply.stamps[name] !== stamps[name];
  const events = {
    runs: is("runs"),
    edited: isOpen ? is("runs") || is("edited") : editor.unsaved !== null,
    check: isOpen && is("shown") && !reply.busy,
    shown: isOpen && (is("runs") || is("shown") || !stamps.edited),
    details: isOpen && state.open.length && ["runs", "shown", "health"].some(is),
  };
  if (is("shown") && !reply.busy && refusal.includes("already training")) app.dismiss();
  const wait = stamps.edited && is("shown") ? SCORE_FIRST : 0;
  stamps = reply.stamps;
  for (const [event, isDue] of Object.entries(events)) {
    if (isDue) setTimeout(() => app.trigger(event), event === "shown" ? 0 : wait);
  }
}
