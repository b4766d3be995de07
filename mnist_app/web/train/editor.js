// Keeps the editor's text until the server has it, through a reload or a failed request.
import { caller, inBrowser, inTab, trigger } from "../app/app.js";
import { switchFile } from "./codemirror.js";

/** @typedef {{model: string, file: string, text: string, version: string, canEdit: boolean,
 *   remark: string}} Source
 * @typedef {{source: Source, text: string}} Draft what the server has, and what was typed since */

const PATIENCE = 8000; // milliseconds, for a save
const UNREACHED = "Not saved, but kept in this browser. It is saved when the server is back.";

/** What is open, as the server has it. @type {Source | null} */
export let source = null;
/** By model. Each is in the browser's storage too. @type {Map<string, Draft>} */
const drafts = new Map();
let warning = "";
/** @type {(() => void)[]} */
const waiting = [];

/** @returns {Draft | null} */
export const draft = () => drafts.get(source?.model ?? "") ?? null;

/** Each has a name of its own in the storage, so no tab writes over another's.
 * @param {string} model @param {Draft | null} typed */
function keep(model, typed) {
  inBrowser.set(`draft ${caller.page} ${model}`, typed);
  if (typed) drafts.set(model, typed);
  else drafts.delete(model);
}

const lastPage = inTab.get("page"); // this tab, before a reload
inTab.set("page", caller.page);

// Release 0.3 kept them all under one name.
for (const [name, typed] of Object.entries(inBrowser.get("drafts") ?? {})) {
  inBrowser.set(`draft ${name}`, typed);
}
inBrowser.set("drafts", null);

/** Take up text for this model that could not be saved: this tab's own, or else another's.
 * @param {string} model */
function recover(model) {
  const names = inBrowser
    .names("draft ")
    .filter((name) => inBrowser.get(name)?.source.model === model);
  const name = names.find((name) => name.includes(lastPage)) ?? names[0];
  if (!name || drafts.has(model)) return;
  keep(model, inBrowser.get(name));
  inBrowser.set(name, null);
}

/** Returns the text to give to Gradio, which may be newer than the server's. Gradio sets it a moment
 * later, over any key that was pressed meanwhile, so it gets none that is there already.
 * @param {Source} sent @returns {{value?: string}} */
export function open(sent) {
  const before = source?.model ?? "";
  if (sent.model !== before) {
    warning = "";
    if (sent.canEdit) recover(sent.model);
  }
  const typed = drafts.get(sent.model);
  source = typed?.source ?? sent;
  const { text } = typed ?? sent;
  const isNew = switchFile(before, sent.model, text);
  if (typed && sent.model !== before) trigger("save");
  showRemark();
  return isNew ? { value: text } : {};
}

/** Returns whether that was a change. @param {string} text */
export function edit(text) {
  if (!source?.canEdit || text === (draft() ?? source).text) return false;
  keep(source.model, { source, text });
  showRemark();
  return true;
}

/** Resolves when what has been typed is saved, or has failed to be. */
export async function save() {
  if (!draft()) return;
  trigger("save");
  await new Promise((resolve) => {
    waiting.push(() => resolve(null));
    setTimeout(resolve, PATIENCE);
  });
}

/** `began` is the model that was typed in. It may have been saved as another, or closed since.
 * @param {{began?: string, error?: string, source?: Source, copied?: string}} reply */
export function onSaved({ began = "", error, source: saved, copied }) {
  const [typed, isOpen] = [drafts.get(began), began === source?.model];
  if (saved && typed) {
    keep(began, null);
    if (typed.text !== saved.text) keep(saved.model, { source: saved, text: typed.text });
  }
  if (isOpen) source = saved ?? source;
  if (isOpen && (error || copied || warning.startsWith("Not"))) warning = error || copied || "";
  showRemark();
  if (draft() && !error) trigger("save");
  else for (const resume of waiting.splice(0)) resume();
}

export const onUnreached = () => draft() && onSaved({ began: source?.model, error: UNREACHED });

/** Not by one of Gradio's events, which stop while the server is away. */
export function showRemark() {
  const line = document.querySelector("#remark p");
  const textContent = warning || (draft() ? "Saving…" : source?.remark);
  if (line) Object.assign(line, { textContent, className: warning ? "notice error" : "muted" });
}
