/** The built web client's list of files and hashes, and the check of a copy against it. */
import { createHash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import { messageOf, OperatorError } from '../errors.ts';

export const BUNDLE_FILE = 'bundle.json';
export const PAGE_FILE = 'index.html';

const listing = z.object({ version: z.literal(1), files: z.record(z.string(), z.string()) });

export interface Bundle {
  /** SHA-256 of `bundle.json`, in hex. It stands for every file. */
  readonly hash: string;
  /** By name, `bundle.json` included. */
  readonly files: ReadonlyMap<string, Buffer>;
}

/** Throws unless every file in `root` is as the build left it. */
export async function readBundle(root: string): Promise<Bundle> {
  try {
    const list = await readFile(join(root, BUNDLE_FILE));
    const files = new Map([[BUNDLE_FILE, list]]);
    for (const [name, integrity] of Object.entries(listing.parse(JSON.parse(list.toString())).files)) {
      const content = await readFile(join(root, name));
      if (`sha256-${createHash('sha256').update(content).digest('base64')}` !== integrity)
        throw new Error(`${name} has changed since it was built`);
      files.set(name, content);
    }
    return { hash: createHash('sha256').update(list).digest('hex'), files };
  } catch (error) {
    throw new OperatorError(
      `the web client in ${root} is damaged: ${messageOf(error)}. Build or install it again`,
    );
  }
}
