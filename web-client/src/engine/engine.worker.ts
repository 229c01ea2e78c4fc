/** The Worker that holds an identity's secrets, and runs its engine, its queries and its codec. */
import { speechFormat } from '@sotto/shared/calls/mailbox';
import type { SenderEvent } from '@sotto/shared/connection/messages';
import { Engine } from '@sotto/shared/engine';
import { type CallView, MAX_CALLERS, type TickTraffic } from '@sotto/shared/view';
import { loadPir } from '@sotto/wasm';
import { expose, proxy, type Remote } from 'comlink';
import type { Actions, SessionState } from '../session/types.ts';
import { IdentityStore } from '../storage/identity-store.ts';
import { actionsOn } from './actions.ts';
import { type HelperActions, helperActionsOn } from './helper-actions.ts';
import { type RegistrationActions, registrationActionsOn } from './registration-actions.ts';
import { Voice } from './voice.ts';

export interface EnginePorts {
  readonly sender: MessagePort;
  readonly worklet: MessagePort;
  /** Takes `EngineNews`. */
  readonly page: MessagePort;
}

export type EngineNews = { readonly state: SessionState } | { readonly traffic: TickTraffic };

export interface EngineControls extends Actions {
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

async function start(slot: number, { sender, worklet, page }: EnginePorts): Promise<EngineControls> {
  const [store, pir] = await Promise.all([IdentityStore.open(slot), loadPir()]);
  const { vault, reservedUntilMs } = await store.load(Date.now());
  const tell = (news: EngineNews): void => page.postMessage(news);
  let fault: string | undefined;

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
      if (fault) return;
      fault = (error as Error).message;
      tell({ state: state() });
    },
  });

  function state(): SessionState {
    const { view } = engine;
    const refused = view.plan && !speechFormat(view.plan) && view.connection.status === 'offline';
    return { ...view, fault, ...(refused && { connection: { status: 'halted', halt: NO_SPEECH } }) };
  }

  sender.onmessage = ({ data: event }: MessageEvent<SenderEvent>): void => {
    engine.handle(event);
    if (event.type === 'traffic') tell({ traffic: event.traffic });
    else if (event.type === 'cue') voice.tick(event.plan.tickMs);
    else if (event.type === 'status' && ['offline', 'halted'].includes(event.status.status)) voice.stop();
    else if (event.type === 'status' && event.status.status === 'online' && engine.plan) {
      const format = speechFormat(engine.plan);
      if (format) voice.start(format);
      else engine.setOnline(false);
    }
  };
  setInterval(() => engine.expire(), 1000);
  engine.setOnline(true);

  return proxy({
    ...actionsOn(engine),
    helpers: helperActionsOn(engine),
    registration: registrationActionsOn(engine),
    state,
    erase() {
      engine.setOnline(false);
      return store.erase();
    },
  });
}

expose(start);
