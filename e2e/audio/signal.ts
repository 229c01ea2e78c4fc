// Small operations on sampled sound: energy, and changing the sample rate.

const STOPBAND_DB = 60;
/** The width of the filter's transition band, as a share of its cutoff. */
const TRANSITION = 0.1;

/** The sum of the squared samples. */
export function energy(samples: Float32Array | Float64Array): number {
  let sum = 0;
  for (let i = 0; i < samples.length; i++) sum += samples[i]! ** 2;
  return sum;
}

function gcd(a: number, b: number): number {
  return b === 0 ? a : gcd(b, a % b);
}

/** The modified Bessel function of order zero, by its power series. */
function besselI0(x: number): number {
  let sum = 1;
  for (let k = 1, term = 1; term > 1e-12 * sum; k++) {
    term *= (x / (2 * k)) ** 2;
    sum += term;
  }
  return sum;
}

/** A Kaiser-windowed sinc of odd length, sized by Kaiser's formulas. `cutoff` is in cycles per sample. */
function lowPass(cutoff: number, gain: number): Float64Array {
  const half = Math.ceil((STOPBAND_DB - 8) / (28.714 * cutoff * TRANSITION));
  const beta = 0.1102 * (STOPBAND_DB - 8.7);
  const taps = Float64Array.from({ length: 2 * half + 1 }, (_, i) => {
    const phase = 2 * Math.PI * cutoff * (i - half);
    return (i === half ? 1 : Math.sin(phase) / phase) * besselI0(beta * Math.sqrt(1 - (i / half - 1) ** 2));
  });
  const sum = taps.reduce((total, tap) => total + tap, 0);
  return taps.map((tap) => (tap * gain) / sum);
}

/** The same sound at another rate, with no delay. Equal rates give back `samples` itself. */
export function resample(samples: Float32Array, fromRate: number, toRate: number): Float32Array {
  if (![fromRate, toRate].every((rate) => Number.isInteger(rate) && rate > 0)) {
    throw new RangeError(`Sample rates must be positive whole numbers, not ${fromRate} and ${toRate}`);
  }
  if (fromRate === toRate) return samples;
  const up = toRate / gcd(fromRate, toRate);
  const down = fromRate / gcd(fromRate, toRate);
  const taps = lowPass(0.5 / Math.max(up, down), up);
  const half = (taps.length - 1) / 2;
  const out = new Float32Array(Math.ceil((samples.length * up) / down));
  for (let n = 0; n < out.length; n++) {
    const centre = n * down;
    const first = Math.max(0, Math.ceil((centre - half) / up));
    const last = Math.min(samples.length - 1, Math.floor((centre + half) / up));
    let sum = 0;
    for (let i = first | 0, tap = (half + centre - first * up) | 0; i <= last; i++, tap -= up) {
      sum += samples[i]! * taps[tap]!;
    }
    out[n] = sum;
  }
  return out;
}
