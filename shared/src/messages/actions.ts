/** What the user can do with messages, carried out on a messenger. */
import { equalBytes } from '@noble/curves/utils.js';
import { base64urlnopad } from '@scure/base';
import { identityOf, removeInvite, serverKeyOf } from '../contacts/book.ts';
import { tidyName } from '../contacts/names.ts';
import { Refusal } from '../errors.ts';
import type { VaultKeeper } from '../vault-keeper.ts';
import { addressOf, type Card, checkedHandle } from './cards.ts';
import { fileLetter, type Letter, textLetter } from './letters.ts';
import { Matches } from './matches.ts';
import type { Messenger } from './messenger.ts';
import type { MessageActions } from './view.ts';

const MAX_LABEL_LENGTH = 254;
const NO_CARD =
  'They can’t be reached this way. They may not have joined yet, or have opted out. Check your contacts again.';

export function messageActions(
  messenger: Messenger,
  keeper: VaultKeeper,
  wallMs: () => number,
): MessageActions {
  const { parts } = messenger;
  const { history, conversations, rooms, porch, pairs } = parts;
  let found: { readonly handle: string; readonly card: Card } | undefined;
  const matches = new Matches(messenger.reader.lookups, wallMs);

  async function saved<T>(change: () => T | Promise<T>): Promise<T> {
    const result = await change();
    await messenger.commit();
    return result;
  }

  /** For what has to reach someone else. */
  function sent<T>(change: () => T | Promise<T>): Promise<T> {
    return saved(() => {
      const { connection } = messenger;
      if (connection.status === 'halted' && connection.halt.reason === 'moved')
        throw new Refusal('This identity has moved to another device. Write from there.');
      return change();
    });
  }

  const send = (letter: () => Letter): Promise<void> => sent(() => conversations.send(letter()));

  function requireOnline(toDo: string): void {
    const { status } = messenger.connection;
    if (status === 'offline' || status === 'halted')
      throw new Refusal(`You are not online. Go online to ${toDo}.`);
  }

  function describe({ name, identityKey }: Card): { name: string; knownAs?: string } {
    const knownAs = pairs.nameOf(base64urlnopad.encode(identityKey));
    return { name, ...(knownAs !== undefined && { knownAs }) };
  }

  async function cardOfMatch(secret: Uint8Array, line: 'urgent' | 'background'): Promise<Card | undefined> {
    const known = matches.known(secret);
    if (!known) requireOnline('look someone up');
    return known ?? matches.read(secret, line);
  }

  return {
    sendText: (id, text) => send(() => textLetter(id, text, wallMs())),
    sendFile: (id, file) => send(() => fileLetter(id, file, wallMs())),
    messages: async (id, count) =>
      conversations.views(count > 0 ? history.of(id).slice(-count) : [], messenger.pace),
    file: (id) => history.file(id),
    search: async (words) => conversations.views(history.search(words), messenger.pace),
    markRead: (id) => saved(() => history.markRead(id)),
    clearConversation: (id) => saved(() => conversations.clear(id, messenger.pace)),
    createRoom: (name, contactIds) => sent(() => rooms.create(name, contactIds)),
    changeRoom: (id, name, contactIds) => sent(() => rooms.change(id, name, contactIds)),
    leaveRoom: (id) => saved(() => rooms.leave(id)),
    async setHandle(handle) {
      parts.handle.set(handle);
      await messenger.claim();
    },
    async findHandle(text) {
      const handle = checkedHandle(text);
      requireOnline('look up a handle');
      const card = await messenger.reader.lookups.find(addressOf(handle, serverKeyOf(keeper.vault)));
      if (!card) return undefined;
      found = { handle, card };
      return describe(card);
    },
    knock: (text, note) =>
      sent(() => {
        if (found?.handle !== checkedHandle(text)) throw new Refusal('Look that handle up first.');
        return parts.visits.knock({ handle: found.handle }, found.card, note);
      }),
    async setFindable(findable) {
      parts.handle.setFindable(findable);
      await messenger.claim();
    },
    async findMatch(cardSecret) {
      const card = await cardOfMatch(cardSecret, 'background');
      const own = card && equalBytes(card.identityKey, identityOf(keeper.vault).publicKey);
      return card && { ...describe(card), ...(own && { own }) };
    },
    async knockAtMatch(cardSecret, label, note) {
      const card = await cardOfMatch(cardSecret, 'urgent');
      if (!card) throw new Refusal(NO_CARD);
      const handle = [...tidyName(label)].slice(0, MAX_LABEL_LENGTH).join('');
      await sent(() => parts.visits.knock({ handle, match: true }, card, note));
    },
    cancelKnock: (id) => keeper.update((vault) => removeInvite(vault, id)),
    answerKnock: (id, answer) => sent(() => porch.answer(id, answer)),
    unblock: (id) => saved(() => porch.unblock(id)),
    setStrict: (strict) => saved(() => messenger.choose({ strict })),
  };
}
