/** The folders, and the mail in one of them or what a search finds in all. */
import { useSignal } from '@preact/signals';
import { LockOpen, Paperclip, Trash2 } from 'lucide-preact';
import type { ComponentChildren, JSX } from 'preact';
import { useEffect } from 'preact/hooks';
import { mailActions } from '../../mail/index.ts';
import type { Draft, Folder, ListedMail, MailView } from '../../mail/types.ts';
import { counted, formatMoment } from '../format.ts';
import { Button } from '../kit/controls.tsx';
import { ConfirmedButton } from '../kit/dialog.tsx';
import { toastFailure } from '../kit/toast.tsx';
import { closePane, pane, query, type Tab, tab } from './place.ts';
import { FILTER_OBSTACLES, shortName, subjectOf, WHO_WRITES_TO_WHOM } from './wording.ts';

const PAGE = 100;
const TABS: Readonly<Record<Tab, string>> = { inbox: 'Inbox', spam: 'Spam', sent: 'Sent', drafts: 'Drafts' };
const EMPTY: Readonly<Record<Tab, string>> = {
  inbox: 'No mail yet. Give people your address, or write to someone.',
  spam: 'No spam. What the filter catches is put here, and your provider isn’t told.',
  sent: 'You haven’t sent any mail yet.',
  drafts: 'No drafts. What you start writing is kept here until you send it.',
};

interface RowProps {
  readonly who: string;
  readonly subject: string;
  readonly preview: string;
  readonly timeMs: number;
  readonly unread?: boolean;
  readonly current: boolean;
  readonly onOpen: () => void;
  readonly children?: ComponentChildren;
}

function Row({ who, subject, preview, timeMs, unread, current, onOpen, children }: RowProps): JSX.Element {
  return (
    <li>
      <button
        type="button"
        class={unread ? 'unread' : undefined}
        aria-current={current || undefined}
        onClick={onOpen}
      >
        {unread && <span class="visually-hidden">Unread: </span>}
        <bdi>{who}</bdi>
        <time>{formatMoment(timeMs)}</time>
        <bdi class="subject">{subject}</bdi>
        <span class="marks">{children}</span>
        <bdi class="preview">{preview}</bdi>
      </button>
    </li>
  );
}

function MailRow({ mail, found }: { readonly mail: ListedMail; readonly found: boolean }): JSX.Element {
  const { id, summary, folder } = mail;
  const recipients = [...summary.to, ...(mail.bcc ?? [])];
  const open = (): void => {
    pane.value = { name: 'mail', id };
  };
  return (
    <Row
      who={folder === 'sent' ? `To ${recipients.map(shortName).join(', ')}` : shortName(summary.from)}
      subject={subjectOf(summary)}
      preview={summary.preview}
      timeMs={mail.receivedMs}
      unread={!mail.read}
      current={pane.value?.name === 'mail' && pane.value.id === id}
      onOpen={open}
    >
      {found && TABS[folder]}
      {summary.attachments > 0 && <Paperclip size={14} role="img" aria-label="Has files" />}
      {summary.encryption !== 'end-to-end' && !summary.problem && (
        <LockOpen size={14} role="img" aria-label="Unencrypted" />
      )}
    </Row>
  );
}

function DraftRow({ draft }: { readonly draft: Draft }): JSX.Element {
  const open = (): void => {
    pane.value = { name: 'draft', draft };
  };
  return (
    <Row
      who={draft.to ? `To ${draft.to}` : 'To nobody yet'}
      subject={subjectOf(draft)}
      preview={draft.text.trim().slice(0, 140)}
      timeMs={draft.savedMs}
      current={pane.value?.name === 'draft' && pane.value.draft.id === draft.id}
      onOpen={open}
    />
  );
}

function Rows({
  label,
  empty,
  children,
}: {
  label: string;
  empty: string;
  children: JSX.Element[];
}): JSX.Element {
  if (children.length === 0) return <p class="hint mail-none">{empty}</p>;
  return (
    <ul class="conversations mails" aria-label={label}>
      {children}
    </ul>
  );
}

function Mails({
  folder,
  words,
  revision,
}: {
  folder: Folder;
  words: string;
  revision: number;
}): JSX.Element | null {
  const mails = useSignal<readonly ListedMail[] | undefined>(undefined);
  const most = useSignal(PAGE);
  useEffect(() => {
    let wanted = true;
    const load = async (): Promise<void> => {
      const found = await mailActions().list(folder, words, most.value + 1);
      if (wanted) mails.value = found;
    };
    toastFailure(load());
    return () => {
      wanted = false;
    };
  }, [folder, words, revision, most.value, mails]);
  if (!mails.value) return null;
  const rows = mails.value
    .slice(0, most.value)
    .map((mail) => <MailRow key={mail.id} mail={mail} found={words !== ''} />);
  const showMore = (): void => {
    most.value += PAGE;
  };
  if (mails.value.length > most.value)
    rows.push(
      <li key="more" class="more">
        <Button onClick={showMore}>Show older mail</Button>
      </li>,
    );
  return (
    <>
      <Rows
        label={words ? 'Found' : TABS[folder]}
        empty={words ? 'No mail has all of those words.' : EMPTY[folder]}
      >
        {rows}
      </Rows>
      {folder === 'spam' && !words && rows.length > 0 && (
        <ConfirmedButton
          icon={Trash2}
          label="Delete all spam"
          title="Delete all spam?"
          confirm="Delete"
          onConfirm={() => mailActions().emptySpam().then(closePane)}
        >
          It will be gone from this browser for good. Your provider isn’t told.
        </ConfirmedButton>
      )}
    </>
  );
}

function filterState({ filter, filterObstacle, arriving }: MailView): string | undefined {
  if (arriving > 0) return `Opening ${counted(arriving, 'new mail')}…`;
  if (filterObstacle) return FILTER_OBSTACLES[filterObstacle];
  return filter?.spam === false
    ? 'There is no spam filter on this server, so all mail comes to your inbox.'
    : undefined;
}

export function MailList({ view }: { readonly view: MailView }): JSX.Element {
  const words = query.value.trim();
  const counts: Partial<Record<string, number>> = { ...view.unread, drafts: view.drafts.length };
  return (
    <>
      <p class="hint own-address">{view.address}</p>
      <input
        type="search"
        aria-label="Search mail"
        placeholder="Search mail"
        autocomplete="off"
        spellcheck={false}
        value={query.value}
        onInput={(event) => {
          query.value = event.currentTarget.value;
        }}
      />
      <fieldset class="mail-tabs" aria-label="Folders">
        {Object.entries(TABS).map(([name, label]) => (
          <button
            key={name}
            type="button"
            aria-pressed={!words && tab.value === name}
            onClick={() => {
              tab.value = name as Tab;
              query.value = '';
            }}
          >
            {label} {!!counts[name] && <span>{counts[name]}</span>}
          </button>
        ))}
      </fieldset>
      <p class="hint live filter-state" role="status">
        {filterState(view)}
      </p>
      {tab.value === 'drafts' && !words ? (
        <Rows label="Drafts" empty={EMPTY.drafts}>
          {view.drafts.map((draft) => (
            <DraftRow key={draft.id} draft={draft} />
          ))}
        </Rows>
      ) : (
        <Mails
          key={tab.value}
          folder={tab.value === 'drafts' ? 'inbox' : tab.value}
          words={words}
          revision={view.revision}
        />
      )}
      <p class="hint mail-footnote">{WHO_WRITES_TO_WHOM}</p>
    </>
  );
}
