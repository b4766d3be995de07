// MNIST, from the files that sharing/static_training.py writes: each has images, then labels.
import { fetchBytes, notLoaded, unsigned } from "./files.js";

export const PIXELS = 28 * 28;

/** @typedef {{images: Uint8Array, labels: Uint8Array}} Split */

/** The first `count` images of a split.
 * @param {string[]} urls @param {number} count @param {() => void} onFile
 * @returns {Promise<Split>} */
export async function loadSplit(urls, count, onFile) {
  const [images, labels] = [new Uint8Array(count * PIXELS), new Uint8Array(count)];
  let filled = 0;
  for (const url of urls) {
    const bytes = await unpacked(url);
    const size = bytes.length / (PIXELS + 1);
    const wanted = Math.min(size, count - filled);
    images.set(bytes.subarray(0, wanted * PIXELS), filled * PIXELS);
    labels.set(bytes.subarray(size * PIXELS, size * PIXELS + wanted), filled);
    filled += wanted;
    onFile();
  }
  return { images, labels };
}

/** @param {Split} split @param {number} row */
export const imageOf = ({ images }, row) => images.subarray(row * PIXELS, (row + 1) * PIXELS);

/** Where the browser keeps nothing for us, the file is simply fetched each time.
 * @param {string} url */
async function unpacked(url) {
  const cache = await (async () => caches.open("mnist-app"))().catch(() => null);
  const kept = await cache?.match(unsigned(url));
  const packed = kept ? await kept.blob() : new Blob([await fetchBytes(url)]);
  const stream = packed.stream().pipeThrough(new DecompressionStream("deflate"));
  const bytes = await new Response(stream).arrayBuffer().catch(() => null); // it has a checksum
  if (!bytes) throw notLoaded(url);
  if (!kept) await cache?.put(unsigned(url), new Response(packed)).catch(() => {});
  return new Uint8Array(bytes);
}
