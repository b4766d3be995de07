// The pad as a Gradio component, whose value is its strokes. See ui/components/pad.py.
import { Pad } from "./canvas.js";

/** @param {HTMLElement} element
 * @param {{value: import("./canvas.js").Strokes | null}} props
 * @param {(name: string, callback: () => void) => void} watch */
export function mount(element, props, watch) {
  const pad = new Pad(element);
  const show = () => {
    const strokes = JSON.stringify(props.value || []);
    if (strokes !== JSON.stringify(pad.strokes)) pad.set({ strokes: JSON.parse(strokes) });
  };
  show();
  watch("value", show);
  pad.addEventListener("ink", () => {
    // After the other listeners, so that their requests need not wait for Gradio to redraw.
    setTimeout(() => {
      const strokes = JSON.stringify(pad.strokes);
      if (strokes !== JSON.stringify(props.value || [])) props.value = JSON.parse(strokes);
    });
  });
  Object.assign(element, { pad }).classList.add("digit-pad");
}
