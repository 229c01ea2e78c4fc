/**
 * Memory shared with one worker, for long runs of requests. A pipe would take fresh pages for them, copy them
 * twice, and wake the worker every few kilobytes. docs/worker-protocol.md has the format.
 */
import { randomUUID } from 'node:crypto';
import { closeSync, openSync, unlinkSync, writevSync } from 'node:fs';
import { join } from 'node:path';
import { type Request, requests } from './worker-protocol.ts';

/** workers/src/tray.h states the same size. */
export const TRAY_BYTES = 2 ** 24;
/** A shorter run fits the pipe's own buffer. */
export const LEAST_TRAY_BYTES = 2 ** 17;
const SHARED_MEMORY = '/dev/shm';

export class Tray {
  /** Runs follow each other from the start, which is used again once none is left. */
  #end = 0;
  #runs = 0;
  #closed = false;

  private constructor(readonly descriptor: number) {}

  /** Gives nothing on a system with no shared memory. The file has no name, so it goes with the two processes. */
  static open(folder: string = SHARED_MEMORY): Tray | undefined {
    const path = join(folder, `sotto-${randomUUID()}`);
    try {
      const tray = new Tray(openSync(path, 'wx+', 0o600));
      unlinkSync(path);
      return tray;
    } catch {
      return undefined;
    }
  }

  /** Copies whole frames in, and returns the frame that stands for them, or nothing if they should take the pipe. */
  put(pieces: readonly Uint8Array[], bytes: number): Request | undefined {
    const offset = this.#end;
    if (this.#closed || bytes < LEAST_TRAY_BYTES || offset + bytes > TRAY_BYTES) return undefined;
    try {
      if (writevSync(this.descriptor, pieces, offset) < bytes) return undefined;
    } catch {
      return undefined; // The system's shared memory is full.
    }
    this.#end += bytes;
    this.#runs++;
    return requests.fromTray(offset, bytes);
  }

  /** The last request of a run has had its reply. */
  release(): void {
    if (--this.#runs === 0) this.#end = 0;
  }

  close(): void {
    if (!this.#closed) closeSync(this.descriptor);
    this.#closed = true;
  }
}
