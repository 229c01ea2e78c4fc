/** What `sotto serve` does and says about films as it starts. */
import { mkdir } from 'node:fs/promises';
import type { Config } from '../config.ts';
import { messageOf } from '../errors.ts';
import { ensureSampleLibrary } from './library/samples.ts';

/** A failure leaves the library empty, since calls and messages need none. */
export async function prepareSamples({ video, dataDir }: Config): Promise<void> {
  if (!video?.samples) return;
  try {
    // The data folder must be made private, which the library's would not do for it.
    await mkdir(dataDir, { recursive: true, mode: 0o700 });
    await mkdir(video.library, { recursive: true });
    await ensureSampleLibrary(video.library, { log: (message) => console.error(`${message}...`) });
  } catch (error) {
    console.error(`The sample films could not be made: ${messageOf(error)}`);
  }
}

export function videoBanner({ video }: Config): string[] {
  if (!video) return [];
  if (!video.objectServers) return ["This server's page shows no films until --object-servers names two."];
  return video.objectServers === 'local'
    ? ['Films come from two object servers on this machine, so it can tell who watches what.']
    : [];
}
