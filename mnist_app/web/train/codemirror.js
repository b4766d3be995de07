// What gr.Code has no option for. This is the only file that reaches its editor, CodeMirror.

const CONTENT = "#module-source .cm-content";
/** Each file as it was left, with its cursor and its undo history. @type {Map<string, any>} */
const left = new Map();

/** @returns {any} */
const editor = () => /** @type {any} */ (document.querySelector(CONTENT))?.cmTile?.root?.view;

/** Tells of a key that has been pressed, if nobody has heard of it yet. */
export let catchUp = () => {};

/** Gradio drops its events while the server is away, and then reloads. So ask CodeMirror itself.
 * @param {(text: string) => void} listener */
export function onTyping(listener) {
  for (const type of ["input", "keyup", "paste", "cut", "drop"]) {
    document.addEventListener(type, ({ target }) => {
      if (!(target instanceof Element && target.closest(CONTENT))) return;
      catchUp = () => {
        catchUp = () => {};
        if (editor()) listener(editor().state.doc.toString());
      };
      setTimeout(() => catchUp());
    });
  }
}

/** Go from one file to another. Gradio would make that an edit, which Undo could take back.
 * Returns whether the editor held another text, or none.
 * @param {string} from @param {string} to @param {string} text */
export function switchFile(from, to, text) {
  const view = editor();
  if (!view) return true; // it will be made with this text
  left.set(from, view.state);
  const [kept, { constructor: State, config }] = [left.get(to), view.state];
  const isAsLeft = kept?.doc.toString() === text.replaceAll("\r\n", "\n");
  const state = isAsLeft ? kept : State.create({ doc: text, extensions: config.base });
  if (state === view.state) return false;
  view.setState(state);
  return true;
}

/** CodeMirror's step is two spaces. Use Python's four, unless the file has two or a tab. */
function indentLikePython() {
  const { prototype } = editor().state.constructor;
  const settingOf = prototype.facet;
  prototype.facet = function (/** @type {unknown} */ setting) {
    const value = settingOf.call(this, setting);
    if (value !== "  ") return value;
    return this.doc.toString().match(/^(?:class|def) .*:\n+( {2}|\t)\S/m)?.[1] ?? "    ";
  };
}

document.addEventListener("focusin", function once({ target }) {
  if (!(target instanceof Element && target.closest(CONTENT))) return;
  document.removeEventListener("focusin", once);
  indentLikePython();
});
