/** Reads address books and typed numbers off the page's thread, and keeps the numbering plans out of its script. */
import { type Book, readBook } from '@sotto/shared/discovery/books/book';
import { allRegions, checkedIdentifier, type Region } from '@sotto/shared/discovery/books/identifier';
import { checkBookSize } from '@sotto/shared/discovery/books/limits';
import { MAX_CONTACTS } from '@sotto/shared/discovery/view';
import { Refusal } from '@sotto/shared/errors';
import { expose } from 'comlink';

const reader = {
  allRegions,
  checkedIdentifier,
  async read(file: Blob, region: Region | undefined): Promise<Book> {
    checkBookSize(file.size);
    const bytes = await file.arrayBuffer().catch(() => {
      throw new Refusal('That file can’t be opened. It may be a folder, or have changed. Choose it again.');
    });
    return readBook(new Uint8Array(bytes), region, MAX_CONTACTS);
  },
};

export type Reader = typeof reader;

expose(reader);
