/** Plays bursts through a jitter buffer on virtual time. */
import { JitterBuffer } from '../../src/audio/jitter-buffer.ts';
import { samplesIn } from '../../src/audio/messages.ts';

export const BURST = samplesIn(120);
const PACKET = samplesIn(20);
const QUANTUM = 128;

/** A signal that is never quiet, and whose samples say where they are from. It repeats after 2^20. */
export const sampleAt = (position) => 0.25 + (position % 2 ** 20) / 2 ** 22;
export const positionOf = (sample) => (sample - 0.25) * 2 ** 22;

/** Burst n is due at 120 n ms, and comes `lateMs(n)` later, or never if that is NaN. */
export function play({ bursts, lateMs = () => 0, signal = sampleAt, buffer = new JitterBuffer(), heard }) {
  const arrivals = Array.from({ length: bursts }, (_, n) => ({ n, at: samplesIn(120 * n + lateMs(n)) }))
    .filter(({ at }) => !Number.isNaN(at))
    .sort((a, b) => b.at - a.at || b.n - a.n);
  const end = arrivals[0].at + BURST;
  const packet = new Float32Array(PACKET);
  const block = new Float32Array(QUANTUM);
  for (let clock = 0; clock < end; clock += QUANTUM) {
    while (arrivals.at(-1)?.at <= clock) {
      const start = arrivals.pop().n * BURST;
      for (let position = start; position < start + BURST; position += PACKET) {
        for (let i = 0; i < PACKET; i++) packet[i] = signal(position + i);
        buffer.write(position, packet);
      }
    }
    buffer.read(block);
    heard(block, clock);
  }
}

export function record(options) {
  const output = [];
  play({ ...options, heard: (block) => output.push(...block) });
  return output;
}
