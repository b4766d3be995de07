// What the Draw tab's script and Gradio's controls both need to know.
window.mnistApp = {
  run: "",
  compare: [],
  // On a public server this token owns the visitor's runs. Cookies would not survive inside a
  // Space's iframe; where even storage is blocked, it lasts until the page is closed.
  token: (() => {
    const bytes = [...crypto.getRandomValues(new Uint8Array(16))];
    const fresh = bytes.map((byte) => byte.toString(16).padStart(2, "0")).join("");
    try {
      return (localStorage["mnist-app-token"] ??= fresh);
    } catch {
      return fresh;
    }
  })(),
};
