// Fetch the page's files and onnxruntime's. One that fails to load is named.

/** @typedef {typeof import("onnxruntime-web")} Ort */
/** @typedef {{script: string, mjs: string, wasm: string}} Runtime the address of each file */

/** The address of one of the page's own files. A private Space signs the page's address, and
 * wants that with each request, since Safari gives a frame no cookies.
 * @param {string} file @param {string} page */
export function addressOf(file, page = location.href) {
  const [url, sign] = [new URL(file, page), new URL(page).searchParams.get("__sign")];
  if (sign) url.searchParams.set("__sign", sign);
  return url.href;
}

/** @param {string} url */
export const unsigned = (url) => url.split("?")[0];

/** @param {string} url */
export const notLoaded = (url) =>
  new Error(`${unsigned(url)} could not be loaded. Check your connection, then try again.`);

/** @param {string} url @param {RequestInit} options */
export async function fetchBytes(url, options = {}) {
  try {
    const response = await fetch(url, options);
    if (response.ok) return new Uint8Array(await response.arrayBuffer());
  } catch {}
  throw notLoaded(url);
}

/** A browser refuses a script that is served as plain text, but a Blob has the type it is given.
 * @param {BlobPart} content */
export const blobUrl = (content, type = "text/javascript") =>
  URL.createObjectURL(new Blob([content], { type }));

/** @param {Record<keyof Runtime, {url: string, integrity: string}>} files
 * @returns {Promise<Runtime>} copies in memory, which the page and its workers share */
export async function fetchRuntime(files) {
  const [script, mjs, wasm] = await Promise.all(
    [files.script, files.mjs, files.wasm].map(({ url, integrity }) =>
      fetchBytes(url, { integrity }),
    ),
  );
  return { script: blobUrl(script), mjs: blobUrl(mjs), wasm: blobUrl(wasm, "application/wasm") };
}

/** @param {Runtime} runtime @returns {Promise<Ort>} */
export async function startRuntime({ script, mjs, wasm }) {
  const ort = await import(script);
  // More threads need cross-origin isolation, which a page in a frame does not get.
  Object.assign(ort.env.wasm, { wasmPaths: { mjs, wasm }, numThreads: 1 });
  return ort;
}
