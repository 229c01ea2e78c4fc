/** Photographs a QR code on a screen as a hand-held camera would: askew, bent by the lens, soft and noisy. */
import type { Frame } from '../../src/ui/links/qr.ts';

export interface Shot {
  readonly width: number;
  readonly height: number;
  /** The code's side as a share of the frame's height. */
  readonly fill: number;
  readonly rollDegrees: number;
  /** How much nearer the right edge is than the left, as a share of the distance. */
  readonly keystone: number;
  /** Barrel distortion at half a frame's height from the centre, as a share of that radius. */
  readonly barrel: number;
}

/** A repeatable stream of numbers in [0, 1). */
export function seededRandom(seed: number): () => number {
  let state = seed;
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
}

function project(modules: boolean[][], shot: Shot): Float32Array {
  const { width, height } = shot;
  const cos = Math.cos((shot.rollDegrees * Math.PI) / 180);
  const sin = Math.sin((shot.rollDegrees * Math.PI) / 180);
  const brightness = (x: number, y: number): number => {
    const dx = (x - width / 2) / height;
    const dy = (y - height / 2) / height;
    const scale = (1 + shot.barrel * 4 * (dx * dx + dy * dy)) / shot.fill;
    const u = (dx * cos + dy * sin) * scale;
    const v = (dy * cos - dx * sin) * scale;
    const depth = 1 + shot.keystone * u;
    const column = Math.floor((u / depth + 0.5) * modules.length);
    const row = Math.floor((v / depth + 0.5) * modules.length);
    if (Math.min(row, column) < 0 || Math.max(row, column) >= modules.length) return 90;
    return modules[row]?.[column] ? 45 : 215;
  };
  const light = new Float32Array(width * height);
  for (let y = 0; y < height; y++) {
    for (let x = 0; x < width; x++) {
      const top = brightness(x + 0.25, y + 0.25) + brightness(x + 0.75, y + 0.25);
      const bottom = brightness(x + 0.25, y + 0.75) + brightness(x + 0.75, y + 0.75);
      light[y * width + x] = (top + bottom) / 4;
    }
  }
  return light;
}

function blur(light: Float32Array, stride: number): Float32Array {
  return light.map(
    (here, at) => (2 * here + (light[at - stride] ?? here) + (light[at + stride] ?? here)) / 4,
  );
}

export function photograph(modules: boolean[][], shot: Shot, random: () => number): Frame {
  const { width, height } = shot;
  const light = blur(blur(project(modules, shot), 1), width);
  const data = new Uint8ClampedArray(width * height * 4).fill(255);
  light.forEach((value, at) => {
    const shade = 1 - (0.35 * (at % width)) / width;
    const noise = 16 * (random() - random());
    data.fill(value * shade + noise, at * 4, at * 4 + 3);
  });
  return { width, height, data };
}
