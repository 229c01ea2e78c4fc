/** Finds the published generations of a library as they are asked for, so that publishing needs no restart. */
import { subtle } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { FormatError } from '@sotto/shared/bytes';
import { type Catalogue, decodeCatalogue } from '@sotto/shared/video/catalogue';
import { CURRENT_PATH, cataloguePath, decodeCurrent } from '@sotto/shared/video/layout';
import { ifMissing } from './library/files.ts';

/** One that drops out is read again when it is next asked for. */
export const MAX_OPEN_GENERATIONS = 16;

/** Gives nothing before the first is published. */
export async function currentGeneration(objectsDir: string): Promise<string | undefined> {
  const bytes = await readFile(join(objectsDir, CURRENT_PATH)).catch(ifMissing(undefined));
  return bytes && decodeCurrent(bytes);
}

async function readCatalogue(objectsDir: string, generation: string): Promise<Catalogue | undefined> {
  const path = join(objectsDir, cataloguePath(generation));
  const encoded = await readFile(path).catch(ifMissing(undefined));
  if (!encoded) return undefined;
  // This is `generationOf`, but off the event loop: a catalogue holds every poster.
  const hash = Buffer.from(await subtle.digest('SHA-256', encoded)).toString('hex');
  if (!hash.startsWith(generation)) throw new FormatError(`${path} is damaged, or not yet copied in full`);
  return decodeCatalogue(encoded);
}

/** Keeps what `open` makes of each generation in use. A generation that is absent or faulty is tried anew each time. */
export class Generations<Opened> {
  /** The one used last is last. */
  readonly #opened = new Map<string, Opened>();
  readonly #opening = new Map<string, Promise<Opened | undefined>>();

  constructor(
    private readonly objectsDir: () => string,
    private readonly open: (generation: string, catalogue: Catalogue) => Promise<Opened>,
    private readonly close: (opened: Opened) => void = () => {},
  ) {}

  /** `generation` must match `GENERATION_PATTERN`. */
  async get(generation: string): Promise<Opened | undefined> {
    const opened = this.#opened.get(generation);
    if (opened) return this.#keep(generation, opened);
    const opening =
      this.#opening.get(generation) ?? this.#load(generation).finally(() => this.#opening.delete(generation));
    this.#opening.set(generation, opening);
    return opening;
  }

  async #load(generation: string): Promise<Opened | undefined> {
    const catalogue = await readCatalogue(this.objectsDir(), generation);
    return catalogue && this.#keep(generation, await this.open(generation, catalogue));
  }

  #keep(generation: string, opened: Opened): Opened {
    this.#opened.delete(generation);
    this.#opened.set(generation, opened);
    for (const [oldest, unused] of this.#opened) {
      if (this.#opened.size <= MAX_OPEN_GENERATIONS) break;
      this.#opened.delete(oldest);
      this.close(unused);
    }
    return opened;
  }
}
