// A safetensors file: the length of a JSON header, the header, and each tensor's bytes.

/** @typedef {{dtype: string, shape: number[],
 *   data: Float32Array | Float64Array | BigInt64Array | Int32Array | Uint8Array}} Weight */

const TYPES = [
  { dtype: "float32", code: "F32", Data: Float32Array },
  { dtype: "float64", code: "F64", Data: Float64Array },
  { dtype: "int64", code: "I64", Data: BigInt64Array },
  { dtype: "int32", code: "I32", Data: Int32Array },
  { dtype: "uint8", code: "U8", Data: Uint8Array },
  { dtype: "bool", code: "BOOL", Data: Uint8Array },
];

/** @param {Record<string, Weight>} weights */
export async function save(weights) {
  let end = 0;
  const entries = Object.entries(weights).map(([key, { dtype, shape, data }]) => {
    const { code } = TYPES.filter((type) => type.dtype === dtype)[0];
    end += data.byteLength;
    return [key, { dtype: code, shape, data_offsets: [end - data.byteLength, end] }];
  });
  const header = new TextEncoder().encode(JSON.stringify(Object.fromEntries(entries)));
  const padding = " ".repeat(-header.length & 7);
  const length = BigUint64Array.of(BigInt(header.length + padding.length));
  const tensors = Object.values(weights).map(({ data }) => data.slice());
  return new Uint8Array(await new Blob([length, header, padding, ...tensors]).arrayBuffer());
}

/** @param {Uint8Array} file @returns {Record<string, Weight>} */
export function load(file) {
  const bytes = file.slice().buffer;
  const start = 8 + Number(new DataView(bytes).getBigUint64(0, true));
  const header = JSON.parse(new TextDecoder().decode(bytes.slice(8, start)));
  const entries = Object.entries(header).map(([key, { dtype: code, shape, data_offsets: at }]) => {
    const { dtype, Data } = TYPES.filter((type) => type.code === code)[0];
    return [key, { dtype, shape, data: new Data(bytes.slice(start + at[0], start + at[1])) }];
  });
  return Object.fromEntries(entries);
}
