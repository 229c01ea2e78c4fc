/** The user's actions, carried out on the engine. */

import type { Engine } from '@sotto/shared/engine';
import { Refusal } from '@sotto/shared/errors';
import { ECHO_PATH } from '@sotto/shared/wire/frames';
import type { Actions } from '../session/types.ts';
import { postJson } from './post-json.ts';

export function actionsOn(engine: Engine): Actions {
  const { contacts } = engine;
  return {
    setName: (name) => contacts.setOwnName(name),
    createInvite: () => contacts.createInvite(),
    cancelInvite: (id) => contacts.cancelInvite(id),
    inspectLink: (link) => contacts.inspectLink(link),
    acceptLink: (link) => contacts.acceptLink(link),
    addEcho: () => contacts.addEcho(askEcho),
    renameContact: (id, name) => contacts.rename(id, name),
    setVerified: (id, verified) => contacts.setVerified(id, verified),
    removeContact: (id) => engine.removeContact(id),
    createGroup: (name, contactIds) => contacts.createGroup(name, contactIds),
    renameGroup: (id, name) => contacts.renameGroup(id, name),
    leaveGroup: (id) => engine.leaveGroup(id),
    markHistorySeen: () => engine.markHistorySeen(),
    clearHistory: () => engine.clearHistory(),
    call: async (partyId) => engine.dial(partyId),
    answer: async (partyId) => engine.answer(partyId),
    decline: async () => engine.decline(),
    ringAgain: async () => engine.ringAgain(),
    hangUp: async () => engine.hangUp(),
    setMuted: async (muted) => engine.setMuted(muted),
    setOnline: async (online) => engine.setOnline(online),
    setMode: (mode) => engine.setMode(mode),
  };
}

/** The server's own words are never shown, since they would pass for Sotto's. */
async function askEcho(invite: string): Promise<string> {
  const response = await postJson(ECHO_PATH, { invite });
  const body: unknown = await response?.json().catch(() => undefined);
  const reply = (body as { reply?: unknown } | undefined)?.reply;
  if (typeof reply !== 'string') throw new Refusal('Echo is not available now. Try again in a moment.');
  return reply;
}
