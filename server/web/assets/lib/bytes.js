// Files between the wire, the disk and the page.

/** @import { Attachment, WireFile } from "../types.js" */

/**
 * Encodes an attached file, byte for byte.
 * @param {Attachment} file
 * @returns {Promise<WireFile>}
 */
export function read({ name, blob }) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onerror = () => reject(reader.error);
    reader.onload = () => {
      const url = String(reader.result);
      resolve({ name, content: blob.size ? url.slice(url.lastIndexOf(",") + 1) : "", encoding: "base64" });
    };
    reader.readAsDataURL(blob);
  });
}

/**
 * Returns a file's bytes, or only its first ones, at a cost that does not grow with the rest.
 * @param {WireFile} file
 */
export function bytesOf(file, most = Number.POSITIVE_INFINITY) {
  if (file.encoding !== "base64") return new TextEncoder().encode(file.content.slice(0, most)).subarray(0, most);
  const binary = atob(file.content.slice(0, Math.ceil(most / 3) * 4));
  const bytes = new Uint8Array(Math.min(binary.length, most));
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return bytes;
}

/** @param {WireFile} file */
export const blobOf = (file) => new Blob([bytesOf(file)]);

/**
 * @param {Blob} a
 * @param {Blob} b
 */
export async function sameBytes(a, b) {
  if (a.size !== b.size) return false;
  const step = 4 << 20;
  for (let at = 0; at < a.size; at += step) {
    const part = async (/** @type {Blob} */ blob) => new Uint8Array(await blob.slice(at, at + step).arrayBuffer());
    const [first, second] = await Promise.all([part(a), part(b)]);
    if (first.some((byte, i) => byte !== second[i])) return false;
  }
  return true;
}

/** @param {WireFile} file */
export function sizeOf(file) {
  if (file.size !== undefined) return file.size;
  if (file.encoding !== "base64") return bytesOf(file).length;
  return (file.content.length / 4) * 3 - (file.content.slice(-2).split("=").length - 1);
}

/**
 * A data: URL has no origin, so even opened on its own it cannot reach the page or its key.
 * @param {WireFile} file
 * @param {string} type
 */
export function dataURL(file, type) {
  if (file.encoding === "base64") return `data:${type};base64,${file.content}`;
  return `data:${type};charset=utf-8,${encodeURIComponent(file.content)}`;
}

/**
 * Saves a file. Its type is always opaque, so that the browser never renders it.
 * @param {string} name
 * @param {Blob} blob
 */
export function save(name, blob) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([blob], { type: "application/octet-stream" }));
  link.download = name.slice(name.lastIndexOf("/") + 1);
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** @param {WireFile} file */
export const download = (file) => save(file.name, blobOf(file));

/**
 * Decodes text as editors and spreadsheets save it: UTF-8, UTF-16, or else Windows-1252.
 * @param {Uint8Array} bytes
 * @param {boolean} cut whether more follows, so that the last character may be incomplete
 */
export function decode(bytes, cut) {
  const head = bytes.subarray(0, 512);
  const zeros = (/** @type {number} */ parity) => head.filter((byte, i) => byte === 0 && i % 2 === parity).length;
  const mark = (bytes[0] << 8) | bytes[1];
  let encoding = "utf-8";
  if (mark === 0xfffe || (mark !== 0xfeff && zeros(1) > head.length / 8)) encoding = "utf-16le";
  else if (mark === 0xfeff || zeros(0) > head.length / 8) encoding = "utf-16be";
  try {
    return new TextDecoder(encoding, { fatal: encoding === "utf-8" }).decode(bytes, { stream: cut });
  } catch {
    return new TextDecoder("windows-1252").decode(bytes);
  }
}
