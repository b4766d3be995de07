// What both tabs need: who the visitor is, a way to the server, and a way to each other.

window.mnistApp = (() => {
  const RETRIES = 20; // of a request that the server has no room for yet
  const handlers = new Map();
  const unheard = new Map(); // Gradio builds a tab when it is first opened, so events can be early

  // What this browser keeps between visits. Where storage is blocked, it keeps nothing.
  function recall(key) {
    try {
      return localStorage.getItem(`mnist-app-${key}`);
    } catch {
      return null;
    }
  }

  function remember(key, text) {
    try {
      localStorage.setItem(`mnist-app-${key}`, text);
    } catch {}
    return text;
  }

  // On a public server this token owns the visitor's runs and collections. A cookie would not
  // survive inside a Space's iframe.
  const hex = (byte) => byte.toString(16).padStart(2, "0");
  const fresh = [...crypto.getRandomValues(new Uint8Array(16))].map(hex).join("");
  const token = recall("token") ?? remember("token", fresh);

  // The address of one of our routes. In an embed or behind a proxy, the page's own address is
  // not the server's, but Gradio has loaded its theme from the right place.
  function url(path) {
    const embedded = document.querySelector("gradio-app[src]:has(.mnist)")?.getAttribute("src");
    const theme = document.querySelector('link[href*="/theme.css"]')?.href;
    const root = new URL(embedded ?? theme?.split("/theme.css")[0] ?? ".", location);
    const address = new URL(`${root.pathname.replace(/\/$/, "")}/gradio_api/mnist/${path}`, root);
    const sign = [root, location].map(({ search }) => new URLSearchParams(search).get("__sign"));
    if (sign.some(Boolean)) address.searchParams.set("__sign", sign.find(Boolean)); // private Space
    return address.href;
  }

  // `body` is a file, or data to send as JSON. A file's `details` travel as X- headers.
  // Resolves to the reply's data, or throws an Error whose message is fit to show.
  async function post(name, body = {}, details = {}, signal = null) {
    const headers = { "X-Token": token };
    for (const [key, value] of Object.entries(details)) {
      headers[`X-${key}`] = encodeURIComponent(value);
    }
    if (!(body instanceof Blob)) body = JSON.stringify(body);
    for (let attempt = 0; ; attempt++) {
      const request = { method: "POST", headers, body, signal };
      const response = await fetch(url(name), request).catch(() => {
        throw new Error("The server cannot be reached.");
      });
      if (response.ok) return response.json();
      if (response.status !== 429 || attempt === RETRIES) {
        const isOurs = response.headers.get("Content-Type")?.startsWith("text/plain");
        const isForPeople = isOurs && response.status < 500;
        throw new Error(isForPeople ? await response.text() : "The server failed.");
      }
      await new Promise((resume) => setTimeout(resume, 1000 + 2000 * Math.random()));
    }
  }

  function openTab(name) {
    document.querySelector(`[role="tab"][data-tab-id="${name}"]`)?.click();
  }

  function emit(event, detail) {
    if (!handlers.has(event)) unheard.set(event, detail);
    handlers.get(event)?.forEach((handler) => handler(detail));
  }

  function on(event, handler) {
    handlers.set(event, [...(handlers.get(event) ?? []), handler]);
    const detail = unheard.get(event);
    if (unheard.delete(event)) queueMicrotask(() => handler(detail));
  }

  return { token, url, post, openTab, emit, on, recall, remember };
})();
