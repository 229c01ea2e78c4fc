/**
 * Records what a page's microphone gives it and what the page plays, against the machine's wall clock.
 * The product has no part in this: the taps are put on Web Audio itself, before the page loads.
 */
import type { Page } from '@playwright/test';

export const EAR_RATE = 48_000;

/** Mono samples, of which the first was at `startMs`. */
export interface Recording {
  readonly startMs: number;
  readonly microphone: Float32Array;
  readonly speaker: Float32Array;
}

/** Posts 100 ms at a time. `lagMs` is the least by which the wall clock was ahead of the sample count. */
const TAP = `registerProcessor('tap', class extends AudioWorkletProcessor {
  chunk = undefined;
  process(inputs) {
    this.chunk ??= { frame: currentFrame, lagMs: Infinity, filled: 0, tracks: inputs.map(() => new Int16Array(4864)) };
    const { chunk } = this;
    chunk.lagMs = Math.min(chunk.lagMs, Date.now() - (currentFrame * 1000) / sampleRate);
    inputs.forEach(([input], track) => {
      for (let i = 0; input && i < 128; i++) chunk.tracks[track][chunk.filled + i] = Math.max(-1, Math.min(1, input[i])) * 32767;
    });
    chunk.filled += 128;
    if (chunk.filled === 4864) {
      this.port.postMessage(chunk, chunk.tracks.map((track) => track.buffer));
      this.chunk = undefined;
    }
    return true;
  }
});`;

const INSTALL = `(() => {
  const connect = AudioNode.prototype.connect;
  const taps = new WeakMap();
  const makeTap = async (context) => {
    await context.audioWorklet.addModule(URL.createObjectURL(new Blob([${JSON.stringify(TAP)}], { type: 'text/javascript' })));
    const tap = new AudioWorkletNode(context, 'tap', { numberOfInputs: 2, channelCount: 1, channelCountMode: 'explicit' });
    tap.port.onmessage = ({ data }) => globalThis.earChunks?.push(data);
    connect.call(tap, context.destination);
    return tap;
  };
  AudioNode.prototype.connect = function (target, ...rest) {
    const track = this instanceof MediaStreamAudioSourceNode ? 0 : target instanceof AudioDestinationNode ? 1 : -1;
    if (track >= 0) {
      if (!taps.has(this.context)) taps.set(this.context, makeTap(this.context));
      taps.get(this.context).then((tap) => connect.call(this, tap, 0, track));
    }
    return connect.call(this, target, ...rest);
  };
})();`;

const COLLECT = `globalThis.earChunks.map(({ frame, lagMs, tracks }) =>
  ({ frame, lagMs, tracks: tracks.map((track) => new Uint8Array(track.buffer).toBase64()) }))`;

interface Chunk {
  readonly frame: number;
  readonly lagMs: number;
  readonly tracks: readonly [string, string];
}

/** The page's context must bypass its content security policy, which forbids the tap's script. */
export async function fitEars(page: Page): Promise<void> {
  await page.addInitScript(INSTALL);
}

export async function startListening(page: Page): Promise<void> {
  await page.evaluate('globalThis.earChunks = []');
}

/** All since `startListening`. Where the audio thread fell behind the wall clock, the recording has a gap. */
export async function recording(page: Page): Promise<Recording> {
  const chunks = await page.evaluate<Chunk[]>(COLLECT);
  if (chunks.length === 0) throw new Error("the page's audio did not run");
  // A chunk can be rendered late but never early, so its true lag is the least of its own and those after it.
  let lagMs = Number.POSITIVE_INFINITY;
  const placed = chunks.toReversed().map((chunk) => {
    // The wall clock counts whole milliseconds, which must not show as gaps.
    if (chunk.lagMs < lagMs - 3) lagMs = chunk.lagMs;
    return { ...chunk, at: chunk.frame + Math.round((lagMs * EAR_RATE) / 1000) };
  });
  const first = placed.at(-1)?.at ?? 0;
  const [microphone, speaker] = ([0, 1] as const).map((track) => {
    const samples = new Float32Array((placed[0]?.at ?? 0) - first);
    for (const { at, tracks } of placed.slice(1)) {
      const bytes = Buffer.from(tracks[track], 'base64');
      for (let i = 0; i < bytes.length / 2; i++) samples[at - first + i] = bytes.readInt16LE(2 * i) / 32767;
    }
    return samples;
  }) as [Float32Array, Float32Array];
  return { startMs: (first * 1000) / EAR_RATE, microphone, speaker };
}

/** One track of a recording between two moments, with silence where it has nothing. */
export function excerpt(
  from: Recording,
  track: 'microphone' | 'speaker',
  startMs: number,
  endMs: number,
): Float32Array {
  const samples = new Float32Array(Math.round(((endMs - startMs) * EAR_RATE) / 1000));
  const offset = Math.round(((startMs - from.startMs) * EAR_RATE) / 1000);
  const part = from[track].subarray(Math.max(0, offset), Math.max(0, offset + samples.length));
  if (part.length > 0) samples.set(part, Math.max(0, -offset));
  return samples;
}
