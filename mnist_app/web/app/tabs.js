// Which tab is open: Train for a link that holds a set-up, and otherwise the one that was open
// before a reload. Python supplies `SETUP_KEY`, a pattern for the names in a set-up.

const app = window.mnistApp;

// What this browser tab keeps across a reload. Where storage is blocked, it keeps nothing.
app.kept = (() => {
  try {
    return sessionStorage;
  } catch {
    return {};
  }
})();

// Gradio builds the Train tab when it is first opened, so it cannot open itself.
app.on("train", (detail) => {
  app.openTab("train");
  app.emit("setup", detail);
});

document.addEventListener("click", ({ target }) => {
  app.kept.mnistTab = target.closest?.("[role=tab]")?.dataset.tabId ?? app.kept.mnistTab;
});

function restoreTab() {
  const address = new URL(location);
  const setup = [...address.searchParams].filter(([key]) => new RegExp(SETUP_KEY).test(key));
  if (setup.length) {
    setup.forEach(([key]) => address.searchParams.delete(key));
    history.replaceState(history.state, "", address); // or a reload would undo later edits
    app.emit("train", { setup: Object.fromEntries(setup) });
  } else if (app.kept.mnistTab === "train" && !/[?&](run|open)=/.test(address.search)) {
    app.openTab("train");
  }
}

app.on("tabs-ready", restoreTab);

// A public server stops a training once no tab of its page is open.
setInterval(() => app.post("models").catch(() => {}), 20_000);
