// Look inside: the server draws the selected digit's way through the model.

function followInside(tab) {
  const { reader } = tab;
  const panel = tab.find("#inside-panel");
  const note = (text) => tag("p", { className: "muted" }, text);

  // Puts the server's HTML, or else its complaint, where `place()` says.
  async function fill(route, place) {
    const { digit } = reader.answer;
    try {
      const html = await mnistApp.post(route, { pixels: digit.pixels }, { run: tab.run });
      if (reader.answer.digit && place()) morph(place(), parsed(html));
    } catch (error) {
      if (reader.answer.digit) place()?.replaceChildren(note(error.message));
    }
  }

  // Apart, because the first search of a model's examples takes a second or two.
  const alike = () => panel.querySelector(".alike div");
  const showAlike = oneAtATime(async () => {
    if (!alike()?.hasChildNodes()) alike()?.append(note("Searching…"));
    if (reader.answer.digit) await fill("alike", alike);
  });

  const show = oneAtATime(async () => {
    if (tab.section !== "inside") return;
    if (!reader.answer.digit) {
      if (!reader.isWaiting) panel.replaceChildren(note("Draw something, or press Sample."));
      return;
    }
    await fill("inside", () => panel);
    showAlike();
  });

  tab.addEventListener("section", show);
  reader.addEventListener("answer", show);
  reader.addEventListener("select", show);
}
