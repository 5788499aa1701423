// Saving exports, and copying text.

import { size } from "www/lib/format.js";
import { announce, backend, complain, state } from "www/model/state.js";

/** @import { ExportFormat, Subject } from "../wire.js" */

/** The downloads that are being fetched, so that a second click on a slow one does not start it again. */
const underWay = new Set();

/** @param {ExportFormat} format @param {Subject} [of] */
export async function download(format, of = { kind: "best" }) {
  const wanted = JSON.stringify([state.joins, format, of]);
  if (underWay.has(wanted)) return announce("That download is being prepared.");
  underWay.add(wanted);
  try {
    const fetchChunk = (/** @type {string | null} */ next) =>
      backend.ask({ kind: "export", format, of, next });
    let chunk = await fetchChunk(null);
    // The chunks are kept as blobs, which the browser may move to disk.
    const parts = [new Blob([fromBase64(chunk.data)])];
    while (chunk.next !== null) {
      const received = parts.reduce((sum, part) => sum + part.size, 0);
      announce(`Fetching ${chunk.name}: ${size(received)} of ${size(chunk.size)}`);
      chunk = await fetchChunk(chunk.next);
      parts.push(new Blob([fromBase64(chunk.data)]));
    }
    const href = URL.createObjectURL(new Blob(parts, { type: "application/octet-stream" }));
    Object.assign(document.createElement("a"), { href, download: chunk.name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  } catch (error) {
    complain(error);
  } finally {
    underWay.delete(wanted);
  }
}

/** @param {string} text */
function fromBase64(text) {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = binary.charCodeAt(index);
  return bytes;
}

/**
 * Copies the text of an element. Without a clipboard, as over plain HTTP, it is left selected.
 * @param {Element} element
 */
export async function copyFrom(element) {
  try {
    await navigator.clipboard.writeText(element.textContent ?? "");
    announce("Copied.");
  } catch {
    getSelection()?.selectAllChildren(element);
    announce("Selected: press Ctrl+C to copy.");
  }
}
