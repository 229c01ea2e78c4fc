/** Makes a codec from a table of formats. Each frame is one byte that names its type, and then its fields. */
import { ByteReader, type Field, FormatError, pack, u8 } from '../bytes.ts';

interface Format<Frame> {
  readonly code: number;
  write(frame: Frame): Field[];
  read(input: ByteReader): Omit<Frame, 'type'>;
}

export type Formats<Frame extends { type: string }> = {
  readonly [T in Frame['type']]: Format<Extract<Frame, { readonly type: T }>>;
};

export interface Codec<Frame> {
  encode(frame: Frame): Uint8Array<ArrayBuffer>;
  /** Throws a `FormatError` that says what is wrong. The frame's byte strings are views of `bytes`. */
  decode(bytes: Uint8Array): Frame;
}

export function codec<Frame extends { type: string }>(formats: Formats<Frame>): Codec<Frame> {
  // Each format is typed for its own frame; looked up by a type that is known only at run time, it can't be.
  const byType = formats as unknown as Record<Frame['type'], Format<Frame>>;
  const byCode = new Map(Object.entries<Format<Frame>>(byType).map((entry) => [entry[1].code, entry]));
  return {
    encode(frame) {
      const format = byType[frame.type as Frame['type']];
      return pack([u8(format.code), ...format.write(frame)]);
    },
    decode(bytes) {
      const input = new ByteReader(bytes);
      const code = input.u8();
      const entry = byCode.get(code);
      if (!entry) throw new FormatError(`unknown frame type ${code}`);
      const frame = { type: entry[0], ...entry[1].read(input) } as Frame;
      input.end();
      return frame;
    },
  };
}

/** Cuts `bytes` into views of `size` each. */
export function chunks(bytes: Uint8Array, size: number): Uint8Array[] {
  if (bytes.length % size !== 0)
    throw new FormatError(`${bytes.length} bytes are not whole entries of ${size}`);
  return Array.from({ length: bytes.length / size }, (_, index) =>
    bytes.subarray(index * size, (index + 1) * size),
  );
}
