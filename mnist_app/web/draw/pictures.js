// Ways to give the pad a picture: choose a file, paste, drop, take a photo, or name a test image.
import * as app from "../app/app.js";
import { find } from "../pad/dom.js";

/** @param {import("./tab.js").DrawTab} tab @param {number} maxBytes */
export function acceptPictures(tab, maxBytes) {
  const { root, reader } = tab;

  /** @param {Blob | undefined} file */
  function open(file) {
    if (!file || tab.section === "teach") return;
    if (file.size <= maxBytes) reader.open({ file });
    else reader.answer.say(`The file is larger than ${maxBytes / 1e6} MB.`, true);
  }

  addEventListener("paste", (event) => tab.isVisible && open(event.clipboardData?.files[0]));
  root.ondragover = (event) => event.preventDefault();
  root.ondrop = (event) => {
    event.preventDefault();
    open(event.dataTransfer?.files[0]);
  };
  const refuse = () => reader.answer.say("The camera is not available here. Use Picture.", true);
  return {
    choose: fileChooser("#picture-file", ([file]) => open(file)),
    photograph: () => takePhoto().then(open, refuse),
    /** @param {string} text */
    openTestImage(text) {
      if (/^\s*\d{1,9}\s*$/.test(text)) reader.open({ number: Number(text) });
      else app.refuse("Type a test image’s number, such as 0 or 115.");
    },
  };
}

/** A function that asks for files. Gradio's own upload would write them to the server's disk.
 * @param {string} selector @param {(files: File[]) => void} onFiles */
export function fileChooser(selector, onFiles) {
  const input = /** @type {HTMLInputElement} */ (find(selector));
  input.onchange = () => {
    onFiles([...(input.files ?? [])]);
    input.value = ""; // or choosing the same file again would do nothing
  };
  return () => input.click();
}

async function takePhoto() {
  const dialog = /** @type {HTMLDialogElement} */ (find("#draw .camera"));
  const video = /** @type {HTMLVideoElement} */ (find("video", dialog));
  const wanted = { facingMode: "environment", width: { ideal: 1920 } };
  const stream = await navigator.mediaDevices.getUserMedia({ video: wanted });
  try {
    if (dialog.open) return; // the button was pressed twice
    video.srcObject = stream;
    dialog.returnValue = "";
    dialog.showModal();
    await new Promise((resume) => dialog.addEventListener("close", resume, { once: true }));
    if (!dialog.returnValue || !video.videoWidth) return;
    const frame = new OffscreenCanvas(video.videoWidth, video.videoHeight);
    frame.getContext("2d")?.drawImage(video, 0, 0);
    return frame.convertToBlob({ type: "image/jpeg", quality: 0.95 });
  } finally {
    for (const track of stream.getTracks()) track.stop();
  }
}

/** The file travels only if the server no longer has it, prepared for this kind of model.
 * @param {import("../pad/canvas.js").Picture} picture
 * @param {Record<string, string | number>} details
 * @param {boolean} ink @param {AbortSignal | null} signal */
export async function readPicture(picture, details, ink, signal) {
  const { number, any } = picture;
  if (!picture.file && !picture.pixels) {
    Object.assign(picture, await app.post("sample", { number, any }, details, signal));
  }
  if (picture.key && picture.ink === ink) {
    const reading = await app.post("traced", { key: picture.key }, details, signal);
    if (reading) return reading;
  }
  const pixels = [...atob(picture.pixels ?? "")].map((letter) => letter.charCodeAt(0));
  const reading = await (picture.file
    ? app.post("picture", picture.file, details, signal)
    : app.post("image", { pixels }, details, signal));
  const image = Object.assign(new Image(), { src: reading.picture });
  await image.decode();
  Object.assign(picture, { image, ink, key: reading.key });
  return reading;
}
