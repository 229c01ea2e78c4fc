/** Keeps a video element's text tracks filled with the cues of the segments that are buffered. */
import type { Cue, StreamHeader } from '@sotto/shared/video/stream';

export class Captions {
  readonly #tracks: TextTrack[];
  readonly #startMs: number;
  /** A cue that spans segments comes with each of them. */
  readonly #added = new Map<string, VTTCue>();

  constructor(video: HTMLVideoElement, { subtitles, startMs }: StreamHeader) {
    this.#tracks = subtitles.map(({ label, language }) => video.addTextTrack('subtitles', label, language));
    this.#startMs = startMs;
  }

  add(cues: readonly Cue[]): void {
    for (const { track, startMs, endMs, text } of cues) {
      const id = [track, startMs, endMs, text].join();
      if (this.#added.has(id)) continue;
      const cue = new VTTCue(
        Math.max(0, startMs - this.#startMs) / 1000,
        (endMs - this.#startMs) / 1000,
        text,
      );
      this.#added.set(id, cue);
      this.#tracks[track]?.addCue(cue);
    }
  }

  dropBefore(seconds: number): void {
    for (const [id, cue] of this.#added) {
      if (cue.endTime > seconds) continue;
      cue.track?.removeCue(cue);
      this.#added.delete(id);
    }
  }
}
