/** Opens the microphone for a call and closes it after, and says why when it can't. */
import type { AudioState } from '../session/types.ts';

type Problem = AudioState['microphoneProblem'];

const CONSTRAINTS: MediaTrackConstraints = {
  channelCount: 1,
  echoCancellation: true,
  noiseSuppression: true,
  autoGainControl: true,
};

const PROBLEMS: Readonly<Record<string, Problem>> = {
  NotAllowedError: 'denied',
  SecurityError: 'denied',
  NotFoundError: 'missing',
  OverconstrainedError: 'missing',
};

export class Microphone {
  readonly #target: AudioNode;
  readonly #context: AudioContext;
  readonly #wanted: () => string;
  readonly #report: (problem: Problem) => void;
  #source: MediaStreamAudioSourceNode | undefined;
  /** Tells a request that was overtaken, while the user was being asked, from the present one. */
  #requests = 0;

  /** `wanted` gives the chosen device's id, if there is one. */
  constructor(
    context: AudioContext,
    target: AudioNode,
    wanted: () => string,
    report: (problem: Problem) => void,
  ) {
    this.#context = context;
    this.#target = target;
    this.#wanted = wanted;
    this.#report = report;
  }

  async open(): Promise<void> {
    this.close();
    const request = this.#requests;
    let stream: MediaStream | undefined;
    try {
      stream = await capture(this.#wanted());
      if (request !== this.#requests) {
        stop(stream);
        return;
      }
      this.#source = this.#context.createMediaStreamSource(stream);
      this.#source.connect(this.#target);
      // It was unplugged, or the permission was withdrawn. Asking again finds another, or the reason.
      for (const track of stream.getTracks()) track.onended = (): void => void this.open();
      this.#report(undefined);
    } catch (error) {
      if (stream) stop(stream);
      if (request === this.#requests) this.#report(PROBLEMS[(error as Error).name] ?? 'busy');
    }
  }

  close(): void {
    this.#requests++;
    if (!this.#source) return;
    this.#source.disconnect();
    stop(this.#source.mediaStream);
    this.#source = undefined;
  }
}

/** The default microphone stands in for a chosen one that is unplugged or in use. */
async function capture(deviceId: string): Promise<MediaStream> {
  const { mediaDevices } = navigator;
  if (deviceId) {
    try {
      return await mediaDevices.getUserMedia({ audio: { ...CONSTRAINTS, deviceId: { exact: deviceId } } });
    } catch (error) {
      if (PROBLEMS[(error as Error).name] === 'denied') throw error;
    }
  }
  return mediaDevices.getUserMedia({ audio: CONSTRAINTS });
}

function stop(stream: MediaStream): void {
  for (const track of stream.getTracks()) track.stop();
}
