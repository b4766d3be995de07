// The module's side of the Train tab: what the person has typed and chosen. It outlives a reload,
// and no reply from the server changes it.
import * as app from "../app/app.js";
import { catchUp } from "./codemirror.js";
import * as editor from "./editor.js";

const PAUSE = 450; // milliseconds after the last key
const FROM = "from:";
const SKIP = { __type__: "update" };
const MAX_ARGUMENTS = 12;
export const MAIN_KEYS = /^(model|data|from|freeze|epochs|lr|batch_size|(arg|build)\..+)$/;

/** `shown` names the runs that were chosen to be seen, and `ids` has the id behind each name.
 * @type {{setup: Record<string, string>, shown: string[], ids: Record<string, string>,
 *   open: string[], lesson: string | null}} */
export const state = {
  setup: { model: app.inBrowser.get("module") ?? "" },
  shown: [],
  ids: {},
  open: ["data"],
  lesson: null,
  ...app.inTab.get("train"),
};
export let turn = 0; // counts changes, so that a late reply is known
let timer = 0;
let isLinkShown = false;
/** @type {string[] | null} */
let argumentNames = null;

export const keep = () => app.inTab.set("train", state);
export const model = () => (state.setup.from ? FROM + state.setup.from : state.setup.model);

function changed(pause = 0) {
  keep();
  turn++;
  isLinkShown = false;
  app.trigger("notices");
  clearTimeout(timer);
  timer = setTimeout(() => app.trigger("edited"), pause);
}

// The fields

/** @param {string} key @param {unknown} value */
export function type(key, value) {
  const text = String(value ?? "");
  const before = key === "model" ? model() : state.setup[key];
  if (text === (before ?? (key.startsWith("build.") ? null : ""))) return;
  if (key === "model") chooseModel(text);
  else state.setup[key] = text;
  changed(["model", "data"].includes(key) ? 0 : PAUSE / 2);
}

/** Its arguments and layers are not those of the model before. @param {string} name */
function chooseModel(name) {
  const { data = "", freeze, ...kept } = state.setup;
  const shared = Object.entries(kept).filter(([key]) => !key.startsWith("arg."));
  const chosen = name.startsWith(FROM)
    ? { from: name.slice(FROM.length), model: "", data: "" }
    : { from: "", model: name, data };
  state.setup = { ...Object.fromEntries(shared), ...chosen };
  argumentNames = null;
  app.trigger("fill");
}

/** @param {string} place @param {string} text */
export const typeArgument = (place, text) =>
  argumentNames?.[Number(place)] && type(`arg.${argumentNames[Number(place)]}`, text);

/** A run has gone. Another may take its name, so nothing in the form may keep it.
 * @param {string} run */
export function forget(run) {
  if (state.setup.data === `run:${run}`) {
    type("data", "");
    app.trigger("fill");
  }
  if (state.setup.from === run || state.setup.model === `run:${run}`) type("model", "");
}

/** What each of these fields should hold.
 * @param {string[]} keys @param {Record<string, string>} defaults */
export function values(keys, defaults) {
  const data = state.setup.data === "mnist" && !state.setup.from ? "" : state.setup.data;
  const freeze = state.setup.freeze?.match(/[^\s,]+/g) ?? [];
  /** @type {Record<string, unknown>} */
  const all = { ...state.setup, model: model(), data, freeze };
  return keys.map((key) => all[key] ?? defaults[key] ?? "");
}

/** Fill the form from `app.details.setup`, and open the section that holds what was filled in. */
export function load() {
  const { setup, start } = app.details.setup;
  [state.setup, argumentNames] = [{ ...setup }, null];
  const isFolded = Object.keys(setup).some((key) => !MAIN_KEYS.test(key));
  if (isFolded && !state.open.includes("more")) state.open.push("more");
  app.openTab("train");
  for (const event of ["fill", "folded"]) app.trigger(event);
  changed();
  if (start) app.trigger("start");
  document.getElementById("controls")?.scrollIntoView({ block: "nearest" });
}

export const reset = () => app.trigger("setup", { setup: { model: state.setup.model ?? "" } });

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

/** Whether to show the link's box, the builder's fields, and the choice of frozen layers. */
export const notices = () =>
  [isLinkShown, model() === "builder", state.setup.from || state.setup.freeze].map((isShown) => ({
    ...SKIP,
    visible: Boolean(isShown),
  }));

// Sections that fold, and lessons

/** @param {string} name */
export function opened(name) {
  if (!state.open.includes(name)) state.open.push(name);
  keep();
  app.trigger("check");
}

/** @param {string} name */
export function closed(name) {
  state.open = state.open.filter((other) => other !== name);
  keep();
}

/** @param {string} name */
export const accordion = (name) => ({ ...SKIP, open: state.open.includes(name) });

/** Once the module is checked, the data can be shown as it will get it.
 * @param {[boolean]} reply whether the check-up is still going */
export function onChecked([isPending]) {
  if (isPending) app.trigger("check");
  else if (state.open.includes("data")) app.trigger("preview");
}

/** @param {string} title */
export function toggleLesson(title) {
  state.lesson = title === state.lesson ? null : title;
  keep();
  app.trigger("lesson");
}

/** How each lesson's title looks, and whether its text is shown. @param {string[]} titles */
export const lessons = (...titles) => [
  ...titles.map((title) => ({
    ...SKIP,
    variant: title === state.lesson ? "primary" : "secondary",
  })),
  ...titles.map((title) => ({ ...SKIP, visible: title === state.lesson })),
];

/** A lesson's button. @param {string[]} pairs such as "lr=0.1" */
export function follow(...pairs) {
  const keys = Object.fromEntries(pairs.map((pair) => pair.split("=")));
  if (keys.run) location.search = new URLSearchParams(keys).toString();
  else app.trigger("setup", { setup: keys, start: true });
}

// The editor

/** @param {string} text */
export function edit(text) {
  if (!editor.edit(text)) return;
  // The next visit opens on it, and so takes up any text that could not be saved.
  if (!editor.source?.model.startsWith(FROM)) app.inBrowser.set("module", editor.source?.model);
  changed(PAUSE);
}

/** The form, once the editor's text is saved. */
export async function saved() {
  await editor.save();
  return [{ setup: state.setup, open: state.open, turn }];
}

/** The first edit of a built-in model makes a module of one's own, and the form goes over to it.
 * @param {Parameters<typeof editor.onSaved>[0]} reply */
export function onSaved(reply) {
  if (reply.source && reply.source.model !== model() && [reply.began, ""].includes(model() ?? "")) {
    state.setup.model = app.inBrowser.set("module", reply.source.model);
    state.setup.from = "";
    turn++;
    keep();
    app.trigger("notices");
  }
  editor.onSaved(reply);
}

/** Updates for the editor, the Model box and the arguments' fields.
 * @param {{turn: number, source: import("./editor.js").Source, arguments: Record<string, string>}} reply */
export function showModel(reply) {
  catchUp();
  if (reply.turn !== turn) return Array(2 + MAX_ARGUMENTS).fill(SKIP);
  const { file, canEdit, model } = reply.source;
  const text = editor.open(reply.source);
  if (!state.setup.from) state.setup.model = model; // it may have been renamed, or left to us
  keep();

  const names = Object.keys(reply.arguments);
  const isNew = String(names) !== String(argumentNames);
  argumentNames = names;
  const fields = Array.from({ length: MAX_ARGUMENTS }, (_, place) => {
    const [label, visible] = [names[place], place < names.length];
    const typed = isNew && { value: state.setup[`arg.${label}`] ?? "" };
    return { ...SKIP, label, visible, placeholder: reply.arguments[label], ...typed };
  });
  app.trigger("notices");
  return [{ ...SKIP, ...text, label: file || "Source", interactive: canEdit }, model, ...fields];
}
