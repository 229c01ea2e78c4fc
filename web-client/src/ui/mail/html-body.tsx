/**
 * Draws a mail's inert tree in a frame that may run no script and load nothing. Elements are made by name and styled
 * through the CSSOM, so no markup from a mail is ever parsed in the page, and the page's policy stays strict.
 */
import type { InertHtml, InertNode } from '@sotto/shared/mail/mime/inert-html';
import type { MailAttachment } from '@sotto/shared/mail/mime/parse';
import type { JSX } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import { loadPicture } from '../received-files.ts';

/** The page's own policy would let a picture come from the provider. */
const BLANK = `<!doctype html><meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:">`;
const MAX_PICTURES = 30;
const MAX_PICTURE_BYTES = 2 ** 20;
const MAX_FRAME_PIXELS = 30_000;
/** Mail is designed for a white page. */
const BODY_STYLE =
  'margin: 0; padding: 12px; display: flow-root; background: white; color: #1b2622; font: 16px/1.45 system-ui, sans-serif; overflow-wrap: break-word';

interface HtmlBodyProps {
  readonly html: InertHtml;
  readonly attachments: readonly MailAttachment[];
  readonly onLink: (link: string) => void;
}

function draw(page: Document, { html, attachments, onLink }: HtmlBodyProps): void {
  let pictures = 0;
  const showPicture = async (image: Element, contentId: string): Promise<void> => {
    const content = attachments.find((part) => part.contentId === contentId)?.content;
    if (!content || content.length > MAX_PICTURE_BYTES || ++pictures > MAX_PICTURES) return;
    const picture = await loadPicture(content);
    if (picture) image.setAttribute('src', picture.src);
  };
  const build = (node: InertNode): Node => {
    if (typeof node === 'string') return page.createTextNode(node);
    const element = page.createElement(node.tag);
    const { link, contentId } = node;
    if (link) {
      // Without an href the browser has nothing to look up or connect to ahead of a click.
      Object.assign(element, { role: 'link', tabIndex: 0, title: link, onclick: () => onLink(link) });
      element.onkeydown = ({ key }): void => void (key === 'Enter' && onLink(link));
      element.style.cssText = 'color: #1d5c4d; text-decoration: underline; cursor: pointer';
    }
    if (contentId) {
      element.style.maxWidth = '100%';
      void showPicture(element, contentId);
    }
    for (const [name, value] of Object.entries(node.attributes)) element.setAttribute(name, value);
    for (const [property, value] of node.style) element.style.setProperty(property, value);
    for (const child of node.children) element.append(build(child));
    return element;
  };
  page.body.style.cssText = BODY_STYLE;
  page.body.replaceChildren();
  for (const node of html.nodes) page.body.append(build(node));
}

/** No selector matches a frame that a key has moved into. Its links have rings of their own. */
function markFocus(frame: HTMLIFrameElement, page: Document): void {
  const mark = (on: boolean): void => void frame.toggleAttribute('data-focus-visible', on);
  page.addEventListener('keyup', () => mark(page.activeElement === page.body));
  page.addEventListener('focusin', () => mark(false));
  page.defaultView?.addEventListener('blur', () => mark(false));
}

export function HtmlBody(props: HtmlBodyProps): JSX.Element {
  const watcher = useRef<ResizeObserver | undefined>(undefined);
  useEffect(() => () => watcher.current?.disconnect(), []);
  const fill = (frame: HTMLIFrameElement): void => {
    const page = frame.contentDocument;
    if (!page) return;
    draw(page, props);
    markFocus(frame, page);
    const fit = (): void => {
      const scrollbar = frame.clientHeight - page.documentElement.clientHeight;
      frame.style.height = `${Math.min(MAX_FRAME_PIXELS, page.body.offsetHeight + scrollbar + 1)}px`;
    };
    watcher.current?.disconnect();
    watcher.current = new ResizeObserver(() => requestAnimationFrame(fit));
    watcher.current.observe(page.body);
  };
  return (
    <iframe
      class="mail-html"
      title="The mail’s content"
      sandbox="allow-same-origin"
      srcdoc={BLANK}
      onLoad={(event) => fill(event.currentTarget)}
    />
  );
}
