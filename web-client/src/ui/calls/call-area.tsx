/** The present call, or how the last one ended. It stays above whichever screen is open. */
import { useSignal } from '@preact/signals';
import type { CallRecord } from '@sotto/shared/view';
import { Mic, MicOff, Phone, PhoneMissed, PhoneOff, SlidersHorizontal, X } from 'lucide-preact';
import type { JSX } from 'preact';
import { useEffect, useLayoutEffect, useRef } from 'preact/hooks';
import { notifyOfCall } from '../../shell/notifications.ts';
import {
  closeSheet,
  findContact,
  findGroup,
  findParty,
  partyName,
  screen,
  sheet,
  useSession,
} from '../context.ts';
import { formatTimer } from '../format.ts';
import { CallMembers, MembersNote } from '../groups/call-members.tsx';
import { Strangers } from '../groups/group-dialogs.tsx';
import { Button } from '../kit/controls.tsx';
import { Dialog } from '../kit/dialog.tsx';
import { rescueFocus } from '../kit/focus.ts';
import { Avatar } from '../kit/marks.tsx';
import { Notice } from '../kit/notice.tsx';
import { toastFailure } from '../kit/toast.tsx';
import { LevelMeter } from '../sound/sound-settings.tsx';
import { CallButton } from './call-button.tsx';
import { callAnnouncement, callOutcome, callStatus, type LiveCall } from './wording.ts';

function Timer({ sinceMs }: { readonly sinceMs: number }): JSX.Element {
  const text = useSignal(formatTimer(Date.now() - sinceMs));
  useEffect(() => {
    // Several looks a second, so that timer drift never skips a digit. Only a change is drawn.
    const timer = setInterval(() => {
      text.value = formatTimer(Date.now() - sinceMs);
    }, 250);
    return () => clearInterval(timer);
  }, [sinceMs, text]);
  return <span role="timer">{text}</span>;
}

function Controls({ call }: { readonly call: LiveCall }): JSX.Element {
  const session = useSession();
  const { muted } = session.state.value;
  // The keys keep a focused Answer from turning into a focused Hang up.
  if (call.phase === 'incoming') {
    const answer = (): void => {
      closeSheet();
      toastFailure(session.answer(call.partyId));
    };
    return (
      <div class="actions" key="ringing">
        <Button look="danger" icon={PhoneOff} onClick={() => toastFailure(session.decline())}>
          Decline
        </Button>
        <Button look="answer" icon={Phone} onClick={answer}>
          Answer
        </Button>
      </div>
    );
  }
  return (
    <div class="actions" key="live">
      <Button
        look={muted ? 'primary' : 'plain'}
        icon={muted ? MicOff : Mic}
        onClick={() => toastFailure(session.setMuted(!muted))}
      >
        {muted ? 'Unmute' : 'Mute'}
      </Button>
      <Button
        icon={SlidersHorizontal}
        label="Microphone and speaker"
        onClick={() => {
          sheet.value = { name: 'sound' };
        }}
      />
      <Button look="danger" icon={PhoneOff} onClick={() => toastFailure(session.hangUp())}>
        Hang up
      </Button>
    </div>
  );
}

function Call({ call }: { readonly call: LiveCall }): JSX.Element {
  const state = useSession().state.value;
  const name = partyName(state, call.partyId);
  return (
    <div class="call" data-phase={call.phase} data-interrupted={call.phase === 'talking' && call.interrupted}>
      {!call.members && <Avatar name={name} echo={findContact(state, call.partyId)?.echo} large />}
      <div class="call-text">
        <bdi>{name}</bdi>
        <p>
          <span>{callStatus(call)}</span>
          {call.phase === 'talking' && <Timer sinceMs={call.sinceMs} />}
        </p>
      </div>
      {call.members && <CallMembers members={call.members} incoming={call.phase === 'incoming'} />}
      <MembersNote call={call} />
      <Strangers count={findGroup(state, call.partyId)?.strangers ?? 0} />
      {call.phase !== 'incoming' && <LevelMeter silent={state.muted} />}
      <Controls call={call} />
    </div>
  );
}

/** A ring is a dialog, to get above any other. Closing it tells the caller nothing, and leaves it in the page. */
function Ringing({ call }: { readonly call: LiveCall }): JSX.Element {
  const name = partyName(useSession().state.value, call.partyId);
  const setAside = useSignal(false);
  useLayoutEffect(notifyOfCall, []);
  if (setAside.value) return <Stage call={call} />;
  return (
    <Dialog
      title={<span class="visually-hidden">Incoming call from {name}</span>}
      look="ringing"
      onClose={() => {
        setAside.value = true;
      }}
    >
      <Call call={call} />
    </Dialog>
  );
}

function Stage({ call }: { readonly call: LiveCall }): JSX.Element {
  const stage = useRef<HTMLElement>(null);
  // The button that began the call is now gone or disabled, and these controls go when it ends.
  useEffect(() => {
    stage.current?.focus();
    return rescueFocus;
  }, []);
  return (
    <section
      ref={stage}
      class={screen.value === 'contacts' ? 'stage' : 'stage compact'}
      aria-label="Current call"
      tabIndex={-1}
    >
      <Call call={call} />
    </section>
  );
}

const AFTERWORDS: Partial<Record<CallRecord['outcome'], string>> = {
  lost: 'Stay online for a while. Leaving now could show the server who you were talking to.',
  unanswered: 'They may be offline, away or in another call.',
};

function Ended({ record, onDismiss }: { record: CallRecord; onDismiss: () => void }): JSX.Element {
  const state = useSession().state.value;
  const party = findParty(state, record.partyId);
  const live = (findGroup(state, record.partyId)?.callerIds.length ?? 0) > 0;
  const missed = record.outcome === 'missed';
  return (
    <section class="ended" aria-label="Last call">
      <Notice
        tone="calm"
        icon={missed ? PhoneMissed : PhoneOff}
        title={
          <>
            <bdi>{partyName(state, record.partyId)}</bdi> · {callOutcome(record)}
          </>
        }
        action={
          <>
            {party && <CallButton party={party} verb={live ? 'Join' : missed ? 'Call back' : 'Call again'} />}
            <Button look="quiet" icon={X} label="Dismiss" onClick={onDismiss} />
          </>
        }
      >
        {AFTERWORDS[record.outcome]}
      </Notice>
    </section>
  );
}

export function CallArea(): JSX.Element {
  const state = useSession().state.value;
  const { call } = state;
  const [last] = state.history;
  const dismissedUpToMs = useSignal(last?.startedAtMs ?? 0);
  const ended = last && last.startedAtMs > dismissedUpToMs.value ? last : undefined;
  return (
    <>
      <p class="visually-hidden" role="status">
        {callAnnouncement(state, ended)}
      </p>
      {call.phase === 'incoming' && <Ringing key={call.partyId} call={call} />}
      {call.phase !== 'incoming' && call.phase !== 'idle' && <Stage call={call} />}
      {call.phase === 'idle' && ended && (
        <Ended
          record={ended}
          onDismiss={() => {
            dismissedUpToMs.value = ended.startedAtMs;
          }}
        />
      )}
    </>
  );
}
