// What bytes may mean.

/** @param {number} byte */
export function byteClass(byte) {
  if (byte === 0) return "zero";
  if (byte === 0x20 || (byte >= 9 && byte <= 13)) return "space";
  if (byte < 0x20 || byte === 0x7f) return "control";
  return byte < 0x80 ? "ascii" : "high";
}

/** @param {number} byte */
export function glyph(byte) {
  if (byte >= 0x20 && byte < 0x7f) return String.fromCharCode(byte);
  return byte === 0x0a ? "↵" : "·";
}

/** @param {number} value @param {number} digits */
const float = (value, digits) => {
  const rounded = Number(value.toPrecision(digits));
  const plain = rounded === 0 || (Math.abs(rounded) >= 1e-4 && Math.abs(rounded) < 1e12);
  return plain ? String(rounded) : rounded.toExponential();
};

/** @type {[name: string, length: number, read: (view: DataView, little: boolean) => unknown][]} */
const READINGS = [
  ["u8", 1, (view) => view.getUint8(0)],
  ["i8", 1, (view) => view.getInt8(0)],
  ["u16", 2, (view, little) => view.getUint16(0, little)],
  ["i16", 2, (view, little) => view.getInt16(0, little)],
  ["u32", 4, (view, little) => view.getUint32(0, little)],
  ["i32", 4, (view, little) => view.getInt32(0, little)],
  ["u64", 8, (view, little) => view.getBigUint64(0, little)],
  ["i64", 8, (view, little) => view.getBigInt64(0, little)],
  ["f32", 4, (view, little) => float(view.getFloat32(0, little), 7)],
  ["f64", 8, (view, little) => float(view.getFloat64(0, little), 12)],
];

/**
 * The numbers that start at the first byte; null where the bytes run out.
 * @param {number[]} bytes
 * @param {boolean} littleEndian
 */
export function readings(bytes, littleEndian) {
  const view = new DataView(Uint8Array.from(bytes).buffer);
  return READINGS.map(([name, length, read]) => ({
    name,
    value: bytes.length < length ? null : String(read(view, littleEndian)),
  }));
}
