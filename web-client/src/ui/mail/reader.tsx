/** One mail: who it is from, what protects it, what the filter made of it, and what can be done with it. */
import { useSignal } from '@preact/signals';
import { tidyName } from '@sotto/shared/contacts/names';
import type { TopicRun } from '@sotto/shared/mail/filter/api';
import type { MailAddress } from '@sotto/shared/mail/mime/parse';
import {
  Ban,
  Download,
  FileX,
  Forward,
  Inbox,
  KeyRound,
  Lock,
  LockOpen,
  type LucideIcon,
  Reply,
  ReplyAll,
  ShieldAlert,
  ShieldCheck,
  ShieldQuestion,
  Trash2,
} from 'lucide-preact';
import type { JSX } from 'preact';
import { useEffect } from 'preact/hooks';
import { mailActions } from '../../mail/index.ts';
import type { ListedMail, MailView, ShownMail } from '../../mail/types.ts';
import { download } from '../../shell/download.ts';
import { messageOf } from '../kit/action.ts';
import { Button } from '../kit/controls.tsx';
import { ConfirmedButton, useOpener } from '../kit/dialog.tsx';
import { ErrorText, Notice } from '../kit/notice.tsx';
import { toast, toastFailure } from '../kit/toast.tsx';
import { Body } from './body.tsx';
import { AcceptKeysDialog } from './correspondents.tsx';
import { PaneFrame } from './pane-frame.tsx';
import { closePane, write } from './place.ts';
import { encryptionFinding, type Finding, fullName, signatureFinding, subjectOf } from './wording.ts';

type Opened = ShownMail & { readonly record: ListedMail };

const MAX_NAMED = 50;
const SHIELDS = { good: ShieldCheck, plain: ShieldQuestion, warning: ShieldQuestion, problem: ShieldAlert };

function People({
  label,
  people = [],
}: {
  label: string;
  people?: readonly MailAddress[];
}): JSX.Element | null {
  if (people.length === 0) return null;
  return (
    <>
      <dt>{label}</dt>
      <dd>
        {people.slice(0, MAX_NAMED).map(fullName).join(', ')}
        {people.length > MAX_NAMED && ` and ${people.length - MAX_NAMED} more`}
      </dd>
    </>
  );
}

function Mark({ icon: Icon, finding }: { icon: LucideIcon; finding: Finding }): JSX.Element {
  return (
    <li class={finding.tone}>
      <Icon size={16} aria-hidden="true" />
      <span>
        <strong>{finding.title}.</strong> {finding.text}
      </span>
    </li>
  );
}

function Protection({ mail }: { readonly mail: Opened }): JSX.Element {
  const signature = signatureFinding(mail);
  return (
    <ul class="mail-marks" aria-label="Protection">
      <Mark
        icon={mail.encryption === 'end-to-end' ? Lock : LockOpen}
        finding={encryptionFinding(mail, mail.record.folder === 'sent')}
      />
      <Mark icon={SHIELDS[signature.tone]} finding={signature} />
    </ul>
  );
}

function KeyOffer({ mail: { newKey, from }, view }: { mail: ShownMail; view: MailView }): JSX.Element | null {
  const asking = useOpener();
  if (!newKey || !from) return null;
  const known = view.correspondents.some(({ address }) => address === from.address);
  return (
    <>
      <Notice
        tone={known ? 'warning' : 'calm'}
        icon={KeyRound}
        title={known ? 'This mail has a different key for its sender' : 'This mail has a key for its sender'}
        action={<Button onClick={asking.open}>See the key</Button>}
      />
      {asking.isOpen && (
        <AcceptKeysDialog
          offers={[{ address: from.address, key: newKey }]}
          source="mail"
          view={view}
          onClose={asking.close}
        />
      )}
    </>
  );
}

function Topics({ run }: { readonly run: TopicRun }): JSX.Element {
  return (
    <details class="mail-topics hint">
      <summary>Your provider learned one of {run.candidates.length} topics</summary>
      <p>
        {run.repeated
          ? 'This content came before, so it was only given the same guess as at every repeat.'
          : 'Sotto can’t tell which one.'}{' '}
        The names are your provider’s.
      </p>
      <ul aria-label="Topics">
        {run.candidates.map((name, at) => (
          <li key={at}>
            <bdi>{tidyName(name)}</bdi>
          </li>
        ))}
      </ul>
    </details>
  );
}

function Actions({ mail, view }: { mail: Opened; view: MailView }): JSX.Element {
  const actions = mailActions();
  const { id, folder } = mail.record;
  const overrule = async (): Promise<void> => {
    await actions.overrule(id, folder === 'spam' ? 'ham' : 'spam');
    toast(`Moved to ${folder === 'spam' ? 'your inbox' : 'spam'}. Your provider isn’t told.`);
    closePane();
  };
  const others = [...mail.to, ...mail.cc].filter(({ address }) => address !== view.address).length;
  return (
    <div class="actions mail-actions">
      {!mail.problem && (
        <>
          <Button look="primary" icon={Reply} onClick={() => write(actions.answer(id, 'reply'))}>
            Reply
          </Button>
          {others > (folder === 'sent' ? 1 : 0) && (
            <Button icon={ReplyAll} onClick={() => write(actions.answer(id, 'reply-all'))}>
              Reply to all
            </Button>
          )}
          <Button icon={Forward} onClick={() => write(actions.answer(id, 'forward'))}>
            Forward
          </Button>
        </>
      )}
      {folder !== 'sent' && (
        <Button icon={folder === 'spam' ? Inbox : Ban} onClick={() => toastFailure(overrule())}>
          {folder === 'spam' ? 'Not spam' : 'Mark as spam'}
        </Button>
      )}
      <ConfirmedButton
        icon={Trash2}
        label="Delete"
        title="Delete this mail?"
        confirm="Delete mail"
        onConfirm={() => actions.remove(id).then(closePane)}
      >
        It will be gone from this browser for good. Your provider isn’t told, and keeps its copy until you
        clear the server in the mail settings.
      </ConfirmedButton>
    </div>
  );
}

export function Reader({ id, view }: { readonly id: string; readonly view: MailView }): JSX.Element {
  const opened = useSignal<Opened | undefined>(undefined);
  const error = useSignal<string | undefined>(undefined);
  const mail = opened.value;
  // What a signature is worth changes with the keys.
  const keys = view.correspondents.map(({ key }) => key.fingerprint).join() + view.fingerprint;
  useEffect(() => {
    const open = async (): Promise<void> => {
      opened.value = await mailActions().open(id);
    };
    open().catch((failure: unknown) => {
      error.value = messageOf(failure);
    });
  }, [id, keys, opened, error]);
  useEffect(() => {
    const refresh = async (): Promise<void> => {
      const record = await mailActions().record(id);
      if (record && opened.value) opened.value = { ...opened.value, record };
    };
    toastFailure(refresh());
  }, [id, view.revision, opened]);
  if (!mail) {
    return (
      <PaneFrame title={error.value ? 'Can’t be read' : 'Opening…'}>
        <ErrorText>{error.value}</ErrorText>
      </PaneFrame>
    );
  }
  const { record } = mail;
  const saveOriginal = async (): Promise<void> => download('mail.eml', await mailActions().original(id));
  return (
    <PaneFrame
      title={subjectOf(mail)}
      actions={
        <Button
          look="quiet"
          icon={Download}
          label="Save the original, as it is stored"
          onClick={() => toastFailure(saveOriginal())}
        />
      }
    >
      <dl class="mail-head">
        <People label="From" people={mail.from && [mail.from]} />
        <People label="To" people={mail.to} />
        <People label="Cc" people={mail.cc} />
        <People label="Bcc" people={record.bcc} />
        <dt>Date</dt>
        <dd>
          {new Date(mail.date ?? record.receivedMs).toLocaleString([], {
            dateStyle: 'medium',
            timeStyle: 'short',
          })}
        </dd>
      </dl>
      {mail.problem ? (
        <Notice tone="warning" icon={FileX} title={mail.problem} />
      ) : (
        <>
          <Protection mail={mail} />
          <KeyOffer mail={mail} view={view} />
          <hr />
          <Body mail={mail} />
        </>
      )}
      {record.topic && <Topics run={record.topic} />}
      <Actions mail={mail} view={view} />
    </PaneFrame>
  );
}
