/** The page's audio graph. It runs from the start, and follows the call with the microphone and ring tones. */
import { signal } from '@preact/signals';
import type { CallView } from '@sotto/shared/view';
import type { AudioState, SoundControls } from '../session/types.ts';
import { type DeviceKind, Devices } from './devices.ts';
import { type Activity, SAMPLE_RATE, VOICE_PROCESSOR } from './messages.ts';
import { Microphone } from './microphone.ts';
import { playTone } from './tones.ts';
import workletUrl from './voice.worklet.ts?worker&url';

/** A context that is allowed to play has started by then. */
const START_MS = 1000;
const NO_CHOICE = { offered: [], chosenId: '' } as const;

/** Not every browser lets a page choose the speaker. */
type Context = AudioContext & { readonly sinkId?: unknown; setSinkId?(id: string): Promise<void> };

export class Sound implements SoundControls {
  readonly state = signal<AudioState>({
    blocked: false,
    microphoneProblem: undefined,
    testing: false,
    microphone: NO_CHOICE,
    speaker: undefined,
  });
  readonly level = signal(0);
  readonly speakers = signal<readonly string[]>([]);
  readonly #context: Context;
  readonly #devices = new Devices();
  readonly #microphone: Microphone;
  #phase: CallView['phase'] = 'idle';
  #stopTone: (() => void) | undefined;

  private constructor(context: Context, voice: AudioWorkletNode) {
    this.#context = context;
    voice.port.onmessage = ({ data }: MessageEvent<Activity>): void => {
      this.level.value = data.level;
      if (data.speakers.join() !== this.speakers.peek().join()) this.speakers.value = data.speakers;
    };
    const wanted = (): string => this.#devices.wanted('microphone');
    this.#microphone = new Microphone(context, voice, wanted, (microphoneProblem) => {
      this.#set({ microphoneProblem });
      // A page that is capturing may play, and may know the devices' names.
      this.unblock();
      void this.#refresh();
    });
    const check = (): void => this.#set({ blocked: context.state !== 'running' });
    context.onstatechange = check;
    setTimeout(check, START_MS);
    for (const gesture of ['click', 'keydown']) addEventListener(gesture, () => this.unblock(), true);
    navigator.mediaDevices.addEventListener('devicechange', () => void this.#replug());
    void this.#refresh();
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

  unblock(): void {
    if (this.#context.state !== 'running') void this.#context.resume();
  }

  retryMicrophone(): void {
    if (this.#listening) void this.#microphone.open();
  }

  choose(kind: DeviceKind, id: string): void {
    this.#devices.choose(kind, id);
    if (kind === 'microphone') this.retryMicrophone();
    void this.#refresh();
  }

  testMicrophone(testing: boolean): void {
    this.#switching(() => this.#set({ testing }));
  }

  follow(phase: CallView['phase']): void {
    if (phase === this.#phase) return;
    this.#stopTone?.();
    this.#stopTone =
      phase === 'incoming' || phase === 'outgoing' ? playTone(this.#context, phase) : undefined;
    this.#switching(() => {
      this.#phase = phase;
      // A call hides the button that would stop the test.
      this.#set({ testing: false });
    });
  }

  /** The microphone opens only by the user's own act: calling, answering or testing it. */
  get #listening(): boolean {
    return this.state.peek().testing || (this.#phase !== 'idle' && this.#phase !== 'incoming');
  }

  #switching(change: () => void): void {
    const before = this.#listening;
    change();
    if (!this.#listening) {
      this.#microphone.close();
      // Nothing would notice the problem being mended.
      this.#set({ microphoneProblem: undefined });
    } else if (!before) void this.#microphone.open();
  }

  /** Takes up a microphone that has just been plugged in, if none was usable or it is the chosen one. */
  async #replug(): Promise<void> {
    const before = this.state.peek();
    await this.#refresh();
    const returned = this.state.peek().microphone.chosenId !== '' && before.microphone.chosenId === '';
    const { microphoneProblem } = this.state.peek();
    if (returned || microphoneProblem === 'missing' || microphoneProblem === 'busy') this.retryMicrophone();
  }

  async #refresh(): Promise<void> {
    const context = this.#context;
    const { microphone, speaker } = await this.#devices.list();
    this.#set({ microphone, speaker: context.setSinkId && speaker });
    if (context.sinkId === speaker.chosenId) return;
    await context
      .setSinkId?.(speaker.chosenId)
      .catch(() => this.#set({ speaker: { ...speaker, chosenId: '' } }));
    // Losing its speaker suspends a context.
    this.unblock();
  }

  #set(change: Partial<AudioState>): void {
    this.state.value = { ...this.state.peek(), ...change };
  }
}
