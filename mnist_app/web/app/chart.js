// <mnist-chart>: set its `figure` to Plotly's {data, layout}. Plotly is fetched when one is first seen.

customElements.define("mnist-chart", class extends HTMLElement {
  static plotly = null;
  #figure = null;
  #drawn = "";

  set figure(figure) {
    this.#figure = figure;
    this.#draw();
  }

  get figure() {
    return this.#figure;
  }

  connectedCallback() {
    new ResizeObserver(() => this.#draw()).observe(this); // also when its tab is opened
  }

  async #draw() {
    if (!this.#figure || !this.clientWidth) return;
    await (this.constructor.plotly ??= new Promise((onload, onerror) => {
      const script = document.createElement("script");
      document.head.append(Object.assign(script, { src: mnistApp.url("plotly.js"), onload, onerror }));
    }).catch(() => (this.constructor.plotly = null)));

    const size = { width: this.clientWidth, height: this.clientHeight };
    const wanted = JSON.stringify([this.#figure, size]);
    if (!window.Plotly || !size.width || wanted === this.#drawn) return;
    this.#drawn = wanted;

    const [{ data, layout = {} }] = JSON.parse(wanted); // a copy, since Plotly writes to it
    const grey = "#748097"; // readable on the light and the dark theme
    const axis = { gridcolor: `${grey}33`, zeroline: false, fixedrange: true };
    Plotly.react(this, data, {
      font: { color: grey, family: "system-ui, sans-serif" },
      paper_bgcolor: "rgba(0,0,0,0)",
      plot_bgcolor: "rgba(0,0,0,0)",
      margin: { l: 48, r: 12, t: 30, b: 40 },
      ...layout,
      ...size,
      xaxis: { ...axis, ...layout.xaxis },
      yaxis: { ...axis, ...layout.yaxis },
    }, { displayModeBar: false });
  }
});
