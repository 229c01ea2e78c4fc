/** Encodes answers as `serverFrames` does, but into one buffer, and copies a tick's common part only once. */
import { ANSWER_CODE, clamp } from './codec.ts';
import type { AnswerFrame } from './frames.ts';

/** The type, the beat, and the number and size of the channels. */
const HEAD_BYTES = 22;
const TAG_BYTES = 4;

export class AnswerEncoder {
  #bytes = new Uint8Array();
  #view = new DataView(this.#bytes.buffer);
  #common: Uint8Array | undefined;

  /** The next call overwrites the result. A `common` that has been given must not change. */
  encode({ beat, channels, common }: AnswerFrame): Uint8Array {
    const ownBytes = channels[0]?.own.length ?? 0;
    const commonAt = HEAD_BYTES + channels.length * (TAG_BYTES + ownBytes);
    if (this.#bytes.length !== commonAt + common.length) {
      this.#bytes = new Uint8Array(commonAt + common.length);
      this.#view = new DataView(this.#bytes.buffer);
      this.#common = undefined;
    }
    const [bytes, view] = [this.#bytes, this.#view];
    if (common !== this.#common) bytes.set(common, commonAt);
    this.#common = common;

    view.setUint8(0, ANSWER_CODE);
    setUint48(view, 1, beat.tick);
    view.setUint16(7, clamp(beat.ageMs, 0, 0xffff));
    setUint48(view, 9, beat.uploadTick);
    view.setInt16(15, clamp(beat.slackMs, -0x8000, 0x7fff));
    view.setUint8(17, channels.length);
    view.setUint32(18, ownBytes);
    let at = HEAD_BYTES;
    for (const { tag, own } of channels) {
      view.setUint32(at, tag);
      bytes.set(own, at + TAG_BYTES);
      at += TAG_BYTES + ownBytes;
    }
    return bytes;
  }
}

function setUint48(view: DataView, at: number, value: number): void {
  view.setUint16(at, Math.floor(value / 2 ** 32));
  view.setUint32(at + 2, value % 2 ** 32);
}
