/** The limits on address books. They stand apart, so that the page can check a file without loading the reader. */
import { Refusal } from '../../errors.ts';

export const MAX_BOOK_BYTES = 50_000_000;
/** Numbers and addresses, usable or not. */
export const MAX_BOOK_ENTRIES = 2 ** 20;
/** A longer name, or unusable entry, is cut. */
export const MAX_SHOWN_LENGTH = 200;

export function checkBookSize(bytes: number): void {
  if (bytes > MAX_BOOK_BYTES)
    throw new Refusal(
      `This file is larger than the limit of ${MAX_BOOK_BYTES / 1e6} MB. Export the contacts without photos, or in parts.`,
    );
}
