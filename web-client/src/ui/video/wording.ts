/** What the film screens say in more than one place. */
import { SLOT_MS } from '@sotto/shared/video/pyramid';
import type { SavedFilm } from '../../video/index.ts';
import { formatSpan } from '../format.ts';

export const LEAVING_EARLY =
  'Every download is equally long, whatever the film. If one stops early, the servers may guess that your film was short.';

export const STARTING_LATE =
  'The servers will see where the download starts, and so learn that your film is at least that long.';

export const nameOf = ({ name, part, parts }: SavedFilm): string =>
  parts > 1 ? `${name}, part ${part + 1}` : name;

/** How long the download of so many columns takes. */
export const downloadTime = (columns: number): string => formatSpan(Math.max(1000, columns * SLOT_MS));
