/** A viewer without a screen. It makes the page's own requests, and checks every chunk. */
import { createHash } from 'node:crypto';
import { type Catalogue, rowOf } from '@sotto/shared/video/catalogue';
import { type DownloadHost, planOf, type RunningDownload, runDownload } from '@sotto/shared/video/download';
import { openChunk, type Sha256 } from '@sotto/shared/video/merkle';
import { downloadHost } from '../../web-client/src/video/network/download-host.ts';

const sha256: Sha256 = (...pieces) =>
  pieces.reduce((hash, piece) => hash.update(piece), createHash('sha256')).digest();

export interface Choice {
  readonly origins: readonly [string, string];
  readonly generation: string;
  readonly catalogue: Catalogue;
  readonly title: number;
  readonly quality: number;
}

/** `onChunk` gets no payload for a chunk that fails its check. */
export function watchFilm(
  { origins, generation, catalogue, title, quality }: Choice,
  onChunk: (column: number, payload: Uint8Array | undefined) => void,
  host: DownloadHost = downloadHost(0),
): RunningDownload {
  const root = catalogue.titles[title]?.parts[0]?.roots[quality] as Uint8Array;
  const options = { plan: planOf(catalogue, generation, quality), row: rowOf(catalogue, title, 0), origins };
  return runDownload(options, host, {
    chunk: (column, chunk) =>
      onChunk(column, openChunk(chunk, { root, column, columns: catalogue.columns }, sha256)),
  });
}
