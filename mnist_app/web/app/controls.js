// Small things that Gradio's controls get wrong, mended for all of them at once.

/** The dropdown whose text was typed, and not chosen with the arrows. @type {unknown} */
let typedIn = null;

/** Gradio takes the first choice that holds the text, so `DigitNet` would be `DigitNet-2`.
 * @param {KeyboardEvent} event */
function chooseExactName(event) {
  const box = event.target;
  if (event.key.startsWith("Arrow")) typedIn = null;
  if (event.key !== "Enter" || event.isComposing || box !== typedIn) return;
  if (!(box instanceof HTMLInputElement) || box.role !== "combobox" || !box.value) return;
  const takesNewNames = !box.classList.contains("subdued");
  if (!takesNewNames && !exactChoice(box)) return;
  event.stopPropagation();
  // Gradio takes each key a moment late, and the last one would open the list again, for good.
  setTimeout(() => {
    exactChoice(box)?.dispatchEvent(new MouseEvent("mousedown", { bubbles: true }));
    box.blur(); // which keeps a new name
  });
}

/** @param {HTMLInputElement} box */
function exactChoice(box) {
  const list = document.getElementById(box.getAttribute("aria-controls") ?? "");
  const options = [...(list?.querySelectorAll('[role="option"]') ?? [])];
  return (
    options.find(({ ariaLabel }) => ariaLabel === box.value) ??
    options.find(({ ariaLabel }) => ariaLabel?.toLowerCase() === box.value.toLowerCase())
  );
}

/** A number box drops a comma, so `0,05` would be 5. @param {InputEvent} event */
function keepDecimalComma(event) {
  const isNumber = event.target instanceof HTMLInputElement && event.target.type === "number";
  if (!isNumber || !event.data?.includes(",")) return;
  event.preventDefault();
  document.execCommand("insertText", false, event.data.replace(",", "."));
}

/** Gradio names all code `file.py`. Its label is its real name. @param {Event} event */
function nameDownload({ target }) {
  const link = target instanceof Element ? target.closest('a[download$=".py"]') : null;
  const label = link?.closest(".block")?.querySelector("label")?.textContent?.trim();
  if (link && label?.endsWith(".py")) link.setAttribute("download", label);
}

/** The second click of a double click would take back, delete or train a second time.
 * @param {MouseEvent} event */
function ignoreSecondClick(event) {
  const isOnce = event.target instanceof Element && event.target.closest(".once");
  if (!isOnce || event.detail < 2) return;
  event.stopPropagation();
  event.preventDefault();
}

/** New choices would move those that the pointer is aiming at, so their reply waits. A list of
 * several stays open after a click, and must not hold up what was clicked for. */
function holdNewChoices() {
  const isAiming = () => document.querySelector('.wrap:not(:has(.token)) [role="listbox"]:hover');
  const plainFetch = window.fetch;
  window.fetch = async (address, request) => {
    const response = await plainFetch(address, request);
    const isGradios = String(address).includes("/gradio_api/run/");
    if (isGradios && isAiming() && (await response.clone().text()).includes('"choices":')) {
      while (isAiming()) await new Promise(requestAnimationFrame);
    }
    return response;
  };
}

/** Gradio sends an event twice if it fires twice at once, and then an old reply can come last. So
 * each request waits for the one before it, of the same event. */
function keepRepliesInOrder() {
  /** By the event's number. @type {Map<number, Promise<unknown>>} */
  const latest = new Map();
  const plainFetch = window.fetch;
  window.fetch = (address, request) => {
    const send = () => plainFetch(address, request);
    if (!String(address).includes("/gradio_api/run/")) return send();
    const event = JSON.parse(String(request?.body)).fn_index;
    const reply = Promise.allSettled([latest.get(event)]).then(send);
    latest.set(event, reply);
    return reply;
  };
}

export function mendControls() {
  holdNewChoices();
  keepRepliesInOrder();
  const first = { capture: true }; // before Gradio hears of it
  addEventListener("input", ({ target }) => (typedIn = target), first);
  addEventListener("focusout", () => (typedIn = null), first);
  addEventListener("keydown", chooseExactName, first);
  addEventListener("beforeinput", keepDecimalComma, first);
  addEventListener("click", nameDownload, first);
  addEventListener("click", ignoreSecondClick, first);
}
