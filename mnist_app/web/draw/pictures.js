// Ways to give the pad a picture: choose a file, paste, drop, take a photo, or ask for a sample.
// A picture is {file}. Its first reading adds the `image` to show, and the server's `key` to it.

function acceptPictures(tab) {
  const { find, root, reader } = tab;
  find(".tools").append(find(".picture-tools").content);

  function open(file) {
    const limit = Number(root.dataset.mostBytes);
    if (file?.size > limit) reader.answer.say(`The file is larger than ${limit / 1e6} MB.`, true);
    else if (file && tab.section !== "teach") reader.open({ file });
  }

  const input = find("#picture-file");
  find("#picture-button").onclick = () => input.click();
  input.onchange = () => {
    open(input.files[0]);
    input.value = ""; // or choosing the same file again would do nothing
  };
  document.addEventListener("paste", (event) => tab.isVisible && open(event.clipboardData.files[0]));
  root.addEventListener("dragover", (event) => event.preventDefault());
  root.addEventListener("drop", (event) => {
    event.preventDefault();
    open(event.dataTransfer.files[0]);
  });
  acceptPhotos(find("#camera-button"), find(".camera"), open, () =>
    reader.answer.say("The camera is not available here. Use Picture instead.", true),
  );
}

function acceptPhotos(button, dialog, onPhoto, onRefusal) {
  const video = dialog.querySelector("video");
  let isOn = false; // from the click, since asking for the camera takes a while
  button.onclick = async () => {
    if (isOn) return;
    isOn = true;
    try {
      const wanted = { facingMode: "environment", width: { ideal: 1920 } };
      video.srcObject = await navigator.mediaDevices.getUserMedia({ video: wanted });
    } catch {
      isOn = false;
      return onRefusal();
    }
    dialog.returnValue = "";
    dialog.showModal();
  };
  // The second click of a double click on Camera is not meant for the dialog.
  dialog.addEventListener("click", (event) => event.detail > 1 && event.preventDefault());
  dialog.onclose = () => {
    if (dialog.returnValue === "take" && video.videoWidth) {
      const frame = new OffscreenCanvas(video.videoWidth, video.videoHeight);
      frame.getContext("2d").drawImage(video, 0, 0);
      frame.convertToBlob({ type: "image/jpeg", quality: 0.95 }).then(onPhoto);
    }
    video.srcObject.getTracks().forEach((track) => track.stop());
    isOn = false;
  };
}

// The file travels only if the server no longer has it, prepared for this kind of model.
async function readPicture(picture, details, ink, signal) {
  if (picture.key && picture.ink === ink) {
    const reading = await mnistApp.post("traced", { key: picture.key }, details, signal);
    if (reading) return reading;
  }
  const reading = await mnistApp.post("picture", picture.file, details, signal);
  const image = Object.assign(new Image(), { src: reading.picture });
  await image.decode();
  Object.assign(picture, { image, ink, key: reading.key });
  return reading;
}

async function showSample({ reader, run }, number) {
  try {
    const { url, label } = await mnistApp.post("sample", { number }, { run });
    await reader.open({ file: await (await fetch(url)).blob(), label });
  } catch (error) {
    reader.answer.say(error.message, true);
  }
}
