// The Train tab. It holds only what the person has chosen; the server draws all the rest from that.
// Gradio supplies `element`.

const app = window.mnistApp;
const root = element.querySelector(".train");
const find = (selector) => root.querySelector(selector);

// `setup` is what has been typed, `shown` the runs to show instead of the latest training.
const view = { setup: {}, shown: [], open: [], ...JSON.parse(app.kept.mnistTrain ?? "{}") };
let newest = 0; // only the reply to the newest request may be shown
let timer = null;
let actions = Promise.resolve(); // in order, so that Stop cannot overtake Train
let unanswered = 0;
let last = { html: "", saved: [] };
let usedName = null;

function refresh(delay = 0) {
  const request = ++newest;
  app.kept.mnistTrain = JSON.stringify(view);
  clearTimeout(timer);
  timer = setTimeout(async () => {
    if (unanswered) return; // the action will refresh
    if (!root.offsetParent && last.html && !last.busy) return; // opening the tab will
    const state = await app.post("train/state", view).catch((error) => ({ error, pause: 2 }));
    if (request !== newest) return;
    refresh(1000 * state.pause);
    state.error ? showOutage(state.error) : show(state);
  }, delay);
}

function show(state) {
  if (state.html !== last.html) morph(root, parsed(state.html));
  root.querySelectorAll("mnist-chart").forEach((chart, index) => (chart.figure = state.figures[index]));
  root.querySelectorAll("details").forEach((one) => (one.open ||= view.open.includes(one.dataset.section)));
  const problem = find("#problems > .notice");
  if (problem) problem.hidden = problem.textContent === find("#refusal").textContent;
  if (last.busy && !state.busy) find("#refusal").replaceChildren(); // such as "already training"
  if (String(state.saved) !== String(last.saved)) app.emit("runs");
  if (usedName && state.saved.length && !state.busy) {
    if (view.setup.name === usedName) delete view.setup.name; // it is taken now
    usedName = null;
    refresh();
  }
  last = state;
}

function showOutage(error) {
  find(".status").textContent = error.message;
  last.html = "…";
}

function refuse(message) {
  const notice = Object.assign(document.createElement("p"), { className: "notice error", role: "alert" });
  notice.append(Object.assign(document.createElement("b"), { textContent: "Error:" }), " ");
  message.split("`").forEach((text, index) => {
    notice.append(Object.assign(document.createElement(index % 2 ? "code" : "span"), { textContent: text }));
  });
  find("#refusal").replaceChildren(notice);
  notice.scrollIntoView({ block: "nearest" });
}

// Send something that changes the server's state, and then show that state.
function act(name, body) {
  find("#refusal").replaceChildren();
  newest++;
  unanswered++;
  const reply = actions.then(() => app.post(`train/${name}`, body));
  actions = reply.catch((error) => refuse(error.message)).finally(() => {
    unanswered--;
    last.html = "…";
    refresh();
  });
  return reply;
}

function showBusy(busy) {
  find("#train-button").disabled = busy;
  find("#stop-button").disabled = !busy;
}

function start() {
  showBusy(true);
  view.shown = [];
  usedName = view.setup.name;
  act("start", { setup: { ...view.setup } }).catch(() => {
    usedName = null;
    showBusy(Boolean(last.busy));
  });
}

// Fill the form, and open the sections that hold what was filled in.
function load(setup) {
  view.setup = setup;
  const hidden = Object.keys(setup).filter((key) => find(`#more-section [name="${CSS.escape(key)}"]`));
  if (hidden.length) openSection("more");
  if (setup.vary) openSection("vary");
  find("#refusal").replaceChildren();
  last.html = "…";
  refresh();
}

function openSection(name) {
  view.open = [...new Set([...view.open, name])];
  find(`#${name}-section`).open = true;
}

function showRuns(names) {
  view.shown = names;
  refresh();
  find("#status").scrollIntoView({ block: "nearest", behavior: "smooth" });
}

const shownNow = () => (view.shown.length ? view.shown : JSON.parse(find(".watch").dataset.shown));
const link = (href, text, download) =>
  Object.assign(document.createElement("a"), { href, textContent: text }, download && { download });

// Each gets the control that was used, and the run that it stands beside.
const ACTIONS = {
  stop: () => act("stop"),
  reset: () => load({}),
  show: (_, run) => showRuns(run ? [run] : []),
  compare: (control, run) => showRuns([...shownNow(), control.value || run]),
  drop: (_, run) => showRuns(shownNow().filter((name) => name !== run)),

  draw(_, run) {
    app.openTab("draw");
    app.emit("draw-with", { run });
  },

  async use(_, run) {
    load(await act("settings", { run }));
    find("form").scrollIntoView({ block: "nearest", behavior: "smooth" });
  },

  async advice(control, run) {
    load({ ...(await act("settings", { run })), ...JSON.parse(control.dataset.settings) });
    if (!find("#train-button").disabled) start();
  },

  health() {
    openSection("health");
    find("#health-section").scrollIntoView({ behavior: "smooth" });
  },

  async delete(_, run) {
    if (!confirm(`Delete ${run} for good?`)) return;
    await act("delete", { run });
    app.emit("runs");
  },

  // The place for the link is inside the run's own panel, so it cannot land under another run.
  async export(control, run) {
    const panel = control.closest(".result");
    const place = panel.querySelector(".exported");
    if (place.textContent === "Exporting…") return;
    place.textContent = "Exporting…";
    const format = panel.querySelector("select").value;
    const with_drawings = panel.querySelector("input")?.checked;
    try {
      const { path, name } = await app.post("train/export", { run, format, with_drawings });
      if (place.textContent) place.replaceChildren(link(app.url(path), `Download ${name}`, name));
    } catch (error) {
      place.textContent = error.message;
    }
  },

  async table(control) {
    const text = await act("table", { shown: "onlyShown" in control.dataset ? shownNow() : [] });
    const file = new Blob(["\ufeff", text], { type: "text/csv" }); // the mark tells Excel it is UTF-8
    link(URL.createObjectURL(file), "", "runs.csv").click();
  },

  async link() {
    const { name, ...settings } = { model: find("[name=model]").value, ...view.setup };
    const address = new URL(app.url("../../"));
    address.search = new URLSearchParams(settings);
    find("#link").replaceChildren(link(address, address));
    await navigator.clipboard?.writeText(address.href).then(() => find("#link").prepend("Copied: "));
  },
};

function run(control) {
  const name = control.closest("[data-run]")?.dataset.run;
  Promise.resolve(ACTIONS[control.dataset.action](control, name)).catch(() => {}); // `act` has said why
}

root.addEventListener("click", ({ target }) => target.matches("button[data-action]") && run(target));
root.addEventListener("input", ({ target }) => {
  if (target.dataset.action) return run(target);
  target.closest(".uses")?.querySelector(".exported").replaceChildren(); // it held other choices
  if (!target.name) return;
  view.setup[target.name] = target.type === "checkbox" ? String(target.checked) : target.value;
  if (target.name === "model" && target.value === "builder") openSection("source");
  if (target.name === "from" && target.value) delete view.setup.data;
  find("#refusal").replaceChildren();
  last.html = "…";
  refresh(target.type === "text" ? 250 : 0);
});
root.addEventListener("submit", (event) => {
  event.preventDefault();
  start();
});
root.addEventListener("toggle", ({ target }) => {
  view.open = view.open.filter((name) => name !== target.dataset.section);
  if (target.open) view.open.push(target.dataset.section);
  refresh();
}, true);

app.on("setup", ({ setup, start: now }) => {
  const isSecondPress = find("#train-button").disabled && JSON.stringify(setup) === JSON.stringify(view.setup);
  if (isSecondPress) return;
  load({ ...setup });
  if (now) start();
});
let wasVisible = false;
new ResizeObserver(() => {
  if (root.clientWidth && !wasVisible) refresh();
  wasVisible = root.clientWidth > 0;
}).observe(root);
refresh();
