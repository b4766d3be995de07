// Connects the pad to the server. Gradio supplies `element`; Python supplies `LIMITS`.

const app = window.mnistApp;
const answer = new Answer(element, () => {
  pad.paint();
  refreshPanels();
});
const pad = new Pad(element, (drawing) => (drawing ? readSoon() : read()));
element.querySelector(".hint").textContent = "Draw a digit or a number here";

let picture = null; // {file, image}: shown in place of strokes while pad.backdrop is set
let newest = 0; // only the answer to the newest request may be shown
let midStroke = null; // the timer or the request of a mid-stroke reading
let pause = 150;

async function post(path, body) {
  const headers = { "X-Run": encodeURIComponent(app.run ?? ""), "X-Token": app.token };
  let response;
  try {
    response = await fetch(`gradio_api/mnist/${path}`, { method: "POST", headers, body });
  } catch {
    throw new Error("The server cannot be reached.");
  }
  if (!response.ok) throw new Error(response.status < 500 ? await response.text() : "The server failed.");
  return response.json();
}

async function readPicture({ file }) {
  if (file.size > LIMITS.bytes) throw new Error(`The picture is larger than ${LIMITS.bytes / 1e6} MB.`);
  answer.clear("Reading the picture…");
  const reading = await post("picture", file);
  const image = Object.assign(new Image(), { src: reading.picture });
  await image.decode();
  return { ...reading, image };
}

async function read() {
  const request = ++newest;
  try {
    if (pad.backdrop) {
      const reading = await readPicture(picture);
      if (request !== newest) return;
      picture.image = reading.image;
      reading.text ? answer.show(reading) : answer.clear("No ink was found in this picture.", true);
      pad.paint();
    } else if (pad.strokes.length) {
      const reading = await post("strokes", JSON.stringify(pad.strokes));
      if (request !== newest) return;
      answer.show(reading);
    } else {
      answer.clear();
    }
  } catch (error) {
    if (request === newest) answer.clear(error.message, true);
  }
  if (pad.pointer === null) refreshPanels();
}

// While the pen is down, ask less often the busier the server is.
function readSoon() {
  midStroke ??= setTimeout(async () => {
    const started = performance.now();
    if (pad.pointer !== null) await read();
    pause = Math.min(2000, Math.max(150, 10 * (performance.now() - started)));
    midStroke = null;
  }, pause);
}

// The two accordions below the pad. One that is closed asks the server nothing.
function refreshPanels() {
  for (const name of ["compare", "inside"]) {
    const panel = document.querySelector(`#${name}-panel`);
    if (!panel?.offsetParent) continue;
    const request = (panel.request = {});
    const show = (html) => panel.request === request && (panel.innerHTML = html);
    const digits = name === "inside" ? [answer.digits[answer.selected]] : answer.digits;
    if (!answer.digits.length) {
      show('<p class="muted">Draw a digit first.</p>');
    } else {
      const images = digits.map(({ pixels }) => pixels);
      post(name, JSON.stringify({ images, runs: app.compare })).then(show, (error) => {
        if (panel.request === request) panel.textContent = error.message;
      });
    }
  }
}

function showPicture(file) {
  picture = { file, image: null };
  pad.set([], (context) => picture.image && paintPicture(context, picture.image, answer.digits, answer.selected));
}

acceptPictures(element, showPicture, (problem) => answer.clear(problem, true));
Object.assign(app, { read, refreshPanels });
