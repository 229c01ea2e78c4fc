/**
 * The stream: one part of a title at one quality, as the payloads of a row's chunks laid end to end.
 *
 * It is a header, which fits in the first chunk and indexes the segments, then the segments, with zeros between and
 * after. A segment is two seconds of encrypted picture and sound with their subtitles. Segments keep step with the
 * columns: none begins before the column of its start time, or ends more than `LEAD_COLUMNS` after that of its end.
 * So the columns that a moment needs are the same for every title.
 */
import { ByteReader, FormatError, pack, u8, u32 } from '../bytes.ts';
import { CHUNK_MS, LEAD_COLUMNS } from './catalogue.ts';
import { blob, list, readBlob, readList, readText, readVersionLine, text, versionLine } from './fields.ts';

const STREAM_VERSION = 1;
export const SEGMENT_MS = 2000;
const SEGMENT_COLUMNS = SEGMENT_MS / CHUNK_MS;

/** How many columns, from the first, any title needs in order to play through the moment `ms` of a part. */
export const columnsToPlay = (ms: number): number =>
  (Math.floor(ms / SEGMENT_MS) + 1) * SEGMENT_COLUMNS + LEAD_COLUMNS;

/** To play from the moment `ms` on takes column 0, for the header, and the columns from this one on. */
export const firstColumnAt = (ms: number): number => Math.floor(ms / SEGMENT_MS) * SEGMENT_COLUMNS;

export interface Track {
  /** As Media Source Extensions take it: `video/mp4; codecs="avc1.64001f"`. */
  readonly type: string;
  /** The initialisation segment of fragmented MP4. */
  readonly init: Uint8Array;
}

export interface SubtitleTrack {
  readonly label: string;
  /** A BCP 47 tag, or empty. */
  readonly language: string;
}

export interface StreamHeader {
  readonly keyId: Uint8Array;
  /** Where in the title this part begins. The fragments' and cues' times count from the title's start. */
  readonly startMs: number;
  readonly durationMs: number;
  /** The picture, and the sound if there is any. */
  readonly tracks: readonly Track[];
  readonly subtitles: readonly SubtitleTrack[];
  /** The index: each segment's length, from which `placeSegments` finds its place. */
  readonly segmentBytes: readonly number[];
}

export interface Cue {
  /** A position in the header's `subtitles`. */
  readonly track: number;
  readonly startMs: number;
  readonly endMs: number;
  /** WebVTT cue text. */
  readonly text: string;
}

export interface Segment {
  /** One fragment for each of the header's tracks. Sound may be empty at the very end. */
  readonly fragments: readonly Uint8Array[];
  /** Every cue that shows during the segment, so a long one recurs. */
  readonly cues: readonly Cue[];
}

/** Bytes of the stream, from `start` up to `end`. */
export interface Span {
  readonly start: number;
  readonly end: number;
}

export function encodeHeader(header: StreamHeader): Uint8Array {
  return pack([
    versionLine('stream', STREAM_VERSION),
    header.keyId,
    u32(header.startMs),
    u32(header.durationMs),
    ...list(header.tracks, (track) => [...text(track.type), ...blob(track.init)]),
    ...list(header.subtitles, (track) => [...text(track.label), ...text(track.language)]),
    ...list(header.segmentBytes, (bytes) => [u32(bytes)]),
  ]);
}

export function readHeader(r: ByteReader): StreamHeader {
  readVersionLine(r, 'stream', STREAM_VERSION);
  return {
    keyId: r.bytes(16),
    startMs: r.u32(),
    durationMs: r.u32(),
    tracks: readList(r, () => ({ type: readText(r), init: readBlob(r) })),
    subtitles: readList(r, () => ({ label: readText(r), language: readText(r) })),
    segmentBytes: readList(r, () => r.u32()),
  };
}

/** Reads the payload of column 0. */
export function decodeHeader(payload: Uint8Array): { header: StreamHeader; spans: Span[] } {
  const r = new ByteReader(payload);
  const header = readHeader(r);
  const spans = placeSegments(payload.length - r.rest().length, header.segmentBytes, payload.length);
  if (!spans?.length) throw new FormatError('the segments of the stream don’t fit its chunks');
  return { header, spans };
}

/** Puts each segment as early as it may go. Gives nothing if one would end too late to be played in time. */
export function placeSegments(
  headerBytes: number,
  segmentBytes: readonly number[],
  payloadBytes: number,
): Span[] | undefined {
  if (headerBytes > payloadBytes) return undefined;
  const spans: Span[] = [];
  let end = headerBytes;
  for (const [index, bytes] of segmentBytes.entries()) {
    const start = Math.max(end, firstColumnAt(index * SEGMENT_MS) * payloadBytes);
    end = start + bytes;
    if (end > columnsToPlay(index * SEGMENT_MS) * payloadBytes) return undefined;
    spans.push({ start, end });
  }
  return spans;
}

export function encodeSegment({ fragments, cues }: Segment): Uint8Array {
  return pack([
    ...list(fragments, blob),
    ...list(cues, (cue) => [u8(cue.track), u32(cue.startMs), u32(cue.endMs), ...text(cue.text)]),
  ]);
}

/** The fragments are views of `bytes`. */
export function decodeSegment(bytes: Uint8Array): Segment {
  const r = new ByteReader(bytes);
  const fragments = readList(r, readBlob);
  const cues = readList(r, () => ({ track: r.u8(), startMs: r.u32(), endMs: r.u32(), text: readText(r) }));
  r.end();
  return { fragments, cues };
}
