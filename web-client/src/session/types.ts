/** The boundary between the screens and everything behind them: workers, audio, storage and the network. */
import type { ReadonlySignal } from '@preact/signals';
import type { DiscoveryActions } from '@sotto/shared/discovery/view';
import type { MessageActions, MessageView, Mode } from '@sotto/shared/messages/view';
import type { Plan } from '@sotto/shared/plan';
import type { ClientView, ContactView, InviteView, LinkView, TickTraffic } from '@sotto/shared/view';
import type { DeviceChoice, DeviceKind } from '../audio/devices.ts';
import type { AccessActions } from '../engine/access-actions.ts';
import type { DataActions } from '../engine/data-actions.ts';
import type { HelperActions } from '../engine/helper-actions.ts';
import type { RegistrationActions } from '../engine/registration-actions.ts';

/** The public figures of the server's plan. */
export type PlanView = Plan;

export interface SessionState extends ClientView {
  /** Set when the browser refuses to save, or a worker has crashed: a sentence for the user. */
  readonly fault: string | undefined;
}

export interface AudioState {
  /** The browser won't play sound until the user has clicked or typed in this page. */
  readonly blocked: boolean;
  /** Why the microphone did not open for the present or last call. The user can still listen. */
  readonly microphoneProblem: 'denied' | 'missing' | 'busy' | undefined;
  /** The microphone is open outside a call, for the level meter. Nothing is sent. */
  readonly testing: boolean;
  readonly microphone: DeviceChoice;
  /** Absent where the browser doesn't let a page choose. */
  readonly speaker: DeviceChoice | undefined;
}

/** The session opens the microphone for calls, and plays the ring tones, by itself. */
export interface SoundControls {
  readonly state: ReadonlySignal<AudioState>;
  /** The microphone's loudness, from 0 to 1. */
  readonly level: ReadonlySignal<number>;
  /** The ids of the contacts whose voice is playing now. */
  readonly speakers: ReadonlySignal<readonly string[]>;
  /** Call it from a click or key press. */
  unblock(): void;
  /** Asks for the microphone again during a call. */
  retryMicrophone(): void;
  /** An empty id is the system's default. It takes effect at once, also in a call. */
  choose(kind: DeviceKind, id: string): void;
  testMicrophone(testing: boolean): void;
}

/**
 * What the user can do. A promise rejects with an `Error` whose message is a sentence for the user.
 * A `link` is whatever was pasted or scanned: a whole URL, with any text around it, or the bare code.
 */
export interface Actions {
  setName(name: string): Promise<void>;
  createInvite(): Promise<InviteView>;
  cancelInvite(id: string): Promise<void>;
  /** Checks that this identity could accept the link, and changes nothing. */
  inspectLink(link: string): Promise<LinkView>;
  /** Adds the sender as a contact. After an invite, the contact's `reply` travels back by itself. */
  acceptLink(link: string): Promise<ContactView>;
  /** Asks the server for its echo contact, which the server of course notices. */
  addEcho(): Promise<ContactView>;
  renameContact(id: string, name: string): Promise<void>;
  setVerified(id: string, verified: boolean): Promise<void>;
  removeContact(id: string): Promise<void>;
  /** Takes two or three contacts, who hear of the group when it is first called. Resolves with its id. */
  createGroup(name: string, contactIds: readonly string[]): Promise<string>;
  renameGroup(id: string, name: string): Promise<void>;
  leaveGroup(id: string): Promise<void>;
  markHistorySeen(): Promise<void>;
  clearHistory(): Promise<void>;
  /** Rings a contact or a group, or joins a group's call that is going on. */
  call(partyId: string): Promise<void>;
  answer(partyId: string): Promise<void>;
  decline(): Promise<void>;
  /** In a group's call, rings those who are not in it. */
  ringAgain(): Promise<void>;
  hangUp(): Promise<void>;
  setMuted(muted: boolean): Promise<void>;
  /** Going offline ends a call. Going online also tries again after a halt. */
  setOnline(online: boolean): Promise<void>;
  setMode(mode: Mode): Promise<void>;
}

export interface Session extends Actions {
  /** Which of this browser's identities it is. */
  readonly slot: number;
  readonly state: ReadonlySignal<SessionState>;
  readonly access: AccessActions;
  readonly discovery: DiscoveryActions;
  readonly sound: SoundControls;
  readonly messages: MessageActions;
  readonly data: DataActions;
  readonly helpers: HelperActions;
  readonly registration: RegistrationActions;
  /** The last 256 ticks, oldest first. */
  readonly traffic: ReadonlySignal<readonly TickTraffic[]>;
  /** The same for the rounds of messages. */
  readonly messageTraffic: ReadonlySignal<readonly TickTraffic[]>;
  /** The last message to have come whole since the page opened. */
  readonly arrival: ReadonlySignal<MessageView | undefined>;
  /** Deletes the identity, its contacts and its history from this browser. Reload the page afterwards. */
  erase(): Promise<void>;
}
