// Look inside: the layers' outputs, the examples that are most alike, and the dot on the map.
// The server has escaped the HTML that it sends.
import * as app from "../app/app.js";
import { find, tag } from "../pad/dom.js";
import { newest } from "./newest.js";

const MAX_TRAIL = 30; // places

/** @param {string} selector @param {string} words */
const note = (selector, words) =>
  find(`${selector} .filled`).replaceChildren(tag("p", { className: "muted" }, words));

/** @param {string} selector @param {string} html */
function fill(selector, html = "") {
  find(`${selector} .filled`).innerHTML = html;
}

export class Inside {
  /** The model that the map is for, and whether the map has come. */
  #map = { of: "", isDrawn: false };
  /** Where the dot has been. @type {number[][]} */
  #trail = [];

  /** @param {import("./tab.js").DrawTab} tab */
  constructor(tab) {
    const { reader, pad } = tab;
    const pixels = () => reader.answer.digit?.pixels;
    // Apart, because making a model's map takes a few seconds.
    const updateLayers = newest(
      async () => pixels() && app.post("inside", { pixels: pixels() }, { run: tab.run }),
      (outcome) => this.#showLayers(outcome),
    );
    const updateMap = newest(
      () => app.post("alike", { pixels: pixels(), hasMap: this.#map.isDrawn }, { run: tab.run }),
      (outcome) => this.#showMap(outcome),
    );
    const update = async () => {
      if (tab.section !== "inside") return;
      const layers = pad.pen ? null : updateLayers();
      if (!tab.model) return; // the list of models is on its way
      if (this.#map.of !== tab.model.version) {
        this.#map = { of: tab.model.version, isDrawn: false };
        note("#map", "Making its map…");
        fill("#alike");
      }
      await layers; // they are waited for, and the two would share the cores
      updateMap();
    };
    reader.addEventListener("answer", update);
    reader.addEventListener("select", update);
  }

  /** @param {{reply?: string[], problem?: string}} outcome */
  #showLayers({ reply, problem }) {
    const old = find("#inside-panel .path");
    const [scrollLeft, hadFocus] = [old?.scrollLeft, old === document.activeElement];
    fill("#inside-panel", reply?.[0]);
    if (!reply) return note("#exhibits", problem ?? "Draw something, or press Sample.");
    fill("#exhibits", reply[1]);
    if (scrollLeft) find("#inside-panel .path").scrollLeft = scrollLeft;
    if (hadFocus) find("#inside-panel .path").focus({ preventScroll: true });
  }

  /** @param {{reply?: {map?: string, place?: number[], alike?: string}, problem?: string}} outcome */
  #showMap({ reply, problem = "" }) {
    this.#map.isDrawn = Boolean(reply);
    fill("#alike", reply?.alike);
    if (!reply) return note("#map", problem);
    const { map, place } = reply;
    if (map) fill("#map", map);
    const earlier = map ? [] : this.#trail.slice(-MAX_TRAIL);
    this.#trail = place ? [...earlier, place] : [];
    find("#map .trail").setAttribute("points", this.#trail.join(" "));
    find("#map .dot").setAttribute("visibility", place ? "visible" : "hidden");
    find("#map .dot").style.translate = place ? `${place[0]}px ${place[1]}px` : "";
    find("#map .dot").classList.toggle("travelling", earlier.length > 0);
  }
}
