/**
 * Turns a link into QR modules, and a camera frame back into text. Links fill about 150 modules a side, where
 * `qr`'s own decoder misses a third of the frames that ZXing reads.
 */
import encodeQR from 'qr';
import { prepareZXingModule, readBarcodes } from 'zxing-wasm/reader';

/** RGBA pixels, as in `ImageData`. */
export interface Frame {
  readonly width: number;
  readonly height: number;
  readonly data: Uint8ClampedArray;
}

/** Resolves with the text of the QR code in a frame, if one can be read. */
export type QrReader = (frame: Frame) => Promise<string | undefined>;

/**
 * Rows of modules, true where dark, with the standard's quiet zone of four.
 * A screen has no scratches, so the lowest error correction, which gives the largest modules, scans best.
 */
export function qrModules(text: string): boolean[][] {
  return encodeQR(text, 'raw', { ecc: 'low', border: 4 });
}

/** Takes ZXing's WebAssembly as bytes. Left to itself, the library would fetch it from a CDN. */
export function createQrReader(wasmBinary: ArrayBuffer): QrReader {
  prepareZXingModule({ overrides: { wasmBinary, locateFile: (name: string) => name } });
  return async (frame) => {
    const [found] = await readBarcodes(frame as ImageData, { formats: ['QRCode'], maxNumberOfSymbols: 1 });
    return found?.text;
  };
}
