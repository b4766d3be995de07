// Break it: sliders that distort the model's view, and each compared run's accuracy under them.

// For each compared run: Plotly's marker, the same as text for the legend, and a colour.
const LINE_STYLES = [
  ["circle", "●", "#6366f1"],
  ["square", "■", "#f59e0b"],
  ["diamond", "◆", "#10b981"],
  ["triangle-up", "▲", "#ef4444"],
  ["triangle-down", "▼", "#0ea5e9"],
  ["star", "★", "#d946ef"],
  ["cross", "✚", "#84cc16"],
  ["x", "✕", "#94a3b8"],
];

function followSliders(tab, comparison) {
  const sliders = [...tab.root.querySelectorAll(".sliders input")];
  const curves = new Map(); // by run: {shift, rotate, noise}, or {error}
  const reread = oneAtATime(() => tab.reader.readAgain());

  function showAmounts() {
    for (const slider of sliders) {
      const output = slider.parentElement.querySelector("output");
      output.value = slider.value + output.dataset.unit;
    }
  }

  function plot() {
    const runs = comparison.runs.filter((run) => curves.has(run));
    const plotted = runs.filter((run) => !curves.get(run).error);
    for (const chart of tab.root.querySelectorAll(".charts mnist-chart")) {
      const points = plotted.map((run) => [run, curves.get(run)[chart.dataset.of]]);
      chart.figure = accuracyFigure(points, chart.dataset.title, tab.distortion[chart.dataset.of]);
    }
    const keys = plotted.map((run, index) => {
      const [, marker, colour] = LINE_STYLES[index];
      return tag("li", {}, tag("span", { style: `color: ${colour}` }, marker), ` ${run}`);
    });
    tab.find("#break-panel .legend").replaceChildren(...keys);
    const failed = runs.filter((run) => curves.get(run).error);
    const remarks = failed.map((run) => `${run}: ${curves.get(run).error}`);
    if (runs.length < comparison.runs.length) remarks.push("Measuring…");
    tab.find("#break-panel p").textContent = remarks.join(" ");
  }

  const measure = oneAtATime(async () => {
    for (const run of comparison.runs) {
      if (tab.section !== "break") return;
      if (curves.has(run) && !curves.get(run).error) continue;
      const failure = ({ message }) => ({ error: message });
      curves.set(run, await mnistApp.post("robustness", {}, { run }).catch(failure));
      plot();
    }
    if (tab.section === "break") plot();
  });

  for (const slider of sliders) {
    slider.oninput = () => {
      const moved = sliders.filter(({ valueAsNumber }) => valueAsNumber);
      tab.distortion = Object.fromEntries(moved.map((one) => [one.name, one.valueAsNumber]));
      showAmounts();
      reread();
    };
    slider.onchange = plot;
  }
  tab.addEventListener("section", () => {
    sliders.forEach((slider) => (slider.value = 0)); // nothing stays distorted out of sight
    showAmounts();
    measure();
  });
  comparison.addEventListener("change", measure);
  mnistApp.on("runs", () => curves.clear()); // a name can now be another run's
}

function accuracyFigure(runs, title, amount) {
  const data = runs.map(([name, points], index) => ({
    name,
    x: points.map(([x]) => x),
    y: points.map(([, accuracy]) => accuracy),
    mode: "lines+markers",
    marker: { symbol: LINE_STYLES[index][0], color: LINE_STYLES[index][2], size: 7 },
  }));
  const slider = { type: "line", x0: amount, x1: amount, y0: 0, y1: 1, yref: "paper" };
  const layout = {
    xaxis: { title: { text: title } },
    yaxis: { title: { text: "Accuracy" }, tickformat: ".0%", range: [0, 1.03] },
    shapes: amount ? [{ ...slider, line: { dash: "dot", color: "#94a3b8" } }] : [],
    margin: { l: 56, r: 12, t: 8, b: 40 },
    showlegend: false,
  };
  return { data, layout };
}
