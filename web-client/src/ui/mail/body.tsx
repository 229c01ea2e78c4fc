/** What a mail says, and its files. A link is followed only after its true address has been shown. */
import { useSignal } from '@preact/signals';
import type { MailAttachment } from '@sotto/shared/mail/mime/parse';
import { Download, ExternalLink } from 'lucide-preact';
import type { JSX } from 'preact';
import { mailActions } from '../../mail/index.ts';
import type { ShownMail } from '../../mail/types.ts';
import { download } from '../../shell/download.ts';
import { counted, formatSize } from '../format.ts';
import { Button } from '../kit/controls.tsx';
import { Dialog } from '../kit/dialog.tsx';
import { toast } from '../kit/toast.tsx';
import { safeFileName } from '../received-files.ts';
import { HtmlBody } from './html-body.tsx';
import { write } from './place.ts';

/** Laying out more would freeze the page. The whole text can be saved. */
export const MAX_SHOWN_LENGTH = 500_000;
const MAX_LINKS = 1000;
const MAX_NAME_LENGTH = 300;
const LINK = /(https?:\/\/[^\s<>"]{0,2000}[^\s<>".,;:!?')\]])/;

function PlainText({ text, onLink }: { text: string; onLink: (link: string) => void }): JSX.Element {
  const pieces = text.slice(0, MAX_SHOWN_LENGTH).trimEnd().split(LINK);
  const saveAll = (): void => download('mail.txt', new TextEncoder().encode(text));
  return (
    <>
      <div class="mail-text">
        {pieces.map((piece, at) =>
          at % 2 === 0 || at > 2 * MAX_LINKS ? (
            piece
          ) : (
            <button key={at} type="button" class="text-link" onClick={() => onLink(piece)}>
              {piece}
            </button>
          ),
        )}
      </div>
      {text.length > MAX_SHOWN_LENGTH && (
        <Button icon={Download} onClick={saveAll}>
          Save the rest of this long text
        </Button>
      )}
    </>
  );
}

function Files({ files }: { readonly files: readonly MailAttachment[] }): JSX.Element | null {
  if (files.length === 0) return null;
  return (
    <ul class="mail-files" aria-label="Files">
      {files.map(({ name: claimed, type, content }, at) => {
        const name = safeFileName(
          claimed.slice(-MAX_NAME_LENGTH) || (type === 'message/rfc822' ? 'mail.eml' : ''),
        );
        return (
          <li key={at}>
            <bdi dir="ltr">{name}</bdi> <span class="hint">{formatSize(content.length)}</span>
            <Button
              look="quiet"
              icon={Download}
              label={`Save ${name}`}
              onClick={() => download(name, content)}
            />
          </li>
        );
      })}
    </ul>
  );
}

function LinkDialog({ url, onClose }: { readonly url: URL; readonly onClose: () => void }): JSX.Element {
  const follow = (): void => {
    open(url, '_blank', 'noopener,noreferrer');
    onClose();
  };
  return (
    <Dialog title="Open this link?" onClose={onClose}>
      <p>
        It leads to <span class="strong">{url.host}</span>, which may learn that you have read this mail.
      </p>
      <code class="hint">{url.href.slice(0, 500)}</code>
      <div class="actions end">
        <Button onClick={onClose}>Cancel</Button>
        <Button look="primary" icon={ExternalLink} onClick={follow}>
          Open link
        </Button>
      </div>
    </Dialog>
  );
}

export function Body({ mail }: { readonly mail: ShownMail }): JSX.Element {
  const { html, text, attachments, outside } = mail;
  const asked = useSignal<URL | undefined>(undefined);
  const plain = useSignal(false);
  const onLink = (link: string): void => {
    const url = URL.canParse(link) ? new URL(link) : undefined;
    if (!url) toast('That link is broken.');
    else if (url.protocol === 'mailto:') write(mailActions().newDraft(url.pathname.replaceAll('%40', '@')));
    else asked.value = url;
  };
  const toggle = (): void => {
    plain.value = !plain.value;
  };
  const close = (): void => {
    asked.value = undefined;
  };
  return (
    <>
      {html && !plain.value ? (
        <HtmlBody html={html} attachments={attachments} onLink={onLink} />
      ) : (
        <PlainText text={text} onLink={onLink} />
      )}
      {html && (
        <p class="hint">
          {html.droppedPictures > 0 &&
            `${counted(html.droppedPictures, 'picture')} from the web left out, so that nobody learns you are reading. `}
          <button type="button" class="text-link" onClick={toggle}>
            {plain.value ? 'Show with formatting' : 'Show as plain text'}
          </button>
        </p>
      )}
      <Files files={attachments} />
      {outside && (
        <section class="mail-outside stack" aria-label="Not signed or encrypted">
          <h3>This came with it, and is not signed or encrypted</h3>
          <PlainText text={outside.text} onLink={onLink} />
          <Files files={outside.attachments} />
        </section>
      )}
      {asked.value && <LinkDialog url={asked.value} onClose={close} />}
    </>
  );
}
