/** The operator's model files, and the server's view of them, which follows them as they are replaced. */
import { subtle } from 'node:crypto';
import { statSync } from 'node:fs';
import { readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { encodeHead } from '@sotto/shared/mail/filter/layout';
import type { Model } from '@sotto/shared/mail/filter/model';
import { decodeModel, MAX_MODEL_FILE_BYTES } from '@sotto/shared/mail/filter/model-file';
import { messageOf, OperatorError } from '../../errors.ts';

export const modelPath = (dataDir: string, kind: Model['kind']): string =>
  join(dataDir, 'mail', `${kind}.model`);

async function readModelFile(path: string, kind?: Model['kind']): Promise<[Model, Uint8Array<ArrayBuffer>]> {
  try {
    const found = await stat(path);
    if (!found.isFile()) throw new Error('it is not a file');
    if (found.size > MAX_MODEL_FILE_BYTES)
      throw new Error(`it has ${found.size} bytes, and no model has over ${MAX_MODEL_FILE_BYTES}`);
    const bytes = await readFile(path);
    const model = decodeModel(bytes);
    if (kind && model.kind !== kind) throw new Error(`it is a model of ${model.kind}, not of ${kind}`);
    return [model, bytes];
  } catch (error) {
    const missing = (error as NodeJS.ErrnoException).code === 'ENOENT';
    const cause = missing ? 'there is no such file. Make one with `sotto mail train`' : messageOf(error);
    throw new OperatorError(`can't read the model ${path}: ${cause}`);
  }
}

/** Throws an `OperatorError` that names the file and its fault. */
export async function readModel(path: string): Promise<Model> {
  return (await readModelFile(path))[0];
}

export interface ServedModel {
  readonly model: Model;
  /** It goes into the model's keys, and is never sent. */
  readonly digest: Uint8Array;
  readonly head: Uint8Array;
  readonly headDigest: Uint8Array;
}

/** Off the event loop. */
const sha256 = async (bytes: Uint8Array): Promise<Uint8Array> =>
  new Uint8Array(await subtle.digest('SHA-256', bytes as Uint8Array<ArrayBuffer>));

export async function serveModel(model: Model, file: Uint8Array): Promise<ServedModel> {
  const head = encodeHead(model);
  return { model, digest: await sha256(file), head, headDigest: await sha256(head) };
}

/** It changes when the file does, and is empty if there is none. A trip to the thread pool would cost far more. */
function versionOf(path: string): string {
  try {
    const found = statSync(path, { throwIfNoEntry: false });
    return found ? `${found.ino} ${found.size} ${found.ctimeMs}` : '';
  } catch (error) {
    return messageOf(error);
  }
}

/** One file. If it is replaced by one that can't be read, the last good model stays in use. */
export class ModelFile {
  readonly #path: string;
  readonly #kind: Model['kind'];
  readonly #refused: (reason: string) => void;
  #version = '';
  #served: Promise<ServedModel | undefined> = Promise.resolve(undefined);

  constructor(dataDir: string, kind: Model['kind'], refused: (reason: string) => void) {
    this.#path = modelPath(dataDir, kind);
    this.#kind = kind;
    this.#refused = refused;
  }

  current(): Promise<ServedModel | undefined> {
    const version = versionOf(this.#path);
    if (version !== this.#version) {
      this.#version = version;
      this.#served = version ? this.#served.then((last) => this.#load(last)) : Promise.resolve(undefined);
    }
    return this.#served;
  }

  async #load(last: ServedModel | undefined): Promise<ServedModel | undefined> {
    try {
      return await serveModel(...(await readModelFile(this.#path, this.#kind)));
    } catch (error) {
      this.#refused(messageOf(error));
      return last;
    }
  }
}
