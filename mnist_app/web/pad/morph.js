// Make `old`'s children like the `fresh` nodes, changing only what differs. A reply can come at any
// moment, and this way the focus, a click under way, scrolling and open sections all survive it.
// Elements marked `data-own` belong to the page's script.

function morph(old, fresh) {
  let place = old.firstChild;
  for (const wanted of [...fresh]) {
    const isAlike = (node) => node.nodeName === wanted.nodeName && node.id === wanted.id;
    let match = place;
    while (wanted.id && match && !isAlike(match)) match = match.nextSibling;
    if (match && isAlike(match)) {
      while (place !== match) place = removeAndAdvance(place);
      place = match.nextSibling;
      update(match, wanted);
    } else {
      old.insertBefore(wanted, place);
    }
  }
  while (place) place = removeAndAdvance(place);
}

// The nodes of HTML that the server has made.
function parsed(html) {
  return Object.assign(document.createElement("template"), { innerHTML: html }).content.childNodes;
}

function removeAndAdvance(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}

function update(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.matches("mnist-chart, [data-own]") && fresh.matches("mnist-chart, [data-own]")) return;
  const { value, checked } = fresh;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (name === "open" || old.getAttribute(name) === fresh.getAttribute(name)) continue;
    if (fresh.hasAttribute(name)) old.setAttribute(name, fresh.getAttribute(name));
    else old.removeAttribute(name);
  }
  old.onclick = fresh.onclick;
  morph(old, fresh.childNodes);
  if (old.matches("input, select") && old.value !== value) old.value = value;
  if (old.type === "checkbox") old.checked = checked;
}
