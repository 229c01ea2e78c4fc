/** Fetches the QR reader at start, since a fetch on first use would tell the server that a link is being scanned. */
import wasmUrl from 'zxing-wasm/reader/zxing_reader.wasm?url';
import { createQrReader, type QrReader } from './qr.ts';

let reader: QrReader | undefined;

/** Never rejects, and is never retried: without the reader, links can still be pasted. */
export async function loadQrReader(): Promise<void> {
  try {
    const response = await fetch(wasmUrl);
    if (response.ok) reader = createQrReader(await response.arrayBuffer());
  } catch {
    // The scanner says so when it is opened.
  }
}

export function loadedQrReader(): QrReader | undefined {
  return reader;
}
