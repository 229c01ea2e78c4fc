/** The frames that cross between a client and the coordinator. `docs/protocol.md` gives their bytes. */
import type { Capacity, Plan } from '../plan.ts';

export const PROTOCOL_VERSION = 1;
export const SOCKET_PATH = '/v1/socket';
export const ECHO_PATH = '/v1/echo';

/** A transport may drop or reorder lossy frames. Reliable ones arrive in order, or the connection ends. */
export type Delivery = 'reliable' | 'lossy';

export type ClientFrame =
  | {
      readonly type: 'auth';
      readonly version: number;
      readonly accountKey: Uint8Array;
      readonly nonce: Uint8Array;
      readonly signature: Uint8Array;
    }
  /** It names no row: a connection can write only the mailbox that it was given. */
  | { readonly type: 'upload'; readonly tick: number; readonly mailbox: Uint8Array }
  | { readonly type: 'token'; readonly round: number; readonly token: Uint8Array }
  | { readonly type: 'key'; readonly round: number; readonly offset: number; readonly piece: Uint8Array }
  | {
      readonly type: 'selector';
      readonly round: number;
      readonly rows: number;
      readonly selector: Uint8Array;
    };

/** What a client needs to keep time with the server. */
export interface Beat {
  readonly tick: number;
  /** How long after the tick closed this was sent. */
  readonly ageMs: number;
  /** The newest upload that has arrived, or 0. */
  readonly uploadTick: number;
  /** How long before its tick closed that upload arrived. Negative if it was late. */
  readonly slackMs: number;
}

export interface AnswerFrame {
  readonly type: 'answer';
  readonly beat: Beat;
  readonly common: Uint8Array;
  readonly channels: readonly { readonly tag: number; readonly own: Uint8Array }[];
}

export interface DialFrame {
  readonly type: 'dial';
  readonly round: number;
  readonly tokens: Uint8Array;
}

export type ServerFrame =
  | {
      readonly type: 'hello';
      readonly minVersion: number;
      readonly maxVersion: number;
      readonly timeMs: number;
      readonly serverKey: Uint8Array;
      readonly challenge: Uint8Array;
    }
  | { readonly type: 'waiting' }
  | { readonly type: 'welcome'; readonly signature: Uint8Array; readonly echo: boolean; readonly plan: Plan }
  | { readonly type: 'capacity'; readonly fromRound: number; readonly capacity: Capacity }
  | { readonly type: 'beat'; readonly beat: Beat }
  | AnswerFrame
  | DialFrame;

export type FrameOf<T extends string> = Extract<ClientFrame | ServerFrame, { readonly type: T }>;

export function deliveryOf({ type }: ClientFrame | ServerFrame): Delivery {
  return type === 'upload' || type === 'beat' || type === 'answer' ? 'lossy' : 'reliable';
}

/** Why the server ended a connection. These are WebSocket close codes, and come with a reason in words. */
export const CLOSE = {
  shutdown: 1001,
  internal: 1011,
  badFrame: 4000,
  tooFast: 4001,
  unauthorized: 4002,
  version: 4003,
  replaced: 4004,
  full: 4005,
  tooSlow: 4006,
  /** The identity has since been imported on another device. */
  moved: 4007,
  /** The account is new, and the server takes new ones only with an invitation code. */
  needsCode: 4008,
  /** The account is new, and the server takes no new ones. */
  closed: 4009,
  disabled: 4010,
} as const;
