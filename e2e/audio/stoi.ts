// Short-time objective intelligibility: how much of some speech a listener would still understand.
//
// Taal, Hendriks, Heusdens and Jensen, "An Algorithm for Intelligibility Prediction of Time-Frequency
// Weighted Noisy Speech", 2011. The score is the mean correlation between the clean and the degraded
// envelopes, over 384 ms segments of 15 one-third-octave bands.

import { Fft } from './fft.ts';
import { energy, resample } from './signal.ts';

const RATE = 10_000;
const FRAME = 256;
const HOP = FRAME / 2;
const BANDS = 15;
const LOWEST_BAND_HZ = 150;
const SEGMENT_FRAMES = 30;
/** Frames 40 dB below the loudest clean frame are silence, and are left out. */
const SILENCE_POWER = 1e-4;
/** Bounds the signal-to-distortion ratio at -15 dB, so that one ruined frame can't ruin a segment. */
const CLIP = 1 + 10 ** (15 / 20);

const fft = new Fft(2 * FRAME);
const HANN = Float64Array.from({ length: FRAME }, (_, i) => Math.sin((Math.PI * (i + 1)) / (FRAME + 1)) ** 2);

function windowedFrames(signal: Float32Array | Float64Array): Float64Array[] {
  const frames: Float64Array[] = [];
  for (let at = 0; at + FRAME < signal.length; at += HOP) {
    frames.push(HANN.map((weight, i) => weight * signal[at + i]!));
  }
  return frames;
}

function overlapAdd(frames: Float64Array[]): Float64Array {
  const signal = new Float64Array((frames.length + 1) * HOP);
  frames.forEach((frame, index) => {
    for (let i = 0; i < FRAME; i++) signal[index * HOP + i]! += frame[i]!;
  });
  return signal;
}

/** For each band, its amplitude in each frame. */
function envelopes(signal: Float64Array): Float64Array[] {
  const lowerBin = (band: number): number =>
    Math.round((LOWEST_BAND_HZ * 2 ** ((band - 0.5) / 3) * fft.size) / RATE);
  const frames = windowedFrames(signal);
  const bands = Array.from({ length: BANDS }, () => new Float64Array(frames.length));
  frames.forEach((frame, index) => {
    const { re, im } = fft.spectrum(frame);
    bands.forEach((envelope, band) => {
      const [from, to] = [lowerBin(band), lowerBin(band + 1)];
      envelope[index] = Math.sqrt(energy(re.subarray(from, to)) + energy(im.subarray(from, to)));
    });
  });
  return bands;
}

/** Pearson's correlation, or zero if either side is flat. */
function correlation(x: Float64Array, y: Float64Array): number {
  const mean = (values: Float64Array): number =>
    values.reduce((sum, value) => sum + value, 0) / values.length;
  const [meanX, meanY] = [mean(x), mean(y)];
  let [xy, xx, yy] = [0, 0, 0];
  for (let i = 0; i < x.length; i++) {
    xy += (x[i]! - meanX) * (y[i]! - meanY);
    xx += (x[i]! - meanX) ** 2;
    yy += (y[i]! - meanY) ** 2;
  }
  return xx * yy > 0 ? xy / Math.sqrt(xx * yy) : 0;
}

function segmentScore(clean: Float64Array, degraded: Float64Array): number {
  if (energy(degraded) === 0) return 0;
  const gain = Math.sqrt(energy(clean) / energy(degraded));
  const clipped = degraded.map((value, i) => Math.min(value * gain, clean[i]! * CLIP));
  return correlation(clean, clipped);
}

/**
 * 1 for perfect speech and 0 for silence; loudness makes no difference. Unrelated sound scores up to
 * about 0.4. The signals must be aligned and of one length, with at least 0.4 s of speech in `clean`.
 */
export function stoi(clean: Float32Array, degraded: Float32Array, sampleRate: number): number {
  if (clean.length !== degraded.length) {
    throw new RangeError(`STOI needs signals of one length, not ${clean.length} and ${degraded.length}`);
  }
  const framesOf = (signal: Float32Array): Float64Array[] =>
    windowedFrames(resample(signal, sampleRate, RATE));
  const cleanFrames = framesOf(clean);
  const energies = cleanFrames.map(energy);
  const silence = SILENCE_POWER * energies.reduce((max, value) => Math.max(max, value), 0);
  const spokenBands = (frames: Float64Array[]): Float64Array[] =>
    envelopes(overlapAdd(frames.filter((_, index) => energies[index]! > silence)));
  const [cleanBands, degradedBands] = [spokenBands(cleanFrames), spokenBands(framesOf(degraded))];

  const frames = cleanBands[0]!.length;
  if (frames < SEGMENT_FRAMES)
    throw new RangeError(`STOI needs ${SEGMENT_FRAMES} frames of speech, not ${frames}`);
  const segments = frames - SEGMENT_FRAMES + 1;
  let sum = 0;
  for (let band = 0; band < BANDS; band++) {
    for (let at = 0; at < segments; at++) {
      const end = at + SEGMENT_FRAMES;
      sum += segmentScore(cleanBands[band]!.subarray(at, end), degradedBands[band]!.subarray(at, end));
    }
  }
  return sum / (BANDS * segments);
}
