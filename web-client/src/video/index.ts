/** Films: the download, what is saved of it, and its playing. */
export { ABSENT, CORRUPT, fileBytes, SOUND, UNSAVED } from './chunk-file.ts';
export type { Choice, Edition, Library } from './download.worker.ts';
export { type Download, Films } from './films.ts';
export { type Obstacle, Playback, type Reel, RUN_UP_MS } from './playback.ts';
export { isWhole, type SavedFilm, savedId } from './saved-films.ts';
export { titleSearch } from './search.ts';
