/** The densest code that the page shows can be read from an ordinary camera. */
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { describe, expect, it } from 'vitest';
import { createQrReader, qrModules } from '../../src/ui/links/qr.ts';
import { photograph, type Shot, seededRandom } from './camera.ts';

const wasm = readFileSync(createRequire(import.meta.url).resolve('zxing-wasm/reader/zxing_reader.wasm'));
const read = createQrReader(new Uint8Array(wasm).buffer);

const random = seededRandom(1);
const body = Buffer.from(Array.from({ length: 1500 }, () => random() * 256)).toString('base64url');
const link = `https://192.168.1.20:8443/#invite.${body}`.slice(0, 2000);
const modules = qrModules(link);

const CAMERAS = [
  { width: 1280, height: 720, fill: 0.65, barrel: 0.02 },
  { width: 1920, height: 1080, fill: 0.6, barrel: 0.02 },
];
const POSES = [
  { rollDegrees: 2, keystone: 0.03 },
  { rollDegrees: -7, keystone: 0.1 },
  { rollDegrees: 12, keystone: -0.15 },
  { rollDegrees: 93, keystone: 0.06 },
];
const SHOTS: Shot[] = CAMERAS.flatMap((camera) => POSES.map((pose) => ({ ...camera, ...pose })));

describe('a 2,000-character link', () => {
  it.each(SHOTS)('is read at $height lines, rolled by $rollDegrees degrees', async (shot) => {
    const text = await read(photograph(modules, shot, seededRandom(2)));
    expect(text).toBe(link);
    expect(text).toHaveLength(2000);
  });

  it('reads as nothing, not as other text, from too far away', async () => {
    const shot = { width: 640, height: 480, fill: 0.3, barrel: 0, rollDegrees: 5, keystone: 0 };
    expect(await read(photograph(modules, shot, seededRandom(2)))).toBeUndefined();
  });
});
