// The pad in a notebook. ui/widget.py puts PAD (pad.html) and the scripts of web/pad before this.

const PATIENCE = 20_000; // milliseconds
const NO_ANSWER = "The kernel is busy, or has restarted. If it has, run this cell again.";

function render({ model, el }) {
  el.classList.add("mnist-pad");
  el.innerHTML = `${PAD}<p class="scaling"></p>`;
  const waiting = new Map(); // each question's id, to the function that takes its reply

  const reader = new Reader(el, async (strokes) => {
    const id = Math.random(); // every view of this widget hears every reply
    const reply = await new Promise((resolve) => {
      waiting.set(id, resolve);
      setTimeout(resolve, PATIENCE, { error: NO_ANSWER });
      model.send({ id, strokes });
    });
    waiting.delete(id);
    if (reply.error) throw new Error(reply.error);
    return reply.reading;
  });

  function describe() {
    const { warning, scaling } = model.get("about");
    el.querySelector(".scaling").textContent = warning ? "" : `Pixels are scaled to ${scaling}.`;
    reader.use({ warning });
  }

  model.on("msg:custom", (reply) => waiting.get(reply.id)?.(reply));
  model.on("change:about", describe);
  describe();
}

export default { render };
