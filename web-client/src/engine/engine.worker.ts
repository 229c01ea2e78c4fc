/** The Worker that holds an identity's secrets, and runs its engine, its queries and its codec. */
import { speechFormat } from '@sotto/shared/calls/mailbox';
import type { SenderEvent } from '@sotto/shared/connection/messages';
import { Engine } from '@sotto/shared/engine';
import type { MessageEvent as MessageLineEvent } from '@sotto/shared/messages/line';
import type { MessageActions, MessageView } from '@sotto/shared/messages/view';
import { type CallView, MAX_CALLERS, type TickTraffic } from '@sotto/shared/view';
import { loadPir } from '@sotto/wasm';
import { expose, proxy, type Remote } from 'comlink';
import type { Actions, SessionState } from '../session/types.ts';
import { eraseFeatureStorage } from '../storage/feature-storage.ts';
import { IdentityStore } from '../storage/identity-store.ts';
import { type AccessActions, accessActionsOn } from './access-actions.ts';
import { actionsOn } from './actions.ts';
import { type DataActions, dataActionsOn } from './data-actions.ts';
import { type HelperActions, helperActionsOn } from './helper-actions.ts';
import { type RegistrationActions, registrationActionsOn } from './registration-actions.ts';
import { Voice } from './voice.ts';

export interface EnginePorts {
  readonly sender: MessagePort;
  /** To the sender too, for the message socket. */
  readonly messages: MessagePort;
  readonly worklet: MessagePort;
  /** Takes `EngineNews`. */
  readonly page: MessagePort;
}

export type EngineNews =
  | { readonly state: SessionState }
  | { readonly traffic: TickTraffic; readonly of: 'calls' | 'messages' }
  | { readonly arrived: MessageView };

export interface EngineControls extends Actions {
  readonly access: AccessActions;
  readonly messages: MessageActions;
  readonly data: DataActions;
  readonly helpers: HelperActions;
  readonly registration: RegistrationActions;
  state(): SessionState;
  erase(): Promise<void>;
}

export type StartEngine = (slot: number, ports: EnginePorts) => Promise<Remote<EngineControls>>;

const NO_SPEECH = { reason: 'plan', detail: 'its mailboxes are too small to carry speech' } as const;

function speakersIn(call: CallView): string[] {
  if (call.phase !== 'talking') return [];
  const present = call.members?.filter(
    ({ presence }) => presence === 'present' || presence === 'interrupted',
  );
  return present?.map(({ contactId }) => contactId) ?? [call.partyId];
}

async function start(
  slot: number,
  { sender, messages, worklet, page }: EnginePorts,
): Promise<EngineControls> {
  const [store, pir] = await Promise.all([IdentityStore.open(slot), loadPir()]);
  const { vault, reservedUntilMs } = await store.load(Date.now());
  const records = await store.records({ attachments: false });
  const tell = (news: EngineNews): void => page.postMessage(news);
  let fault: string | undefined;
  /** Once the identity is being erased or replaced, its saves are meant to fail. */
  let ending = false;

  const voice = new Voice(worklet, (packet) => engine.speak(packet));
  const engine: Engine = new Engine(vault, reservedUntilMs, {
    pir,
    store,
    wallMs: Date.now,
    command: (command) => sender.postMessage(command),
    heard: (voices) => voice.hear(voices, Math.min(engine.plan?.channels ?? 1, MAX_CALLERS - 1)),
    changed() {
      const now = state();
      voice.muted = now.muted;
      voice.keepOnly(speakersIn(now.call));
      tell({ state: now });
    },
    failed(error) {
      if (fault || ending) return;
      fault = (error as Error).message;
      tell({ state: state() });
    },
    messaging: {
      store,
      records,
      command: (command) => messages.postMessage(command),
      pause: () => new Promise((resolve) => setTimeout(resolve)),
      arrived: (message) => tell({ arrived: message }),
    },
  });

  function state(): SessionState {
    const { view } = engine;
    const refused = view.plan && !speechFormat(view.plan) && view.connection.status === 'offline';
    return { ...view, fault, ...(refused && { connection: { status: 'halted', halt: NO_SPEECH } }) };
  }

  sender.onmessage = ({ data: event }: MessageEvent<SenderEvent>): void => {
    engine.handle(event);
    if (event.type === 'traffic') tell({ traffic: event.traffic, of: 'calls' });
    else if (event.type === 'cue') voice.tick(event.plan.tickMs);
    else if (event.type === 'status' && ['offline', 'halted'].includes(event.status.status)) voice.stop();
    else if (event.type === 'status' && event.status.status === 'online' && engine.plan) {
      const format = speechFormat(engine.plan);
      if (format) voice.start(format);
      else engine.setOnline(false);
    }
  };
  messages.onmessage = ({ data: event }: MessageEvent<MessageLineEvent>): void => {
    engine.handleMessages(event);
    if (event.type === 'traffic') tell({ traffic: event.traffic, of: 'messages' });
  };
  setInterval(() => engine.expire(), 1000);
  engine.setOnline(true);

  async function endIdentity(change: () => Promise<void>): Promise<void> {
    ending = true;
    engine.setOnline(false);
    await change().catch((error: unknown) => {
      ending = false;
      throw error;
    });
    await eraseFeatureStorage(slot);
  }

  return proxy({
    ...actionsOn(engine),
    access: accessActionsOn(engine),
    messages: engine.messages,
    data: dataActionsOn({ slot, engine, store, pir, endIdentity }),
    helpers: helperActionsOn(engine),
    registration: registrationActionsOn(engine),
    state,
    erase: () => endIdentity(() => store.erase()),
  });
}

expose(start);
