// Digits and filters as the figures take them. A copy of training/figures.py.

/** A BMP of bytes. A worker's canvas could make a PNG, but training would wait for each one.
 * @param {ArrayLike<number>} pixels */
export function dataUrl(pixels, width = 28) {
  const [height, stride, start] = [pixels.length / width, 4 * Math.ceil(0.75 * width), 54];
  const rows = new Uint8Array(height * stride);
  for (let i = 0; i < pixels.length; i++) {
    const at = Math.floor(i / width) * stride + 3 * (i % width);
    rows.fill(pixels[i], at, at + 3);
  }
  const fields = new Int32Array(13); // a negative height puts the top row first
  fields.set([start + rows.length, 0, start, 40, width, -height, 1 | (24 << 16)]);
  const bytes = String.fromCharCode(...new Uint8Array(fields.buffer));
  const picture = Array.from(rows, (byte) => String.fromCharCode(byte)).join("");
  return `data:image/bmp;base64,${btoa(`BM${bytes}${picture}`)}`;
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
  return Array.from({ length: Math.min(count, shape[0]) }, (_, unit) => {
    const sums = new Float32Array(size);
    for (let i = 0; i < channels * size; i++)
      sums[i % size] += Number(data[unit * channels * size + i]);
    const strongest = Math.max(1e-12, ...sums.map(Math.abs));
    const greys = sums.map((value) => 128 + (127 * value) / strongest);
    return dataUrl(greys, width);
  });
}
