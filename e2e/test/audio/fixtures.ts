// Repeatable signals for the tests of the audio measures.

/** White noise from -0.5 to 0.5, by a linear congruential generator. */
export function noise(length: number, seed: number): Float32Array {
  let state = seed;
  return Float32Array.from({ length }, () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32 - 0.5;
  });
}

export function tone(hz: number, length: number, sampleRate: number): Float32Array {
  return Float32Array.from({ length }, (_, i) => Math.sin((2 * Math.PI * hz * i) / sampleRate));
}

/** `signal` plus `other` times `gain`. */
export function mix(signal: Float32Array, other: Float32Array, gain: number): Float32Array {
  return signal.map((sample, i) => sample + gain * (other[i] ?? 0));
}

export function concat(...parts: Float32Array[]): Float32Array {
  return Float32Array.from(parts.flatMap((part) => [...part]));
}

/** Three seconds of noise in bursts like syllables, with half a second of silence in the middle. */
export function syllables(sampleRate: number): Float32Array {
  return noise(3 * sampleRate, 1).map((sample, i) => {
    const seconds = i / sampleRate;
    return seconds > 1.2 && seconds < 1.7 ? 0 : sample * Math.sin(2 * Math.PI * 2.3 * seconds) ** 2;
  });
}
