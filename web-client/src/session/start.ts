/** Starts an identity's two Workers and its sound, joins them to each other, and gives the screens one handle. */
import { signal } from '@preact/signals';
import type { MessageView } from '@sotto/shared/messages/view';
import type { TickTraffic } from '@sotto/shared/view';
import { transfer, wrap } from 'comlink';
import { Sound } from '../audio/sound.ts';
import { discoverySession } from '../discovery/finder.ts';
import type { EngineNews, EnginePorts, StartEngine } from '../engine/engine.worker.ts';
import type { SenderPorts } from '../sender/messages.ts';
import { servePeerConnections } from '../sender/peer-connections.ts';
import { protectStorage } from '../shell/persistence.ts';
import type { Session } from './types.ts';

const TRAFFIC_TICKS = 256;
const CRASHED = 'Part of Sotto has stopped working. Reload the page.';

/** Call it only while holding the slot's lock. The session goes online by itself. */
export async function startSession(slot: number): Promise<Session> {
  const senderWorker = new Worker(new URL('../sender/sender.worker.ts', import.meta.url), { type: 'module' });
  const engineWorker = new Worker(new URL('../engine/engine.worker.ts', import.meta.url), { type: 'module' });
  const crash = new Promise<never>((_, reject) => {
    senderWorker.onerror = engineWorker.onerror = (): void => reject(new Error(CRASHED));
  });
  const [sender, worklet, page] = [new MessageChannel(), new MessageChannel(), new MessageChannel()];
  const [webRtc, messages] = [new MessageChannel(), new MessageChannel()];
  servePeerConnections(webRtc.port1);
  const senderPorts: SenderPorts = { engine: sender.port1, messages: messages.port1, page: webRtc.port2 };
  senderWorker.postMessage(senderPorts, Object.values(senderPorts));

  const ports: EnginePorts = {
    sender: sender.port2,
    messages: messages.port2,
    worklet: worklet.port2,
    page: page.port2,
  };
  const startEngine = wrap(engineWorker) as unknown as StartEngine;
  const starting = Promise.all([
    Sound.start(worklet.port1),
    startEngine(slot, transfer(ports, Object.values(ports))),
  ]);
  const [sound, engine] = await Promise.race([starting, crash]).catch((error: unknown) => {
    senderWorker.terminate();
    engineWorker.terminate();
    throw error;
  });

  const state = signal(await engine.state());
  const traffic = signal<readonly TickTraffic[]>([]);
  const messageTraffic = signal<readonly TickTraffic[]>([]);
  const arrival = signal<MessageView | undefined>(undefined);
  page.port1.onmessage = ({ data }: MessageEvent<EngineNews>): void => {
    if ('traffic' in data) {
      const chart = data.of === 'calls' ? traffic : messageTraffic;
      chart.value = [...chart.peek().slice(1 - TRAFFIC_TICKS), data.traffic];
    } else if ('arrived' in data) arrival.value = data.arrived;
    else {
      state.value = { ...data.state, fault: data.state.fault ?? state.peek().fault };
      sound.follow(data.state.call.phase);
    }
  };
  // The sender is left running, so that a crash caused by something decrypted doesn't show to the server.
  crash.catch(() => {
    state.value = { ...state.peek(), fault: CRASHED };
  });

  const access = engine.access as unknown as Session['access'];
  return {
    slot,
    state,
    traffic,
    messageTraffic,
    arrival,
    sound,
    // Comlink forwards a call on a nested object as it stands, though its types say otherwise.
    messages: engine.messages as unknown as Session['messages'],
    access,
    discovery: discoverySession(slot, () => access.ticket('discovery')),
    data: engine.data as unknown as Session['data'],
    helpers: engine.helpers as unknown as Session['helpers'],
    registration: engine.registration as unknown as Session['registration'],
    setName: (name) => engine.setName(name),
    createInvite: () => engine.createInvite(),
    cancelInvite: (id) => engine.cancelInvite(id),
    inspectLink: (link) => engine.inspectLink(link),
    acceptLink(link) {
      protectStorage();
      return engine.acceptLink(link);
    },
    addEcho: () => engine.addEcho(),
    renameContact: (id, name) => engine.renameContact(id, name),
    setVerified: (id, verified) => engine.setVerified(id, verified),
    removeContact: (id) => engine.removeContact(id),
    createGroup: (name, ids) => engine.createGroup(name, [...ids]),
    renameGroup: (id, name) => engine.renameGroup(id, name),
    leaveGroup: (id) => engine.leaveGroup(id),
    markHistorySeen: () => engine.markHistorySeen(),
    clearHistory: () => engine.clearHistory(),
    call: (id) => engine.call(id),
    answer: (id) => engine.answer(id),
    decline: () => engine.decline(),
    ringAgain: () => engine.ringAgain(),
    hangUp: () => engine.hangUp(),
    setMuted: (muted) => engine.setMuted(muted),
    setOnline: (online) => engine.setOnline(online),
    setMode: (mode) => engine.setMode(mode),
    erase: () => engine.erase(),
  };
}
