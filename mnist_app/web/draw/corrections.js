// Say what the selected digit really was, by its bar or its key, and it joins a collection.

const ONCE = { once: true };

function acceptCorrections(tab) {
  const { find, reader } = tab;
  const line = find(".result").appendChild(find(".correction"));
  const fineTune = find("#fine-tune-button");
  const ledger = new Ledger(line);
  const corrected = new Set(); // the collections that this visit has added to

  // Other classes need a collection of their own, or fine-tuning would mix them with digits.
  const collection = () =>
    areDigits(reader.answer.classes) ? "corrections" : `corrections-${tab.run}`;
  const strokes = () => reader.answer.digit?.strokes;
  const canCorrect = () => tab.model.ink && strokes()?.length > 0;

  async function correct(label) {
    // A key can be quicker than the server, and is meant for the ink as it is now.
    await tab.firstListed;
    if (reader.isWaiting) await new Promise((go) => reader.addEventListener("answer", go, ONCE));
    if (!canCorrect()) return;
    const name = collection();
    const report = ({ count }) => `Saved as ${label}. “${name}” has ${counted(count, "drawing")}.`;
    const changes = [{ label, strokes: strokes() }];
    if (await ledger.send("collect", name, { changes }, report)) corrected.add(name);
    fineTune.hidden = !corrected.has(collection());
  }

  function invite() {
    fineTune.hidden = !corrected.has(collection());
    line.hidden = !canCorrect() && fineTune.hidden;
    const how = areDigits(reader.answer.classes) ? "digit’s bar, or press its key" : "bar";
    ledger.forget(canCorrect() ? `Wrong? Click the right ${how}.` : "");
  }

  reader.answer.onCorrect = correct;
  reader.addEventListener("answer", invite);
  reader.addEventListener("select", invite);
  document.addEventListener("keydown", (event) => {
    const isForUs = tab.isVisible && !isTyping(event) && !event.repeat;
    if (isForUs && reader.answer.classes.includes(event.key)) correct(event.key);
  });
  fineTune.onclick = async ({ detail }) => {
    await ledger.settled;
    if (detail < 2) train({ from: tab.run, data: `collection:${collection()}` });
  };
}

function train(setup) {
  mnistApp.emit("train", { setup, start: true });
}
