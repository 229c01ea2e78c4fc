/** Finds out, before anything starts, whether this browser can run Sotto at this address. */

export type Obstacle =
  { readonly kind: 'insecure' } | { readonly kind: 'unsupported'; readonly missing: readonly string[] };

/** A module with one function, `(result v128) i32.const 0 i8x16.splat`. */
const SIMD_MODULE = Uint8Array.from([
  0, 97, 115, 109, 1, 0, 0, 0, 1, 5, 1, 96, 0, 1, 123, 3, 2, 1, 0, 10, 8, 1, 6, 0, 65, 0, 253, 15, 11,
]);

const OPUS = { codec: 'opus', sampleRate: 48_000, numberOfChannels: 1 };

/** A browser that knows module Workers reads the `type` option. Throwing there stops it from starting one. */
function hasModuleWorkers(): boolean {
  let read = false;
  try {
    new Worker('data:,', {
      get type(): WorkerType {
        read = true;
        throw new Error('Only a probe');
      },
    }).terminate();
  } catch {
    // `read` holds the answer.
  }
  return read;
}

/** Each probe may also throw, which means no. */
const PROBES: Record<string, () => unknown> = {
  'WebAssembly SIMD': () => WebAssembly.validate(SIMD_MODULE),
  'Module Workers': hasModuleWorkers,
  AudioWorklet: () => AudioWorkletNode,
  'WebCodecs Opus encoding': async () => (await AudioEncoder.isConfigSupported(OPUS)).supported,
  'WebCodecs Opus decoding': async () => (await AudioDecoder.isConfigSupported(OPUS)).supported,
  IndexedDB: () => indexedDB,
  'Web Locks': () => navigator.locks,
  BroadcastChannel: () => BroadcastChannel,
};

export async function findObstacle(): Promise<Obstacle | undefined> {
  // An insecure page lacks most of the features too, but another browser would not help there.
  if (!isSecureContext) return { kind: 'insecure' };
  const missing: string[] = [];
  for (const [name, probe] of Object.entries(PROBES)) {
    const present = await Promise.resolve()
      .then(probe)
      .catch(() => false);
    if (!present) missing.push(name);
  }
  return missing.length > 0 ? { kind: 'unsupported', missing } : undefined;
}
