// Digits and filters as the figures take them. A copy of training/figures.py.

/** A PNG of bytes. @param {ArrayLike<number>} pixels */
export async function dataUrl(pixels, width = 28) {
  const image = new ImageData(width, pixels.length / width);
  for (let i = 0; i < pixels.length; i++) image.data.fill(pixels[i], 4 * i, 4 * i + 3);
  for (let i = 0; i < pixels.length; i++) image.data[4 * i + 3] = 255;
  const canvas = new OffscreenCanvas(image.width, image.height);
  canvas.getContext("2d", { willReadFrequently: true })?.putImageData(image, 0, 0);
  const png = new Uint8Array(await (await canvas.convertToBlob()).arrayBuffer());
  return `data:image/png;base64,${btoa(String.fromCharCode(...png))}`;
}

/** Zero is grey, and each filter's strongest weight is white or black.
 * @param {import("./safetensors.js").Weight | undefined} weight of a convolution, or of a
 *   linear layer that sees a square image @param {number} count */
export function filtersOf(weight, count) {
  if (!weight) return [];
  const { shape, data } = weight;
  const [channels, width] = shape.length === 4 ? [shape[1], shape[3]] : [1, Math.sqrt(shape[1])];
  if (!Number.isInteger(width)) return [];
  const size = data.length / shape[0] / channels;
  const pictures = Array.from({ length: Math.min(count, shape[0]) }, (_, unit) => {
    const sums = new Float32Array(size);
    for (let i = 0; i < channels * size; i++)
      sums[i % size] += Number(data[unit * channels * size + i]);
    const strongest = Math.max(1e-12, ...sums.map(Math.abs));
    const greys = sums.map((value) => 128 + (127 * value) / strongest);
    return dataUrl(greys, width);
  });
  return Promise.all(pictures);
}
