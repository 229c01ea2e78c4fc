/** Finds an invite or reply in whatever was pasted or scanned. It is free of cryptography, so pages can use it. */

export type LinkKind = 'invite' | 'reply';

/** Far more than any link with a message around it. Longer text is not searched. */
export const MAX_LINK_TEXT = 100_000;

/**
 * Mail programs break long lines and quote them, and a one-line field turns the breaks into spaces, so a code
 * may go on after any of these. What that picks up past its end does no harm: a code states its own length.
 */
const BREAKS = /[\s>]/g;
const IN_FRAGMENT = /#(invite|reply)\.([\w-]{16,})/;
/** With no `#` to mark it, only an unbroken start tells a code from a sentence. */
const BARE = /(?<![\w-])(invite|reply)\.([\w-]{16}[\w\s>-]*)/;

/** Soft hyphens and zero-width characters, which chat programs insert so that long words can wrap. */
const INVISIBLE = /[\u00ad\u200b-\u200f\u2060\ufeff]/g;

export function findLink(text: string): { readonly kind: LinkKind; readonly code: string } | undefined {
  if (text.length > MAX_LINK_TEXT) return undefined;
  const plain = text.replace(INVISIBLE, '').replaceAll('%23', '#');
  const [, kind, body] = IN_FRAGMENT.exec(plain.replace(BREAKS, '')) ?? BARE.exec(plain) ?? [];
  if (!kind || !body) return undefined;
  return { kind: kind as LinkKind, code: `${kind}.${body.replace(BREAKS, '')}` };
}
