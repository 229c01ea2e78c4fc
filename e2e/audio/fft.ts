// A radix-2 fast Fourier transform, for the audio measures.

/** Transforms complex signals of one length in place. */
export class Fft {
  readonly size: number;
  private readonly cos: Float64Array;
  private readonly sin: Float64Array;
  private readonly reversed: Uint32Array;

  /** The length is the least power of two that is at least `minSize`. */
  constructor(minSize: number) {
    const bits = Math.max(1, Math.ceil(Math.log2(minSize)));
    const size = 2 ** bits;
    this.size = size;
    this.cos = Float64Array.from({ length: size / 2 }, (_, i) => Math.cos((2 * Math.PI * i) / size));
    this.sin = Float64Array.from({ length: size / 2 }, (_, i) => -Math.sin((2 * Math.PI * i) / size));
    this.reversed = new Uint32Array(size);
    for (let i = 1; i < size; i++) {
      this.reversed[i] = (this.reversed[i >> 1]! >> 1) | ((i & 1) << (bits - 1));
    }
  }

  /** The spectrum of a real signal, padded with zeros to `size`. */
  spectrum(signal: ArrayLike<number>): { re: Float64Array; im: Float64Array } {
    const re = new Float64Array(this.size);
    const im = new Float64Array(this.size);
    re.set(signal);
    this.forward(re, im);
    return { re, im };
  }

  forward(re: Float64Array, im: Float64Array): void {
    const { size, cos, sin, reversed } = this;
    for (const part of [re, im]) {
      for (let i = 0; i < size; i++) {
        const j = reversed[i]!;
        if (j <= i) continue;
        const held = part[i]!;
        part[i] = part[j]!;
        part[j] = held;
      }
    }
    for (let half = 1; half < size; half *= 2) {
      const stride = size / (2 * half);
      for (let block = 0; block < size; block += 2 * half) {
        for (let a = block, turn = 0; a < block + half; a++, turn += stride) {
          const b = a + half;
          const turnedRe = re[b]! * cos[turn]! - im[b]! * sin[turn]!;
          const turnedIm = re[b]! * sin[turn]! + im[b]! * cos[turn]!;
          re[b] = re[a]! - turnedRe;
          im[b] = im[a]! - turnedIm;
          re[a]! += turnedRe;
          im[a]! += turnedIm;
        }
      }
    }
  }

  inverse(re: Float64Array, im: Float64Array): void {
    // Swapping the parts conjugates the transform.
    this.forward(im, re);
    for (let i = 0; i < this.size; i++) {
      re[i]! /= this.size;
      im[i]! /= this.size;
    }
  }
}
