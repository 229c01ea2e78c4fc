/** Writing a mail. It is saved as it is typed, and goes unencrypted only when the user has agreed to that. */
import { useSignal, useSignalEffect } from '@preact/signals';
import { Paperclip, Send, Trash2, X } from 'lucide-preact';
import type { JSX } from 'preact';
import { useEffect, useId, useRef } from 'preact/hooks';
import { mailActions } from '../../mail/index.ts';
import type { Draft, DraftText, MailView, SendResult } from '../../mail/types.ts';
import { useSession } from '../context.ts';
import { formatSize } from '../format.ts';
import { useAction } from '../kit/action.ts';
import { Button } from '../kit/controls.tsx';
import { Confirm, ConfirmedButton, Dialog } from '../kit/dialog.tsx';
import { FileButton, TextField } from '../kit/fields.tsx';
import { ErrorText } from '../kit/notice.tsx';
import { toast, toastFailure } from '../kit/toast.tsx';
import { KeyChange } from './correspondents.tsx';
import { PaneFrame } from './pane-frame.tsx';
import { closePane, pane } from './place.ts';

const MAX_SUBJECT_LENGTH = 500;
const MAX_RECIPIENTS_LENGTH = 20_000;

type Question = Extract<SendResult, { addresses: unknown }>;

function DraftFiles({ draft }: { readonly draft: Draft }): JSX.Element | null {
  if (draft.files.length === 0) return null;
  return (
    <ul class="mail-files" aria-label="Files">
      {draft.files.map(({ id, name, bytes }) => (
        <li key={id}>
          <bdi dir="ltr">{name}</bdi> <span class="hint">{formatSize(bytes)}</span>
          <Button
            look="quiet"
            icon={X}
            label={`Remove ${name}`}
            onClick={() => toastFailure(mailActions().detach(draft.id, id))}
          />
        </li>
      ))}
    </ul>
  );
}

interface QuestionProps {
  readonly question: Question;
  readonly view: MailView;
  readonly onAgree: () => void;
  readonly onClose: () => void;
}

function SendQuestion({
  question: { outcome, addresses },
  view,
  onAgree,
  onClose,
}: QuestionProps): JSX.Element {
  if (outcome === 'no-key') {
    return (
      <Confirm
        title="Send without encryption?"
        confirm="Send unencrypted"
        onConfirm={async () => onAgree()}
        onClose={onClose}
      >
        You have no key for <span class="strong">{new Intl.ListFormat('en').format(addresses)}</span>. Every
        provider on the way could read this mail, with its files and anything it quotes. To encrypt it, first
        accept their key from one of their mails, or import it in the mail settings.
      </Confirm>
    );
  }
  const undecided = view.correspondents.filter(
    ({ address, offered }) => offered && addresses.includes(address),
  );
  return (
    <Dialog title="A key has changed" onClose={onClose}>
      {undecided.map((person) => (
        <KeyChange key={person.address} person={person} />
      ))}
      <p>Your mail has not been sent.</p>
      <div class="actions end">
        <Button
          look="primary"
          disabled={undecided.length > 0}
          onClick={() => {
            onClose();
            onAgree();
          }}
        >
          Send now
        </Button>
      </div>
    </Dialog>
  );
}

export function Composer({ start, view }: { readonly start: Draft; readonly view: MailView }): JSX.Element {
  const mail = mailActions();
  const { name } = useSession().state.value;
  const { id } = start;
  const draft = view.drafts.find((each) => each.id === id) ?? start;
  const [to, cc, bcc] = [useSignal(draft.to), useSignal(draft.cc), useSignal(draft.bcc)];
  const [subject, text] = [useSignal(draft.subject), useSignal(draft.text)];
  const copies = useSignal(draft.cc !== '' || draft.bcc !== '');
  const question = useSignal<Question | undefined>(undefined);
  const [sending, attaching] = [useAction(), useAction()];
  const textId = useId();
  const typed = (): DraftText => ({
    to: to.value,
    cc: cc.value,
    bcc: bcc.value,
    subject: subject.value,
    text: text.value,
  });
  const attached = useRef(draft.files.length > 0);

  useSignalEffect(() => toastFailure(mail.saveDraft(id, typed())));
  useEffect(
    () => () => {
      if (!isOpen(id) && !attached.current && Object.values(typed()).every((field) => !field))
        toastFailure(mail.discardDraft(id));
    },
    [],
  );

  const send = (unencryptedFor: readonly string[] = []): void =>
    sending.run(async () => {
      const result = await mail.send(id, name, unencryptedFor);
      if (result.outcome === 'sent') {
        toast('Sent.');
        if (isOpen(id)) closePane();
      } else if (result.outcome === 'partly-sent') {
        [to.value, cc.value, bcc.value] = [result.left.to, result.left.cc, result.left.bcc];
        throw new Error(result.problem);
      } else question.value = result;
    });
  const attach = (file: File): void => {
    attached.current = true;
    attaching.run(() => mail.attach(id, file));
  };
  const showCopies = (): void => {
    copies.value = true;
  };
  const dismiss = (): void => {
    question.value = undefined;
  };
  const asked = question.value;
  return (
    <PaneFrame title={start.references.length > 0 ? 'Your reply' : 'New mail'}>
      <fieldset class="stack mail-form" disabled={sending.busy}>
        <TextField label="To" text={to} maxLength={MAX_RECIPIENTS_LENGTH} firstFocus={!start.to}>
          {!copies.value && (
            <Button look="quiet" onClick={showCopies}>
              Copies
            </Button>
          )}
        </TextField>
        {copies.value && <TextField label="Cc" text={cc} maxLength={MAX_RECIPIENTS_LENGTH} />}
        {copies.value && <TextField label="Bcc" text={bcc} maxLength={MAX_RECIPIENTS_LENGTH} />}
        <TextField label="Subject" text={subject} maxLength={MAX_SUBJECT_LENGTH} />
        <div class="field mail-writing">
          <label for={textId}>Message</label>
          <textarea
            id={textId}
            dir="auto"
            spellcheck={false}
            data-first-focus={start.to !== ''}
            value={text.value}
            onInput={(event) => {
              text.value = event.currentTarget.value;
            }}
          />
          {draft.unquoted && (
            <p class="hint">
              The encrypted mail isn’t quoted, since nothing shows that these recipients were meant to read
              it.
            </p>
          )}
        </div>
        <DraftFiles draft={draft} />
        <ErrorText>{sending.error}</ErrorText>
        <ErrorText>{attaching.error}</ErrorText>
        <div class="actions" aria-live="polite">
          <Button look="primary" icon={Send} disabled={attaching.busy} onClick={() => send()}>
            {sending.busy ? 'Sending…' : 'Send'}
          </Button>
          <FileButton icon={Paperclip} onFile={attach}>
            Attach
          </FileButton>
          <ConfirmedButton
            icon={Trash2}
            label="Discard"
            title="Discard this draft?"
            confirm="Discard draft"
            onConfirm={() => mail.discardDraft(id).then(closePane)}
          >
            What you have written will be gone for good.
          </ConfirmedButton>
        </div>
      </fieldset>
      {asked && (
        <SendQuestion
          question={asked}
          view={view}
          onAgree={() => send(asked.outcome === 'no-key' ? asked.addresses : [])}
          onClose={dismiss}
        />
      )}
    </PaneFrame>
  );
}

function isOpen(id: string): boolean {
  const open = pane.peek();
  return open?.name === 'draft' && open.draft.id === id;
}
