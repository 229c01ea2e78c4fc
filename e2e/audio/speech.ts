// Speech for Chromium's fake microphone, synthesised by Flite when first asked for, and cached.

import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { fingerprint, fingerprintFiles } from '../../scripts/lib/fingerprint.mjs';
import { cacheDir, root } from '../../scripts/lib/paths.mjs';
import { ensureFlite } from '../../scripts/setup/toolchain.mjs';
import { sentence } from './sentences.ts';
import { energy, resample } from './signal.ts';
import { decodeWav, encodeWav, type Sound } from './wav.ts';

export type Voice = 'a' | 'b' | 'c' | 'd';

export interface Speech extends Sound {
  /** A 48 kHz, 16-bit mono WAV file that holds exactly `samples`. */
  path: string;
}

/** Each voice starts far from the others in the sentences, so no two say the same thing. */
const VOICES: Record<Voice, { speaker: string; firstSentence: number }> = {
  a: { speaker: 'slt', firstSentence: 0 },
  b: { speaker: 'rms', firstSentence: 20_000 },
  c: { speaker: 'awb', firstSentence: 40_000 },
  d: { speaker: 'kal16', firstSentence: 60_000 },
};
const SAMPLE_RATE = 48_000;
const LEVEL_RMS = 0.08;
const MAX_PEAK = 0.9;
const FRAME_MS = 10;
const MAX_PAUSE_MS = 60;
/** A frame 30 dB below the sentence's mean is a pause. */
const PAUSE_POWER = 1e-3;
const SOURCES = ['speech.ts', 'sentences.ts', 'signal.ts', 'wav.ts'];

/** Shortens the pauses, so that there is speech to measure at any moment of a call. */
function tighten({ samples, sampleRate }: Sound): Float32Array {
  const frameLength = (sampleRate * FRAME_MS) / 1000;
  const pauseEnergy = (PAUSE_POWER * energy(samples) * frameLength) / samples.length;
  const out = new Float32Array(samples.length);
  let length = 0;
  let pausedMs = 0;
  for (let at = 0; at < samples.length; at += frameLength) {
    const frame = samples.subarray(at, at + frameLength);
    pausedMs = energy(frame) < pauseEnergy ? pausedMs + FRAME_MS : 0;
    if (pausedMs > MAX_PAUSE_MS) continue;
    out.set(frame, length);
    length += frame.length;
  }
  return out.subarray(0, length);
}

/** Brings every sentence of every voice to one loudness, short of clipping. */
function level(samples: Float32Array): Float32Array {
  const peak = samples.reduce((max, sample) => Math.max(max, Math.abs(sample)), 0);
  const gain = Math.min(LEVEL_RMS / Math.sqrt(energy(samples) / samples.length), MAX_PEAK / peak);
  return samples.map((sample) => sample * gain);
}

async function synthesise(flite: string, voice: Voice, length: number, scratch: string): Promise<Sound> {
  const { speaker, firstSentence } = VOICES[voice];
  const samples = new Float32Array(length);
  for (let at = 0, index = firstSentence; at < length; index++) {
    await promisify(execFile)(flite, ['-voice', speaker, '-t', sentence(index), '-o', scratch]);
    const spoken = decodeWav(await readFile(scratch));
    if (energy(spoken.samples) === 0) throw new Error(`Flite's voice ${speaker} said nothing`);
    const piece = level(resample(tighten(spoken), spoken.sampleRate, SAMPLE_RATE));
    samples.set(piece.subarray(0, length - at), at);
    at += piece.length;
  }
  return { samples, sampleRate: SAMPLE_RATE };
}

/** Nearly continuous speech of any length, in which no sentence repeats. Each voice is another speaker. */
export async function speech(voice: Voice, seconds: number): Promise<Speech> {
  if (!(Number.isFinite(seconds) && seconds > 0)) throw new RangeError(`Can't speak for ${seconds} seconds`);
  const flite = await ensureFlite();
  const version = fingerprint(flite, fingerprintFiles(join(root, 'e2e/audio'), SOURCES));
  const path = join(cacheDir, `spoken-${version}`, `${voice}-${seconds}s.wav`);
  if (!existsSync(path)) {
    await mkdir(dirname(path), { recursive: true });
    const work = await mkdtemp(`${path}.`);
    try {
      // Renamed into place, so that tests that run side by side never read half a file.
      const draft = join(work, 'draft.wav');
      await writeFile(
        draft,
        encodeWav(await synthesise(flite, voice, Math.round(seconds * SAMPLE_RATE), draft)),
      );
      await rename(draft, path);
    } finally {
      await rm(work, { recursive: true });
    }
  }
  return { path, ...decodeWav(await readFile(path)) };
}
