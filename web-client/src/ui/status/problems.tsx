/** Whatever stands between the user and a call, above every screen, with what to do about it. */
import { Hourglass, KeyRound, MicOff, Moon, TriangleAlert, VolumeX, WifiOff } from 'lucide-preact';
import type { JSX } from 'preact';
import { reloadNewest } from '../../shell/app-cache.ts';
import { callsAreOn, useSession } from '../context.ts';
import { Button } from '../kit/controls.tsx';
import { Notice } from '../kit/notice.tsx';
import { toastFailure } from '../kit/toast.tsx';
import { CodeForm } from './code-form.tsx';
import { haltAdvice, MICROPHONE_ADVICE, retryAdvice } from './wording.ts';

function ConnectionProblem(): JSX.Element | null {
  const session = useSession();
  const { connection } = session.state.value;
  const connect = (): void => toastFailure(session.setOnline(true));
  switch (connection.status) {
    case 'online':
    case 'connecting':
      return null;
    case 'offline':
      return (
        <Notice
          tone="calm"
          icon={Moon}
          title="You’re offline, so calls and messages can’t reach you"
          action={<Button onClick={connect}>Go online</Button>}
        >
          Staying online is more private. Coming online only to call shows the server, over time, who calls
          whom. So does leaving when the other person is cut off.
        </Notice>
      );
    case 'waiting':
      return (
        <Notice tone="calm" icon={Hourglass} title="The server is making room for you">
          Keep this tab open, and you’ll go online in a moment.
        </Notice>
      );
    case 'retrying': {
      const { title, text } = retryAdvice(connection);
      return (
        <Notice tone="warning" icon={WifiOff} title={title}>
          {text}
        </Notice>
      );
    }
    case 'halted': {
      const { title, text, remedy } = haltAdvice(connection.halt);
      if (remedy === 'code') {
        return (
          <>
            <Notice tone="warning" icon={KeyRound} title={title}>
              {text}
            </Notice>
            <CodeForm />
          </>
        );
      }
      const action =
        remedy === 'reload' ? (
          <Button onClick={() => void reloadNewest()}>Update</Button>
        ) : (
          remedy === 'reconnect' && <Button onClick={connect}>Reconnect</Button>
        );
      return (
        <Notice tone="problem" icon={TriangleAlert} title={title} action={action}>
          {text}
        </Notice>
      );
    }
  }
}

export function Problems(): JSX.Element {
  const session = useSession();
  const { fault, call } = session.state.value;
  const { blocked, microphoneProblem } = session.sound.state.value;
  const microphone = microphoneProblem && MICROPHONE_ADVICE[microphoneProblem];
  return (
    <div class="live stack">
      {fault && (
        <Notice
          tone="problem"
          icon={TriangleAlert}
          title="Something went wrong"
          action={<Button onClick={() => location.reload()}>Reload</Button>}
        >
          {fault}
        </Notice>
      )}
      <ConnectionProblem />
      {microphone && (
        <Notice
          tone="warning"
          icon={MicOff}
          title={microphone.title}
          action={
            call.phase !== 'idle' && (
              <Button onClick={() => session.sound.retryMicrophone()}>Try again</Button>
            )
          }
        >
          {microphone.text}
        </Notice>
      )}
      {blocked && callsAreOn(session.state.value) && (
        <Notice
          tone="warning"
          icon={VolumeX}
          title="Sound is off, so calls won’t ring"
          action={<Button onClick={() => session.sound.unblock()}>Turn on sound</Button>}
        >
          Your browser keeps a page silent until you click in it.
        </Notice>
      )}
    </div>
  );
}
