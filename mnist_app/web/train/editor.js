// Keeps the editor's text until the server has it, through a reload or a failed request.
import { inBrowser, inTab, randomName, trigger } from "../app/app.js";

/** @typedef {{model: string, file: string, text: string, version: string, canEdit: boolean,
 *   remark: string}} Source */

const PATIENCE = 8000; // milliseconds, for a save

/** What the server has. @type {Source | null} */
export let source = null;
/** What was typed since. @type {string | null} */
export let unsaved = null;
export let warning = "";
/** @type {(() => void)[]} */
const waiting = [];
let name = inTab.get("draft") ?? inTab.set("draft", randomName());

function keepDraft() {
  const drafts = inBrowser.get("drafts") ?? {};
  drafts[name] = unsaved === null ? undefined : { source, text: unsaved };
  inBrowser.set("drafts", drafts);
}

/** Take up text that this tab, or one that has been closed, could not save. */
export function recover() {
  const drafts = inBrowser.get("drafts") ?? {};
  name = name in drafts ? name : inTab.set("draft", Object.keys(drafts)[0] ?? name);
  if (drafts[name]) ({ source, text: unsaved } = drafts[name]);
}

/** Gradio drops its events while the server is away, and then reloads. So ask CodeMirror itself.
 * @param {(text: string) => void} listener */
export function onTyping(listener) {
  for (const type of ["input", "keyup", "paste", "cut", "drop"]) {
    document.addEventListener(type, ({ target }) => {
      /** @type {any} */
      const content = target instanceof Element && target.closest("#module-source .cm-content");
      const view = content?.cmTile?.root?.view;
      if (view) setTimeout(() => listener(view.state.doc.toString()));
    });
  }
}

/** @param {Source} shown */
export function open(shown) {
  if (shown.model !== source?.model) warning = "";
  source = shown;
}

/** Returns whether that was a change. @param {string} text */
export function edit(text) {
  if (!source?.canEdit || text === (unsaved ?? source.text)) return false;
  unsaved = text;
  keepDraft();
  return true;
}

/** Resolves when what has been typed is saved, or has failed to be. */
export async function save() {
  if (unsaved === null) return;
  trigger("save");
  await new Promise((resolve) => {
    waiting.push(() => resolve(null));
    setTimeout(resolve, PATIENCE);
  });
}

/** @param {{error?: string, source?: Source, copied?: string}} reply */
export function onSaved({ error, source: saved, copied }) {
  if (error || copied || warning.startsWith("Not saved")) warning = error || copied || "";
  source = saved ?? source;
  if (saved?.text === unsaved) unsaved = null;
  keepDraft();
  if (unsaved !== null && !error) trigger("save");
  else for (const resume of waiting.splice(0)) resume();
}
