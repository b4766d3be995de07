// What both tabs need: who the visitor is, a way to the server, and a way to each other.
import { mendControls } from "./controls.js";
import { reasonOf } from "./refusal.js";

export { dismiss, refuse } from "./refusal.js";

const RETRIES = 20; // of a request that the server has no room for yet

mendControls();

/** Keeps JSON under a name. Where storage is blocked or full, it keeps nothing.
 * @param {"localStorage" | "sessionStorage"} kind */
function store(kind) {
  return {
    /** @param {string} name @returns {any} */
    get(name) {
      try {
        return JSON.parse(window[kind].getItem(`mnist-app-${name}`) ?? "null");
      } catch {
        return null;
      }
    },
    /** Null removes it. @template T @param {string} name @param {T} value */
    set(name, value) {
      try {
        if (value === null) window[kind].removeItem(`mnist-app-${name}`);
        else window[kind].setItem(`mnist-app-${name}`, JSON.stringify(value));
      } catch {}
      return value;
    },
    /** The names that begin so. @param {string} start */
    names(start) {
      try {
        const keys = Object.keys(window[kind]).filter((key) =>
          key.startsWith(`mnist-app-${start}`),
        );
        return keys.map((key) => key.replace("mnist-app-", ""));
      } catch {
        return [];
      }
    },
  };
}

export const inBrowser = store("localStorage"); // lasts between visits
export const inTab = store("sessionStorage"); // lasts across a reload

export const randomName = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/** Take some keys out of the address, or a reload or a copy of it would bring them back.
 * @param {(name: string) => boolean} isWanted */
export function takeFromAddress(isWanted) {
  const address = new URL(location.href);
  const taken = [...address.searchParams].filter(([name]) => isWanted(name));
  for (const [name] of taken) address.searchParams.delete(name);
  if (taken.length) history.replaceState(history.state, "", address);
  return Object.fromEntries(taken);
}

/** The key from the address that the app printed. A teacher's lasts only in this tab, and only
 * while the address ends in #teacher: the students' address signs the teacher out. */
function ownersKey() {
  const { key } = takeFromAddress((name) => name === "key");
  if (!document.querySelector('meta[name="mnist-app-class"]')) {
    return key ? inBrowser.set("key", key) : (inBrowser.get("key") ?? "");
  }
  if (key) history.replaceState(history.state, "", "#teacher");
  if (location.hash === "#teacher") return inTab.set("key", key ?? inTab.get("key") ?? "");
  if (inTab.get("key")) sessionStorage.clear(); // it may name a student's run
  return "";
}

// On a public server the token owns the visitor's runs and collections. A cookie would not survive
// inside a Space's frame.
export const caller = {
  token: inBrowser.get("visitor") ?? inBrowser.set("visitor", randomName()),
  key: ownersKey(),
  page: randomName(),
};

/** The address of one of our routes. In an embed or behind a proxy, the page's own address is
 * not the server's, but Gradio has loaded its theme from the right place.
 * @param {string} path */
export function url(path) {
  const embedded = document.querySelector("gradio-app[src]:has(#shell)")?.getAttribute("src");
  const theme = document.querySelector('link[href*="/theme.css"]')?.getAttribute("href");
  const root = new URL(embedded ?? theme?.split("/theme.css")[0] ?? ".", location.href);
  const address = new URL(`${root.pathname.replace(/\/$/, "")}/gradio_api/mnist/${path}`, root);
  const signs = [root, location].map(({ search }) => new URLSearchParams(search).get("__sign"));
  const sign = signs.find(Boolean); // a private Space's
  if (sign) address.searchParams.set("__sign", sign);
  return address.href;
}

/** Resolves to the reply's data, or throws an Error whose message is fit to show. If there was a
 * reply, the error's `cause` is its status.
 * @param {string} name
 * @param {unknown} body a file, or data to send as JSON
 * @param {Record<string, string | number>} details which travel as X- headers
 * @param {AbortSignal | null} signal
 * @returns {Promise<any>} */
export async function post(name, body = {}, details = {}, signal = null) {
  const headers = new Headers({ "X-Token": caller.token, "X-Key": encodeURIComponent(caller.key) });
  for (const [name, value] of Object.entries(details)) {
    headers.set(`X-${name}`, encodeURIComponent(value));
  }
  const sent = body instanceof Blob ? body : JSON.stringify(body);
  for (let attempt = 0; ; attempt++) {
    const request = { method: "POST", headers, body: sent, signal };
    const response = await fetch(url(name), request).catch(() => {
      throw new Error("The server cannot be reached.");
    });
    if (response.ok) return response.json();
    if (response.status !== 429 || attempt === RETRIES) {
      throw new Error(await reasonOf(response), { cause: response.status });
    }
    await new Promise((resume) => setTimeout(resume, 1000 + 2000 * Math.random()));
  }
}

/** Save a file that a handler has made: `text`, or else what one of our routes gives.
 * @param {{name: string, text?: string, route?: string} | null} file */
export function download(file) {
  if (!file) return;
  const href = file.route ? url(file.route) : URL.createObjectURL(new Blob([file.text ?? ""]));
  Object.assign(document.createElement("a"), { href, download: file.name }).click();
}

/** @param {string} name */
export function openTab(name) {
  const tab = document.querySelector(`[role="tab"][data-tab-id="${name}"]`);
  if (tab instanceof HTMLElement) tab.click();
}

/** The latest detail of each of the shell's events. @type {Record<string, any>} */
export const details = {};
/** @type {(trigger: (event: string) => void) => void} */
export let connect;
const connected = new Promise((resolve) => {
  connect = resolve;
});

/** Fire one of the shell's Gradio events, to which Python's handlers listen.
 * @param {string} event @param {unknown} [detail] */
export async function trigger(event, detail) {
  details[event] = detail;
  (await connected)(event);
}
