/** Finds an invite or reply in whatever was pasted or scanned. It is free of cryptography, so pages can use it. */

export type LinkKind = 'invite' | 'reply';

/** Far more than any link with a message around it. Longer text is not searched. */
export const MAX_LINK_TEXT = 100_000;

/**
 * Mail programs break long lines and quote them, so a code may go on after a line break. What that picks up
 * past the code's end does no harm: a code states its own length.
 */
const CODE = /(?<![\w-])(invite|reply)\.([\w-]{16}(?:[\w-]|[ \t]*[\r\n][\s>]*(?=[\w-]))*)/;

/** Soft hyphens and zero-width characters, which chat programs insert so that long words can wrap. */
const INVISIBLE = /[\u00ad\u200b-\u200f\u2060\ufeff]/g;

export function findLink(text: string): { readonly kind: LinkKind; readonly code: string } | undefined {
  if (text.length > MAX_LINK_TEXT) return undefined;
  const [, kind, body] = CODE.exec(text.replace(INVISIBLE, '').replaceAll('%23', '#')) ?? [];
  if (!kind || !body) return undefined;
  return { kind: kind as LinkKind, code: `${kind}.${body.replace(/[\s>]/g, '')}` };
}
