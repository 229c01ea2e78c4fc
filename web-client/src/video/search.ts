/** Finds titles by their words, on this device. Case and accents don't matter. */
import type { Title } from '@sotto/shared/video/catalogue';

const fold = (text: string): string =>
  text
    .normalize('NFKD')
    .replace(/\p{Diacritic}/gu, '')
    .toLowerCase();

/** The search gives the positions of the titles that have every word: first those that have them in their names. */
export function titleSearch(
  titles: readonly Pick<Title, 'name' | 'description'>[],
): (query: string) => number[] {
  const entries = titles.map(({ name, description }, at) => ({
    at,
    name: fold(name),
    all: fold(`${name} ${description}`),
  }));
  return (query) => {
    const words = fold(query).split(/\s+/);
    const has = (text: string) => words.every((word) => text.includes(word));
    const found = entries.filter(({ all }) => has(all));
    return [...found.filter(({ name }) => has(name)), ...found.filter(({ name }) => !has(name))].map(
      ({ at }) => at,
    );
  };
}
