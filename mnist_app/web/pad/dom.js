/** A new element. Its children are elements or text, and text is never taken for HTML.
 * @param {string} name @param {object} properties @param {(Node | string)[]} children */
export function tag(name, properties = {}, ...children) {
  const element = Object.assign(document.createElement(name), properties);
  element.append(...children);
  return element;
}

/** An element that is known to be there.
 * @param {string} selector @param {ParentNode} root */
export const find = (selector, root = document) =>
  /** @type {HTMLElement} */ (root.querySelector(selector));

/** @param {HTMLElement} canvas */
export const contextOf = (canvas) =>
  /** @type {CanvasRenderingContext2D} */ (
    /** @type {HTMLCanvasElement} */ (canvas).getContext("2d")
  );
