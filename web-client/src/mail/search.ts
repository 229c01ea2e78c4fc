/** The local index: each mail's distinct words, without case or accents. A search finds parts of words too. */

/** Of one mail. What follows is not found. */
export const MAX_INDEXED_LENGTH = 200_000;

function wordsOf(text: string): string[] {
  // Normalising is slow on a long run of marks.
  const tamed = text.replace(/[\p{M}\uff9e\uff9f]{30,}/gu, '');
  const folded = tamed
    .normalize('NFKD')
    .replace(/[\u0300-\u036f]/g, '')
    .toLowerCase()
    .replaceAll('ß', 'ss');
  return folded.split(/\s+/).filter(Boolean);
}

export function indexWords(texts: readonly string[]): string {
  return [...new Set(wordsOf(texts.join(' ').slice(0, MAX_INDEXED_LENGTH)))].join(' ');
}

/** Whether a mail's entry has every word that was typed. */
export function matcher(typed: string): (entry: string) => boolean {
  const sought = wordsOf(typed);
  return (entry) => sought.every((word) => entry.includes(word));
}
