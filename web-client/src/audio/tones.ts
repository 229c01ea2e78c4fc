/** The ring tones. They are synthesised, so that playing one fetches nothing. */

export type Tone = 'incoming' | 'outgoing';

interface Note {
  readonly hertz: number;
  readonly atSeconds: number;
  readonly seconds: number;
}

const TUNES: Readonly<Record<Tone, { notes: readonly Note[]; gain: number; everySeconds: number }>> = {
  incoming: {
    notes: [659, 784, 988, 784, 988].map((hertz, i) => ({ hertz, atSeconds: i * 0.18, seconds: 0.5 })),
    gain: 0.15,
    everySeconds: 2.4,
  },
  outgoing: { notes: [{ hertz: 425, atSeconds: 0, seconds: 1 }], gain: 0.08, everySeconds: 3.5 },
};

const ATTACK_SECONDS = 0.015;

/** Loops on the audio thread, where a hidden tab's timers can't slow it. Returns a function that stops it. */
export function playTone(context: AudioContext, tone: Tone): () => void {
  const { notes, gain, everySeconds } = TUNES[tone];
  const { sampleRate } = context;
  const buffer = context.createBuffer(1, everySeconds * sampleRate, sampleRate);
  const samples = buffer.getChannelData(0);
  for (const { hertz, atSeconds, seconds } of notes) {
    const start = Math.round(atSeconds * sampleRate);
    for (let i = 0; i < seconds * sampleRate; i++) {
      const t = i / sampleRate;
      const envelope = Math.min(1, t / ATTACK_SECONDS) * (1 - t / seconds);
      samples[start + i] = (samples[start + i] ?? 0) + gain * envelope * Math.sin(2 * Math.PI * hertz * t);
    }
  }
  const source = new AudioBufferSourceNode(context, { buffer, loop: true });
  source.connect(context.destination);
  source.start();
  return () => {
    source.stop();
    source.disconnect();
  };
}
