// Shows a reading: {text, unsure, digits: [{digit, probabilities, unsure, pixels}]}.

class Answer {
  // onSelect() is called when the person picks another digit of a number.
  constructor(root, onSelect = () => {}) {
    this.find = (selector) => root.querySelector(selector);
    this.onSelect = onSelect;
    this.selected = 0;
    const bar = (_, digit) =>
      `<li><span>${digit}</span><span class="track"><span class="fill"></span></span><span></span></li>`;
    this.find(".bars").innerHTML = Array.from({ length: 10 }, bar).join("");
    this.clear();
  }

  clear(remark = "The answer appears as you draw.", isProblem = false) {
    this.show({ text: null, unsure: false, digits: [] });
    this.find(".remark").textContent = remark;
    this.find(".remark").classList.toggle("problem", isProblem);
  }

  show({ text, unsure, digits }) {
    if (digits.length !== this.digits?.length) this.selected = Math.max(0, digits.length - 1);
    this.digits = digits;

    const answer = this.find("#answer");
    const doubt = digits.length > 1 ? "Not sure this is a number" : "Not sure this is a digit";
    answer.textContent = unsure ? doubt : (text ?? "").replaceAll(" ", "\n");
    answer.className = unsure ? "words" : digits.length > 4 ? "long" : "";
    this.find(".remark").textContent = unsure ? `Best guess: ${text}` : "";
    this.find(".remark").classList.remove("problem");

    const buttons = digits.map(({ digit, unsure }, index) => {
      const button = document.createElement("button");
      button.textContent = digit + (unsure ? "?" : "");
      button.onclick = () => {
        this.selected = index;
        this.showSelected();
        this.onSelect();
      };
      return button;
    });
    this.find(".digits").replaceChildren(...(digits.length > 1 ? buttons : []));
    this.showSelected();
  }

  showSelected() {
    const chosen = this.digits[this.selected];
    [...this.find(".digits").children].forEach((button, index) =>
      button.setAttribute("aria-pressed", index === this.selected),
    );
    [...this.find(".bars").children].forEach((bar, digit) => {
      const percent = 100 * (chosen?.probabilities[digit] ?? 0);
      bar.classList.toggle("top", digit === chosen?.digit);
      bar.querySelector(".fill").style.width = `${percent}%`;
      // Rounding must not claim a certainty that the model does not have.
      bar.lastChild.textContent = chosen ? `${Math.min(percent, 99.9).toFixed(1)}%` : "";
    });
    const image = new ImageData(28, 28);
    chosen?.pixels.forEach((ink, index) => image.data.set([ink, ink, ink, 255], 4 * index));
    this.find(".seen").getContext("2d").putImageData(image, 0, 0);
  }
}
