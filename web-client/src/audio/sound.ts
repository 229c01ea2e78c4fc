/** The page's audio graph. It runs from the start, and follows the call with the microphone and ring tones. */
import { type ReadonlySignal, signal } from '@preact/signals';
import type { CallView } from '@sotto/shared/view';
import type { AudioState } from '../session/types.ts';
import { SAMPLE_RATE, type Speaking, VOICE_PROCESSOR } from './messages.ts';
import { Microphone } from './microphone.ts';
import { playTone } from './tones.ts';
import workletUrl from './voice.worklet.ts?worker&url';

/** A context that is allowed to play has started by then. */
const START_MS = 1000;

export class Sound {
  readonly #state = signal<AudioState>({ blocked: false, microphoneProblem: undefined, speakers: [] });
  readonly #context: AudioContext;
  readonly #microphone: Microphone;
  #phase: CallView['phase'] = 'idle';
  #stopTone: (() => void) | undefined;

  private constructor(context: AudioContext, voice: AudioWorkletNode) {
    this.#context = context;
    voice.port.onmessage = ({ data }: MessageEvent<Speaking>): void => {
      this.#state.value = { ...this.#state.peek(), ...data };
    };
    this.#microphone = new Microphone(context, voice, (microphoneProblem) => {
      this.#state.value = { ...this.#state.peek(), microphoneProblem };
      // A page that is capturing may play.
      this.unblock();
    });
    const check = (): void => {
      this.#state.value = { ...this.#state.peek(), blocked: context.state !== 'running' };
    };
    context.onstatechange = check;
    setTimeout(check, START_MS);
    for (const gesture of ['click', 'keydown']) addEventListener(gesture, () => this.unblock(), true);
  }

  /** `engine` is the port on which the worklet exchanges samples. */
  static async start(engine: MessagePort): Promise<Sound> {
    const context = new AudioContext({ sampleRate: SAMPLE_RATE, latencyHint: 'interactive' });
    await context.audioWorklet.addModule(workletUrl);
    const voice = new AudioWorkletNode(context, VOICE_PROCESSOR, {
      channelCount: 1,
      channelCountMode: 'explicit',
      outputChannelCount: [1],
    });
    voice.port.postMessage(engine, [engine]);
    voice.connect(context.destination);
    return new Sound(context, voice);
  }

  get state(): ReadonlySignal<AudioState> {
    return this.#state;
  }

  unblock(): void {
    if (this.#context.state !== 'running') void this.#context.resume();
  }

  retryMicrophone(): void {
    if (speaks(this.#phase)) void this.#microphone.open();
  }

  follow(phase: CallView['phase']): void {
    const before = this.#phase;
    if (phase === before) return;
    this.#phase = phase;
    this.#stopTone?.();
    this.#stopTone =
      phase === 'incoming' || phase === 'outgoing' ? playTone(this.#context, phase) : undefined;
    if (!speaks(phase)) this.#microphone.close();
    else if (!speaks(before)) void this.#microphone.open();
  }
}

/** The microphone opens only by the user's own act: calling or answering. */
const speaks = (phase: CallView['phase']): boolean => phase !== 'idle' && phase !== 'incoming';
