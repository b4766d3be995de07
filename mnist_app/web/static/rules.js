// The constants of the Python modules that these scripts copy. The export writes them in the page.
import { find } from "../pad/dom.js";

export const settings = JSON.parse(find("#settings").textContent ?? "");
export default settings.rules;
