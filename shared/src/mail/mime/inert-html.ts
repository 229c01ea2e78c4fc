/**
 * Reduces a mail's HTML to a tree of things that can neither run, load nor leave their frame.
 *
 * Only what is listed here gets through, and the result is never HTML again: the page makes each element by name,
 * so no browser's parser can read it differently. No address of any kind survives as an attribute or a style.
 */
import { Parser } from 'htmlparser2';

/** Past any of these, the mail's text is shown instead. */
export const MAX_HTML_LENGTH = 2_000_000;
export const MAX_HTML_DEPTH = 200;
export const MAX_HTML_ELEMENTS = 20_000;

export type InertNode = string | InertElement;

export interface InertElement {
  readonly tag: string;
  readonly attributes: Readonly<Record<string, string>>;
  readonly style: readonly (readonly [property: string, value: string])[];
  /** Where an `a` leads, for the page to ask about. */
  readonly link?: string;
  /** The part that an `img` shows. Every other picture is dropped. */
  readonly contentId?: string;
  readonly children: InertNode[];
}

export interface InertHtml {
  readonly nodes: readonly InertNode[];
  readonly droppedPictures: number;
}

const words = (list: string): Set<string> => new Set(list.split(/\s+/));

const TAGS =
  words(`a abbr address b bdi big blockquote br caption center cite code col colgroup dd del div dl dt em
  font h1 h2 h3 h4 h5 h6 hr i img ins kbd li mark ol p pre q s small span strike strong sub sup table tbody td tfoot
  th thead tr tt u ul`);
const BLOCKS = words('article aside body fieldset figcaption figure footer form header main nav section');
/** These go with all that is in them. Any other unknown element leaves its content behind. */
const HIDDEN = words(
  'iframe math noembed noframes object script select style svg template textarea title xml',
);
const ATTRIBUTES =
  words(`align bgcolor border cellpadding cellspacing color colspan dir face height lang rowspan size
  start valign width`);
const PROPERTY =
  /^(color|background(-color)?|font(-(family|size|style|weight))?|text-(align|decoration|indent|transform)|line-height|letter-spacing|white-space|vertical-align|direction|display|list-style-type|((max|min)-)?(width|height)|(margin|padding)(-(top|right|bottom|left))?|border(-[a-z]+){0,2})$/;
/** Without brackets or backslashes, CSS has no way to name a resource. */
const PLAIN_VALUE = /^[\w\s#%.,'"+-]{1,200}$/;
const COLOUR_FUNCTION = /\b(rgb|hsl)a?\([\d\s.,%]{1,40}\)/gi;

class TooComplex extends Error {}

/** Nothing, if it is past the limits. */
export function inertHtml(html: string): InertHtml | undefined {
  if (html.length > MAX_HTML_LENGTH) return undefined;
  const nodes: InertNode[] = [];
  /** For each open element, where its content goes. */
  const open: (InertNode[] | undefined)[] = [nodes];
  let [elements, droppedPictures] = [0, 0];
  const parser = new Parser({
    onopentag(name, attributes): void {
      if (++elements > MAX_HTML_ELEMENTS || open.length > MAX_HTML_DEPTH) throw new TooComplex();
      const parent = HIDDEN.has(name) ? undefined : open.at(-1);
      const element = parent && elementOf(BLOCKS.has(name) ? 'div' : name, attributes);
      if (element?.tag === 'img' && !element.contentId) {
        droppedPictures++;
        if (attributes.alt) parent?.push(attributes.alt);
      } else if (element) parent.push(element);
      open.push(element ? element.children : parent);
    },
    onclosetag(): void {
      if (open.length > 1) open.pop();
    },
    ontext(text): void {
      const siblings = open.at(-1);
      if (typeof siblings?.at(-1) === 'string') siblings[siblings.length - 1] += text;
      else siblings?.push(text);
    },
  });
  try {
    parser.end(html);
  } catch (error) {
    if (error instanceof TooComplex) return undefined;
    throw error;
  }
  return { nodes, droppedPictures };
}

function elementOf(tag: string, given: Record<string, string>): InertElement | undefined {
  if (!TAGS.has(tag)) return undefined;
  const kept = Object.entries(given).filter(
    ([name, value]) => ATTRIBUTES.has(name) && PLAIN_VALUE.test(value),
  );
  const href = given.href?.trim() ?? '';
  return {
    tag,
    attributes: { ...Object.fromEntries(kept), ...(tag === 'img' && { alt: given.alt ?? '' }) },
    style: styleOf(given.style ?? ''),
    link: tag === 'a' && /^(https?:\/\/|mailto:)/i.test(href) ? href : undefined,
    contentId: tag === 'img' ? /^\s*cid:(\S+)/i.exec(given.src ?? '')?.[1]?.replace(/%40/g, '@') : undefined,
    children: [],
  };
}

function styleOf(declarations: string): [string, string][] {
  return declarations.split(';').flatMap((declaration): [string, string][] => {
    const colon = declaration.indexOf(':');
    const property = declaration.slice(0, Math.max(0, colon)).trim().toLowerCase();
    const value = declaration
      .slice(colon + 1)
      .replace(/!important/i, '')
      .trim();
    return PROPERTY.test(property) && PLAIN_VALUE.test(value.replace(COLOUR_FUNCTION, '0'))
      ? [[property, value]]
      : [];
  });
}
