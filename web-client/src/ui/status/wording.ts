/** What to tell the user about the connection and the microphone. Every problem comes with its remedy. */
import type { ConnectionView, Halt } from '@sotto/shared/view';
import type { AudioState } from '../../session/types.ts';
import { formatSpan } from '../format.ts';

export interface Advice {
  readonly title: string;
  readonly text: string;
}

export const STATUS_LABELS: Record<ConnectionView['status'], string> = {
  online: 'Online',
  offline: 'Offline',
  connecting: 'Connecting…',
  waiting: 'Waiting for room…',
  retrying: 'Reconnecting…',
  halted: 'Disconnected',
};

export const MICROPHONE_ADVICE: Record<NonNullable<AudioState['microphoneProblem']>, Advice> = {
  denied: {
    title: 'Your microphone is blocked',
    text: 'You can listen, but can’t be heard. Allow the microphone from the icon beside the address bar.',
  },
  missing: {
    title: 'No microphone was found',
    text: 'You can listen, but can’t be heard. Plug one in, or turn it on in your system’s sound settings.',
  },
  busy: {
    title: 'Your microphone is busy',
    text: 'You can listen, but can’t be heard. Close the other app or tab that is using it.',
  },
};

/** `detail` may be the server's own words, so it is quoted and never passes for Sotto's. */
export function retryAdvice({ detail, full }: Extract<ConnectionView, { status: 'retrying' }>): Advice {
  if (full) {
    return {
      title: 'The server is full',
      text: `Leave this tab open, and you’ll go online when there is room. If it happens often, tell whoever runs the server.${detail === 'the server is full' ? '' : ` Reason given: “${detail}”.`}`,
    };
  }
  const reason = detail === 'the server could not be reached' ? '' : ` Reason given: “${detail}”.`;
  return {
    title: 'Can’t reach the server',
    text: `Sotto keeps trying. Check your connection, and leave this tab open.${reason}`,
  };
}

export function haltAdvice(
  halt: Halt,
): Advice & { readonly remedy: 'reconnect' | 'reload' | 'code' | 'none' } {
  switch (halt.reason) {
    case 'clock':
      return {
        title: `Your clock is ${formatSpan(halt.skewMs)} ${halt.skewMs > 0 ? 'ahead of' : 'behind'} the server’s`,
        text: 'Set this device’s date and time to automatic. If they are already right, tell whoever runs the server.',
        remedy: 'reconnect',
      };
    case 'server-changed':
      return {
        title: 'This isn’t the server you joined',
        text: 'It was reset, or something is posing as it. Ask whoever runs it. If it was reset, erase this identity in Settings and invite your contacts again.',
        remedy: 'reconnect',
      };
    case 'replaced':
      return {
        title: 'You connected from somewhere else',
        text: 'An identity can be online in one place at a time. Close Sotto there, then reconnect here.',
        remedy: 'reconnect',
      };
    case 'moved':
      return {
        title: 'This identity has moved to another device',
        text: 'Your history stays here until you erase it in Settings. To move back, export from the other device and import here.',
        remedy: 'none',
      };
    case 'needs-code':
      return {
        title: 'This server needs an invitation code',
        text: 'Ask whoever runs it for one, and type it below. You need it only once.',
        remedy: 'code',
      };
    case 'closed':
      return {
        title: 'This server takes no new people',
        text: 'Ask whoever runs it to let you in.',
        remedy: 'reconnect',
      };
    case 'disabled':
      return {
        title: 'Your account has been disabled',
        text: 'Ask whoever runs the server why. Your contacts and history are still on this device.',
        remedy: 'reconnect',
      };
    case 'version':
      return {
        title: 'This page and the server are different versions',
        text: `Update the page. If that doesn’t help, tell whoever runs the server: ${halt.detail}`,
        remedy: 'reload',
      };
    case 'plan':
      return {
        title: 'The server’s settings are outside Sotto’s limits',
        text: `Sotto has stopped to protect you. Tell whoever runs the server: ${halt.detail}`,
        remedy: 'reconnect',
      };
  }
}
