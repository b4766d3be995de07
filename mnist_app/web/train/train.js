// The Train tab's state in the browser. ui/train/ joins these functions to Gradio's components.
import * as app from "../app/app.js";
import { onTyping } from "./codemirror.js";
import * as editor from "./editor.js";
import { edit, MAIN_KEYS } from "./form.js";
import { poll } from "./runs.js";

export { onUnreached, showRemark } from "./editor.js";
export * from "./form.js";
export * from "./runs.js";

export const draft = () => [editor.draft()];

// From the start, so that a tab which is chosen while the page loads stays chosen.
document.addEventListener("click", ({ target }) => {
  const tab = target instanceof Element && target.closest("[data-tab-id]:not(#run *)");
  if (tab) app.inTab.set("tab", tab.getAttribute("data-tab-id"));
});

/** @param {string[]} settings the recipe's keys in a link */
export function begin(...settings) {
  const setup = app.takeFromAddress(
    (key) => MAIN_KEYS.test(key) || [...settings, "vary", "values"].includes(key),
  );
  onTyping(edit);
  if (Object.keys(setup).length) app.trigger("setup", { setup });
  else if (app.inTab.get("tab") === "train" && !/[?&](run|open)=/.test(location.search)) {
    app.openTab("train");
  }
  for (const event of ["fill", "folded", "chosen", "lesson"]) app.trigger(event);
  poll();
}
