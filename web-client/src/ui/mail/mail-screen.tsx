/** The folders beside the open mail, or on a narrow screen one or the other. */
import { CloudOff, HardDrive, KeyRound, PenLine, RefreshCw, SlidersHorizontal } from 'lucide-preact';
import type { JSX } from 'preact';
import { useEffect } from 'preact/hooks';
import { mailActions, mailFault, mailView, startMail } from '../../mail/index.ts';
import type { MailView } from '../../mail/types.ts';
import { useSession } from '../context.ts';
import { Button } from '../kit/controls.tsx';
import { LevelledVoice } from '../kit/marks.tsx';
import { Notice } from '../kit/notice.tsx';
import { Page } from '../kit/page.tsx';
import { toastFailure } from '../kit/toast.tsx';
import { Composer } from './composer.tsx';
import { ChooseAddress, KeyMissing } from './first-steps.tsx';
import { MailList } from './mail-list.tsx';
import { MailSettings } from './mail-settings.tsx';
import { pane, showSettings, write } from './place.ts';
import { Reader } from './reader.tsx';

/** The share of the server's quota at which the user is told. */
const NEARLY_FULL = 0.8;

function MailProblems({ view }: { readonly view: MailView | undefined }): JSX.Element {
  const account = view?.stage === 'ready' ? view.account : undefined;
  const review = <Button onClick={showSettings}>Review</Button>;
  const publish = (): void => toastFailure(mailActions().publishOwnKey());
  return (
    <div class="live stack">
      {mailFault.value && <Notice tone="problem" icon={CloudOff} title={mailFault.value} />}
      {view?.problem && (
        <Notice tone="warning" icon={CloudOff} title="Mail isn’t getting through">
          {view.problem}
        </Notice>
      )}
      {account && account.fingerprint !== view?.fingerprint && (
        <Notice
          tone="problem"
          icon={KeyRound}
          title="Your provider isn’t giving out your key"
          action={<Button onClick={publish}>Publish it again</Button>}
        >
          It has another key for you, or none. Somebody else may be able to read new mail to you.
        </Notice>
      )}
      {view?.correspondents.some(({ offered }) => offered) && (
        <Notice
          tone="warning"
          icon={KeyRound}
          title="Your provider has a different key for someone you know"
          action={review}
        />
      )}
      {account && account.usedBytes > NEARLY_FULL * account.quotaBytes && (
        <Notice
          tone="warning"
          icon={HardDrive}
          title="Your space on the server is nearly full"
          action={review}
        />
      )}
    </div>
  );
}

function OpenPane({ view }: { readonly view: MailView }): JSX.Element {
  const open = pane.value;
  if (open?.name === 'mail') return <Reader key={open.id} id={open.id} view={view} />;
  if (open?.name === 'draft') return <Composer key={open.draft.id} start={open.draft} view={view} />;
  if (open) return <MailSettings view={view} />;
  return (
    <div class="thread vacant">
      <LevelledVoice />
      <p class="hint">Choose a mail, or write one.</p>
    </div>
  );
}

function Mailbox({ view }: { readonly view: MailView }): JSX.Element {
  const mail = mailActions();
  const actions = (
    <>
      <Button
        look="quiet"
        icon={RefreshCw}
        label="Check for mail"
        onClick={() => toastFailure(mail.check())}
      />
      <Button look="quiet" icon={SlidersHorizontal} label="Keys and mail settings" onClick={showSettings} />
      <Button look="primary" icon={PenLine} onClick={() => write(mail.newDraft())}>
        Write
      </Button>
    </>
  );
  return (
    <div class={pane.value ? 'messenger mailbox reading' : 'messenger mailbox'}>
      <Page title="Mail" actions={actions}>
        <MailList view={view} />
      </Page>
      <OpenPane view={view} />
    </div>
  );
}

function Stage({ view }: { readonly view: MailView | undefined }): JSX.Element {
  const online = useSession().state.value.connection.status === 'online';
  if (view?.stage === 'ready') return <Mailbox view={view} />;
  return (
    <Page title="Mail">
      {view?.stage === 'no-key' && <KeyMissing view={view} />}
      {view?.stage === 'no-address' && view.account && <ChooseAddress account={view.account} />}
      {(!view || view.stage === 'asking') && !mailFault.value && (
        <p class="hint" role="status">
          {online || !view ? 'Opening mail…' : 'Go online to set up mail.'}
        </p>
      )}
    </Page>
  );
}

export function MailScreen(): JSX.Element {
  const session = useSession();
  useEffect(() => startMail(session), [session]);
  return (
    <>
      <MailProblems view={mailView.value} />
      <Stage view={mailView.value} />
    </>
  );
}
