/**
 * Plays a saved row in a video element, by Media Source Extensions. It reads only what is on this device, and can't
 * reach the download. The browser is given one short run of segments about the playhead, however long the film.
 */
import { equalBytes } from '@noble/ciphers/utils.js';
import { type ReadonlySignal, type Signal, signal } from '@preact/signals';
import { keyIdOf, payloadBytes } from '@sotto/shared/video/catalogue';
import { VersionError } from '@sotto/shared/video/fields';
import {
  decodeHeader,
  decodeSegment,
  SEGMENT_MS,
  type Span,
  type StreamHeader,
} from '@sotto/shared/video/stream';
import { Captions } from './captions.ts';
import { ABSENT, columnsOf, type Row, SOUND } from './chunk-file.ts';
import { unlock } from './clear-key.ts';

/** At 4 Mbit/s these come to about 25 MB, well within what any browser buffers. */
export const BUFFER_AHEAD_MS = 30_000;
export const BUFFER_BEHIND_MS = 20_000;
/** A segment's first frame can come this much after its nominal start, so a seek also loads what is just before. */
export const RUN_UP_MS = 100;

const WAKING_EVENTS = ['timeupdate', 'seeking', 'waiting', 'canplay', 'error'] as const;

/** A row on this device. */
export interface Reel {
  readonly row: Row;
  readonly key: Uint8Array;
  readonly columns: ReadonlySignal<Uint8Array>;
  /** Gives nothing, and changes `columns`, if the disk has spoilt one of the span's chunks. */
  read(span: Span): Promise<Uint8Array | undefined>;
}

/** Why the picture stands still. The first two last until the chunks come; the others are final. */
export type Obstacle = 'absent' | 'damaged' | 'wrong-key' | 'unsupported' | 'version' | 'unplayable';

interface Stream {
  readonly header: StreamHeader;
  readonly spans: readonly Span[];
  readonly buffers: readonly SourceBuffer[];
  readonly captions: Captions;
}

const once = (target: EventTarget, type: string): Promise<unknown> =>
  new Promise((resolve) => target.addEventListener(type, resolve, { once: true }));

const segmentAt = (ms: number): number => Math.floor(Math.max(0, ms - RUN_UP_MS) / SEGMENT_MS);

export class Playback {
  readonly obstacle: Signal<Obstacle | undefined> = signal('absent');

  readonly #video: HTMLVideoElement;
  readonly #reel: Reel;
  readonly #source = new MediaSource();
  readonly #closing = new AbortController();
  #keys: MediaKeySession | undefined;
  #spans: readonly Span[] = [];
  /** The browser holds the segments from `#first` up to `#next`. */
  #first = 0;
  #next = 0;
  #stirred = false;
  #wake = (): void => {};

  constructor(video: HTMLVideoElement, reel: Reel, startMs: number) {
    this.#video = video;
    this.#reel = reel;
    const { signal: closed } = this.#closing;
    const stir = (): void => {
      this.#stirred = true;
      this.#wake();
    };
    for (const type of WAKING_EVENTS) video.addEventListener(type, stir, { signal: closed });
    const unsubscribe = reel.columns.subscribe(stir);
    closed.addEventListener('abort', () => {
      unsubscribe();
      stir();
    });
    void this.#run(startMs)
      .catch((error: unknown): Obstacle => (error instanceof VersionError ? 'version' : 'unplayable'))
      .then((ending) => {
        if (!closed.aborted) this.obstacle.value = ending;
      });
  }

  /** Where playing can go on after the damage that holds it up, if anywhere. */
  get afterDamageMs(): number | undefined {
    const segment = this.#spans.findIndex((span, at) => at > this.#next && this.#lack(span) !== 'damaged');
    return segment < 0 ? undefined : segment * SEGMENT_MS + 2 * RUN_UP_MS;
  }

  close(): void {
    this.#closing.abort();
    this.#keys?.close().catch(() => {});
    this.#video.removeAttribute('src');
    this.#video.load();
  }

  async #run(startMs: number): Promise<Obstacle | undefined> {
    const { row, key } = this.#reel;
    const video = this.#video;
    const first = { start: 0, end: payloadBytes(row.chunkBytes, row.columns) };
    let payload: Uint8Array | undefined;
    while (!payload) {
      const lack = this.#lack(first);
      if (!lack) payload = await this.#reel.read(first);
      else {
        this.obstacle.value = lack;
        await this.#change();
      }
      if (this.#closing.signal.aborted) return undefined;
    }
    const { header, spans } = decodeHeader(payload);
    if (!equalBytes(keyIdOf(key), header.keyId)) return 'wrong-key';
    try {
      this.#keys = await unlock(video, header.tracks, header.keyId, key);
    } catch {
      return 'unsupported';
    }
    if (this.#closing.signal.aborted) return void this.#keys.close();
    this.#spans = spans;
    const stream = {
      header,
      spans,
      buffers: await this.#attach(header),
      captions: new Captions(video, header),
    };
    if (video.readyState === video.HAVE_NOTHING)
      await Promise.race([once(video, 'loadedmetadata'), once(video, 'error')]);
    if (startMs > 0) video.currentTime = startMs / 1000;
    // Where the browser wants a click first, its controls show a play button.
    video.play().catch(() => {});

    while (!this.#closing.signal.aborted) {
      if (video.error) return 'unplayable';
      if (!(await this.#feed(stream))) await this.#change();
    }
    return undefined;
  }

  async #attach({ tracks, startMs, durationMs }: StreamHeader): Promise<SourceBuffer[]> {
    const url = URL.createObjectURL(this.#source);
    this.#video.src = url;
    await once(this.#source, 'sourceopen');
    URL.revokeObjectURL(url);
    this.#source.duration = durationMs / 1000;
    const buffers = tracks.map(({ type }) => this.#source.addSourceBuffer(type));
    for (const buffer of buffers) buffer.timestampOffset = -startMs / 1000;
    await append(
      buffers,
      tracks.map(({ init }) => init),
    );
    return buffers;
  }

  /** Takes one step towards a full buffer. False means that there is none to take until something changes. */
  async #feed(stream: Stream): Promise<boolean> {
    const video = this.#video;
    const nowMs = video.currentTime * 1000;
    const here = Math.min(segmentAt(nowMs), stream.spans.length - 1);
    if (here < this.#first || here > this.#next || this.#evicted(here)) {
      await drop(stream, Infinity);
      this.#first = this.#next = here;
      return true;
    }
    const oldest = segmentAt(nowMs - BUFFER_BEHIND_MS);
    if (oldest > this.#first) {
      // Short of the boundary, since the browser removes on to the next key frame.
      await drop(stream, (oldest * SEGMENT_MS - RUN_UP_MS) / 1000);
      this.#first = oldest;
      return true;
    }

    const span = stream.spans[this.#next];
    const lack = span && this.#lack(span);
    const starved = video.seeking || video.readyState < video.HAVE_FUTURE_DATA;
    this.obstacle.value = starved && this.#next <= here + 1 ? lack : undefined;
    if (!span && this.#source.readyState === 'open') this.#source.endOfStream();
    if (!span || lack || this.#next * SEGMENT_MS > nowMs + BUFFER_AHEAD_MS) return false;

    const bytes = await this.#reel.read(span);
    if (!bytes) return true;
    const { fragments, cues } = decodeSegment(bytes);
    try {
      await append(stream.buffers, fragments);
    } catch (error) {
      // Playing on makes room.
      if (error instanceof DOMException && error.name === 'QuotaExceededError') return false;
      throw error;
    }
    stream.captions.add(cues);
    this.#next++;
    return true;
  }

  /** A browser that is short of memory drops old segments by itself. */
  #evicted(segment: number): boolean {
    const { buffered } = this.#video;
    return (
      segment < this.#next &&
      buffered.length > 0 &&
      buffered.start(0) * 1000 > segment * SEGMENT_MS + SEGMENT_MS / 2
    );
  }

  #lack(span: Span): 'absent' | 'damaged' | undefined {
    const states = columnsOf(this.#reel.row, span).map((column) => this.#reel.columns.peek()[column]);
    if (states.every((state) => state === SOUND)) return undefined;
    return states.every((state) => state === SOUND || state === ABSENT) ? 'absent' : 'damaged';
  }

  /** Resolves when anything has happened since it last did. */
  async #change(): Promise<void> {
    if (!this.#stirred) {
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
    }
    this.#stirred = false;
  }
}

async function append(buffers: readonly SourceBuffer[], pieces: readonly Uint8Array[]): Promise<void> {
  for (const [track, buffer] of buffers.entries()) {
    if (!pieces[track]?.length) continue;
    buffer.appendBuffer(pieces[track] as Uint8Array<ArrayBuffer>);
    await once(buffer, 'updateend');
  }
}

async function drop({ buffers, captions }: Stream, beforeSeconds: number): Promise<void> {
  captions.dropBefore(beforeSeconds);
  for (const buffer of buffers) {
    buffer.remove(0, beforeSeconds);
    await once(buffer, 'updateend');
  }
}
