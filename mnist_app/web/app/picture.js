// Ways to give the pad a picture: choose a file, paste, drop, or take a photo.

function acceptPictures(root, onPicture, onProblem) {
  root.querySelector(".tools").insertAdjacentHTML(
    "beforeend",
    `<button type="button" id="picture-button" title="Or paste or drop one">Picture</button>
     <button type="button" id="camera-button">Camera</button>
     <input type="file" accept="image/*,.heic,.heif" aria-label="Picture of digits" hidden>
     <dialog aria-label="Camera">
       <video autoplay playsinline muted></video>
       <form method="dialog" class="tools"><button value="take">Take photo</button><button value="">Cancel</button></form>
     </dialog>`,
  );
  const [input, dialog, video] = ["input", "dialog", "video"].map((tag) => root.querySelector(tag));
  const take = (files) => files[0] && onPicture(files[0]);

  root.querySelector("#picture-button").onclick = () => input.click();
  input.onchange = () => {
    take(input.files);
    input.value = ""; // or choosing the same file again would do nothing
  };
  document.addEventListener("paste", (event) => root.offsetParent && take(event.clipboardData.files));
  root.ondragover = (event) => event.preventDefault();
  root.ondrop = (event) => {
    event.preventDefault();
    take(event.dataTransfer.files);
  };

  root.querySelector("#camera-button").onclick = async () => {
    try {
      const wanted = { facingMode: "environment", width: { ideal: 1920 } };
      video.srcObject = await navigator.mediaDevices.getUserMedia({ video: wanted });
      dialog.returnValue = "";
      dialog.showModal();
    } catch {
      onProblem("The camera is not available here. Use Picture instead.");
    }
  };
  dialog.onclose = () => {
    if (dialog.returnValue === "take" && video.videoWidth) {
      const frame = new OffscreenCanvas(video.videoWidth, video.videoHeight);
      frame.getContext("2d").drawImage(video, 0, 0);
      frame.convertToBlob({ type: "image/jpeg", quality: 0.95 }).then(onPicture);
    }
    video.srcObject.getTracks().forEach((track) => track.stop());
  };
}

// Paint a picture as large as fits, with a labelled box around each digit that was found.
function paintPicture(context, image, digits, selected) {
  const { width, height } = context.canvas;
  const unit = devicePixelRatio;
  const scale = Math.min(width / image.width, height / image.height);
  context.translate((width - image.width * scale) / 2, (height - image.height * scale) / 2);
  context.drawImage(image, 0, 0, image.width * scale, image.height * scale);
  Object.assign(context, { strokeStyle: "#6366f1", font: `bold ${13 * unit}px sans-serif` });

  digits.forEach(({ box, digit, unsure }, index) => {
    const [left, top, right, bottom] = box.map((edge, i) => edge * scale + (i < 2 ? -6 : 6) * unit);
    context.lineWidth = (index === selected ? 3 : 1.5) * unit;
    context.strokeRect(left, top, right - left, bottom - top);
    const [label, y] = [digit + (unsure ? "?" : ""), Math.max(0, top - 16 * unit)];
    context.fillStyle = "#4f46e5";
    context.fillRect(left, y, context.measureText(label).width + 8 * unit, 16 * unit);
    context.fillStyle = "#fff";
    context.fillText(label, left + 4 * unit, y + 13 * unit);
  });
}
