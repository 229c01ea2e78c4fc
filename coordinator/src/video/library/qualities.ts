/** The qualities that a library can have. Each fixes a chunk size, and so the bit rate of every title. */
import { CHUNK_MS, type Quality } from '@sotto/shared/video/catalogue';

export interface Rung extends Quality {
  /** The picture is shrunk to fit these, whichever way up it is. */
  readonly longSide: number;
  readonly shortSide: number;
  readonly soundBitsPerSecond: number;
}

export const RUNGS = {
  '240p': { name: '240p', chunkBytes: 49_152, longSide: 426, shortSide: 240, soundBitsPerSecond: 48_000 },
  '360p': { name: '360p', chunkBytes: 98_304, longSide: 640, shortSide: 360, soundBitsPerSecond: 64_000 },
  '480p': { name: '480p', chunkBytes: 163_840, longSide: 854, shortSide: 480, soundBitsPerSecond: 96_000 },
  '720p': { name: '720p', chunkBytes: 311_296, longSide: 1280, shortSide: 720, soundBitsPerSecond: 128_000 },
  '1080p': {
    name: '1080p',
    chunkBytes: 499_712,
    longSide: 1920,
    shortSide: 1080,
    soundBitsPerSecond: 160_000,
  },
} as const satisfies Record<string, Rung>;

export type QualityName = keyof typeof RUNGS;

/** Lowest first. */
export const QUALITY_NAMES = Object.keys(RUNGS) as QualityName[];
export const DEFAULT_QUALITIES: readonly QualityName[] = ['360p', '720p'];
export const MIN_QUALITIES = 2;

export const bitsPerSecond = (quality: Quality): number => (quality.chunkBytes * 8000) / CHUNK_MS;
