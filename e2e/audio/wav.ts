// Reads and writes WAV files of 16-bit mono samples.

export interface Sound {
  /** From -1 to 1. */
  samples: Float32Array;
  sampleRate: number;
}

const HEADER_BYTES = 44;
const FULL_SCALE = 32768;
const PCM = 1;

/** Samples beyond full scale are clipped. */
export function encodeWav({ samples, sampleRate }: Sound): Buffer {
  const file = Buffer.alloc(HEADER_BYTES + 2 * samples.length);
  file.write('RIFF', 0);
  file.writeUInt32LE(file.length - 8, 4);
  file.write('WAVEfmt ', 8);
  file.writeUInt32LE(16, 16); // The format chunk's size.
  file.writeUInt16LE(PCM, 20);
  file.writeUInt16LE(1, 22); // Channels.
  file.writeUInt32LE(sampleRate, 24);
  file.writeUInt32LE(2 * sampleRate, 28); // Bytes a second.
  file.writeUInt16LE(2, 32); // Bytes a sample.
  file.writeUInt16LE(16, 34); // Bits a sample.
  file.write('data', 36);
  file.writeUInt32LE(2 * samples.length, 40);
  samples.forEach((sample, i) => {
    const level = Math.max(-FULL_SCALE, Math.min(FULL_SCALE - 1, Math.round(sample * FULL_SCALE)));
    file.writeInt16LE(level, HEADER_BYTES + 2 * i);
  });
  return file;
}

/** Takes only the plain 44-byte header, which is what Flite and `encodeWav` write. */
export function decodeWav(file: Buffer): Sound {
  const isPlain =
    file.length >= HEADER_BYTES &&
    file.toString('latin1', 8, 16) === 'WAVEfmt ' &&
    file.readUInt16LE(20) === PCM &&
    file.readUInt16LE(22) === 1 &&
    file.readUInt16LE(34) === 16 &&
    file.toString('latin1', 36, 40) === 'data';
  if (!isPlain) throw new TypeError('Expected a plain WAV file of 16-bit mono samples');
  const samples = new Float32Array(file.readUInt32LE(40) / 2);
  for (let i = 0; i < samples.length; i++) samples[i] = file.readInt16LE(HEADER_BYTES + 2 * i) / FULL_SCALE;
  return { samples, sampleRate: file.readUInt32LE(24) };
}
