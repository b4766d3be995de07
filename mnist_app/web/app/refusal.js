// A refusal is seen beside what was pressed, and goes when the person moves on or it is overcome.

const GAP = 6; // pixels
const bubble = Object.assign(document.createElement("p"), { id: "refusal", role: "alert" });

/** The button or field that was used last. @type {Element | null} */
let lastUsed = null;
/** @type {{words: string, control: Element | null, event?: number} | null} */
let shown = null;

/** Show why something was not done. It floats, so nothing moves under the pointer.
 * @param {string} words @param {Element | null} control @param {number} [event] Gradio's number */
export function refuse(words, control = lastUsed, event = undefined) {
  shown = { words, control, event };
  const parts = words.split(/`([^`]+)`/); // every second one was between backticks
  const code = (/** @type {string} */ textContent) =>
    Object.assign(document.createElement("code"), { textContent });
  bubble.replaceChildren(...parts.map((part, index) => (index % 2 ? code(part) : part)));
  document.body.append(bubble);
  place();
}

/** @param {string} [words] if given, only a refusal that says this goes */
export function dismiss(words) {
  if (words !== undefined && words !== shown?.words) return;
  shown = null;
  bubble.remove();
}

/** Under the control or else over it, and always on the screen. */
function place() {
  if (!shown) return;
  const { left, top, bottom } = shown.control?.getBoundingClientRect() ?? new DOMRect();
  const lastLeft = document.documentElement.clientWidth - bubble.offsetWidth - GAP;
  const lastTop = innerHeight - bubble.offsetHeight - GAP;
  const wantedTop = bottom + GAP <= lastTop ? bottom + GAP : top - GAP - bubble.offsetHeight;
  bubble.style.left = `${Math.max(GAP, Math.min(left, lastLeft))}px`;
  bubble.style.top = `${Math.max(GAP, Math.min(wantedTop, lastTop))}px`;
}

/** A click is a new attempt, or a move to something else. So is typing in the refused field.
 * @param {Event} event */
function onUse(event) {
  const control = event.target instanceof Element ? event.target.closest("button, .block") : null;
  const isSecondClick = event instanceof MouseEvent && event.detail > 1;
  const isRefused = control === shown?.control;
  const hasMovedOn = { click: !isSecondClick, focusin: !isRefused, input: isRefused };
  if (hasMovedOn[/** @type {keyof typeof hasMovedOn} */ (event.type)]) dismiss();
  lastUsed = control;
}

for (const type of ["click", "focusin", "input"]) addEventListener(type, onUse, { capture: true });
for (const type of ["scroll", "resize"]) addEventListener(type, place, { capture: true });

/** Why the server did not do it, in words that are fit to show. @param {Response} response */
export async function reasonOf(response) {
  const type = response.headers.get("Content-Type") ?? "";
  if (type.startsWith("text/plain") && response.status < 500) return response.text();
  const error = type.startsWith("application/json") && (await response.json()).error;
  return error || "The server failed.";
}

// Without its queue, Gradio gets a handler's error and shows nothing. So read its replies too.
const plainFetch = window.fetch;
window.fetch = async (address, request) => {
  const control = lastUsed;
  const response = await plainFetch(address, request);
  if (!String(address).includes("/gradio_api/run/") || (response.ok && !shown)) return response;
  const event = JSON.parse(String(request?.body)).fn_index;
  if (!response.ok) refuse(await reasonOf(response.clone()), control, event);
  else if (event === shown?.event) dismiss();
  return response;
};
