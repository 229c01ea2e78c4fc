/** Reading the operator's files with clear errors, and writing the library's so that they outlast a power cut. */
import { type FileHandle, open, readFile, rename, stat, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { formatBytes } from '../../commands/output.ts';
import { OperatorError } from '../../errors.ts';

/** Refuses what isn't an ordinary file with something in it. A pipe or a device could be read for ever. */
export async function checkFile(path: string, maxBytes = Number.POSITIVE_INFINITY): Promise<void> {
  const found = await stat(path).catch(ifMissing(undefined));
  if (!found) throw new OperatorError(`There is no file ${path}.`);
  if (!found.isFile()) throw new OperatorError(`${path} is not an ordinary file.`);
  if (found.size === 0) throw new OperatorError(`${path} is empty.`);
  if (found.size > maxBytes) {
    throw new OperatorError(
      `${path} has ${formatBytes(found.size)}, and the limit is ${formatBytes(maxBytes)}.`,
    );
  }
}

export async function readWhole(path: string, maxBytes: number): Promise<Buffer> {
  await checkFile(path, maxBytes);
  return readFile(path);
}

/** For `catch`: gives `fallback` if the file isn't there, and rethrows anything else. */
export const ifMissing =
  <T>(fallback: T) =>
  (error: NodeJS.ErrnoException): T => {
    if (error.code !== 'ENOENT') throw error;
    return fallback;
  };

export async function withFile<T>(
  path: string,
  flags: string,
  use: (file: FileHandle) => Promise<T>,
): Promise<T> {
  const file = await open(path, flags);
  try {
    return await use(file);
  } finally {
    await file.close();
  }
}

export const writeDurably = (path: string, data: Uint8Array | string, mode?: number): Promise<void> =>
  writeFile(path, data, { mode, flush: true });

export async function moveDurably(from: string, to: string): Promise<void> {
  await rename(from, to);
  await withFile(dirname(to), 'r', (folder) => folder.sync());
}

/** Readers see the old file or the new one, never a part. */
export async function replaceFile(path: string, data: Uint8Array | string, mode?: number): Promise<void> {
  await writeDurably(`${path}.new`, data, mode);
  await moveDurably(`${path}.new`, path);
}

/** One write may take only some of the bytes, as when the disk is nearly full. */
export async function writeAt(file: FileHandle, bytes: Uint8Array, position: number): Promise<void> {
  for (let done = 0; done < bytes.length; ) {
    done += (await file.write(bytes, done, bytes.length - done, position + done)).bytesWritten;
  }
}
