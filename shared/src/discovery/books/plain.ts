/** Takes off what keyboards, phones and spreadsheets put around a number or an address. */

const INVISIBLE = /[\p{Default_Ignorable_Code_Point}\p{Cf}\p{Cc}]/gu;
const DIGIT = /\p{Nd}/u;

/** Without invisible characters or full-width forms, and without a spreadsheet's marks for text. */
export function plain(text: string): string {
  const shown = /^[ -~]*$/.test(text)
    ? text
    : text
        .replace(/[^\S\ufeff]/g, ' ')
        .replace(INVISIBLE, '')
        .normalize('NFKC');
  return shown
    .replace(/ {2,}/g, ' ')
    .trim()
    .replace(/^=?"([^"]*)"$/, '$1')
    .replace(/^['‘’`](.*?)['’]?$/, '$1')
    .replace(/^=(?=[+\d])/, '')
    .trim();
}

/** Unicode keeps each script's digits together, in runs of ten that start at zero. */
export function latinDigits(text: string): string {
  return text.replace(/(?![0-9])\p{Nd}/gu, (digit) => {
    const point = digit.codePointAt(0) ?? 0;
    let first = point;
    while (DIGIT.test(String.fromCodePoint(first - 1))) first--;
    return String((point - first) % 10);
  });
}

/** The text of a `tel:` or `mailto:` link. A stray percent sign stays as it is. */
export function unescaped(link: string): string {
  try {
    return decodeURIComponent(link);
  } catch {
    return link;
  }
}
