/** Hands bytes to the browser to save. */

/** Long enough for the browser to have asked where. */
const KEPT_MS = 120_000;

/** The type is never the sender's: a page or an SVG opened from a blob's address would run as this site. */
export function download(name: string, bytes: Uint8Array): void {
  const blob = new Blob([bytes as Uint8Array<ArrayBuffer>], { type: 'application/octet-stream' });
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement('a'), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEPT_MS);
}
