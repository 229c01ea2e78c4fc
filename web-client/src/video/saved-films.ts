/** The records of the films on this device, in IndexedDB. Each holds all that it takes to play one with no server. */
import { type IDBPDatabase, openDB } from 'idb';
import type { Row } from './chunk-file.ts';

export const SAVED_FILMS_VERSION = 1;

const FILMS = 'films';

/** One part of a title, at one quality. */
export interface SavedFilm {
  /** See `savedId`. */
  readonly id: string;
  readonly titleId: string;
  readonly name: string;
  readonly poster: Uint8Array;
  /** From 0, of `parts`. */
  readonly part: number;
  readonly parts: number;
  readonly durationMs: number;
  readonly generation: string;
  readonly quality: string;
  readonly row: Row;
  readonly key: Uint8Array;
  /** Every column before this one was answered, whatever it held. */
  readonly resumeColumn: number;
  readonly positionMs: number;
  readonly watchedAtMs: number;
}

export const savedId = (titleId: string, part: number): string => `${titleId}/${part}`;

export const isWhole = (film: SavedFilm): boolean => film.resumeColumn >= film.row.columns;

export class SavedFilms {
  private constructor(private readonly database: IDBPDatabase) {}

  /** `onErasing` must end all use of the identity's files. They are erased once it resolves. */
  static async open(name: string, onErasing: () => Promise<unknown>): Promise<SavedFilms> {
    const database = await openDB(name, SAVED_FILMS_VERSION, {
      upgrade: (fresh) => void fresh.createObjectStore(FILMS, { keyPath: 'id' }),
      blocking: () => void onErasing().finally(() => database.close()),
    }).catch((error: Error) => {
      throw new Error(
        error.name === 'VersionError'
          ? 'A newer version of Sotto saved films in this browser. Reload the page.'
          : 'This browser won’t let Sotto save films. Try outside a private window.',
      );
    });
    return new SavedFilms(database);
  }

  all(): Promise<SavedFilm[]> {
    return this.database.getAll(FILMS);
  }

  async put(film: SavedFilm): Promise<void> {
    await this.database.put(FILMS, film);
  }

  delete(id: string): Promise<void> {
    return this.database.delete(FILMS, id);
  }
}
