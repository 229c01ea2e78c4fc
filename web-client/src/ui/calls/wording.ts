/** Calls in words: on the screen, to a screen reader, and in the tab's title. */
import type { CallRecord, CallView, LinkView } from '@sotto/shared/view';
import type { SessionState } from '../../session/types.ts';
import { partyName, unreadCount } from '../context.ts';
import { formatTimer, isolate } from '../format.ts';

export type LiveCall = Exclude<CallView, { phase: 'idle' }>;

export function callStatus(call: LiveCall): string {
  switch (call.phase) {
    case 'outgoing':
      return 'Calling…';
    case 'incoming':
      return call.members ? 'Incoming group call' : 'Incoming call';
    case 'connecting':
      return 'Connecting…';
    case 'talking':
      if (call.interrupted) return 'Connection interrupted. Stay on, it may come back';
      if (!call.peerMuted) return 'In a call';
      return call.members ? 'Everyone else is muted' : 'They are muted';
  }
}

export function callOutcome({ outcome, direction, talkedMs }: CallRecord): string {
  switch (outcome) {
    case 'completed':
      return `Talked for ${formatTimer(talkedMs)}`;
    case 'lost':
      return talkedMs > 0 ? `Connection lost after ${formatTimer(talkedMs)}` : 'Couldn’t connect';
    case 'declined':
      return direction === 'incoming' ? 'You declined' : 'Declined';
    case 'unanswered':
      return 'No answer';
    case 'cancelled':
      return 'Cancelled';
    case 'missed':
      return 'Missed call';
  }
}

/** Names no contact, because browsers save titles in their history and may sync them. */
export function tabTitle(
  state: SessionState,
  waiting: LinkView['kind'] | undefined,
  separate: boolean,
): string {
  const app = separate ? `Sotto (${isolate(state.name)})` : 'Sotto';
  if (state.call.phase === 'incoming') return `Incoming call · ${app}`;
  if (waiting) return `${waiting === 'invite' ? 'Invite' : 'Reply'} waiting · ${app}`;
  const unseen = state.unseenMissed + unreadCount(state) + (state.messaging?.knocks.length ?? 0);
  return unseen > 0 ? `(${unseen}) ${app}` : app;
}

/** What a screen reader says when the call changes. */
export function callAnnouncement(state: SessionState, ended: CallRecord | undefined): string {
  const { call } = state;
  if (call.phase !== 'idle') return `${partyName(state, call.partyId)}: ${callStatus(call)}`;
  return ended ? `${partyName(state, ended.partyId)}: ${callOutcome(ended)}` : '';
}
