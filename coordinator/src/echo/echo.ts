/** The echo contact: an ordinary client that accepts every invite, answers every call, and repeats what it hears or reads. */
import { type Speech, speechFormat } from '@sotto/shared/calls/mailbox';
import { driveSender, type SenderHost } from '@sotto/shared/connection/driver';
import { MAX_CONTACTS } from '@sotto/shared/contacts/book';
import { Engine, type EnginePorts } from '@sotto/shared/engine';
import { Refusal } from '@sotto/shared/errors';
import { driveMessageSender } from '@sotto/shared/messages/line';
import type { MessageStore } from '@sotto/shared/messages/store';
import type { MessageView } from '@sotto/shared/messages/view';
import type { Vault } from '@sotto/shared/vault';

/** Long enough to finish a few words before they come back. */
const DELAY_MS = 1000;
/** It takes one call at a time, like anyone, so nobody may keep it for long. */
const MAX_CALL_MS = 5 * 60_000;
/** Beyond this many replies that wait for one contact, it lets their messages pass. */
const MAX_WAITING_REPLIES = 8;

export interface EchoOptions extends Pick<EnginePorts, 'pir' | 'failed'> {
  readonly store: EnginePorts['store'] & MessageStore;
  readonly records: ReadonlyMap<string, unknown>;
  readonly host: SenderHost;
  readonly messageHost: SenderHost;
  readonly vault: Vault;
  readonly reservedUntilMs: number;
}

export class Echo {
  readonly #engine: Engine;
  readonly #host: SenderHost;
  readonly #delayed: Uint8Array[] = [];

  constructor({ host, messageHost, records, vault, reservedUntilMs, ...ports }: EchoOptions) {
    this.#host = host;
    this.#engine = new Engine(vault, reservedUntilMs, {
      ...ports,
      wallMs: () => host.now().wallMs,
      command: driveSender(host, (event) => this.#engine.handle(event)),
      changed: () => undefined,
      heard: ([speech]) => this.#hear(speech),
      messaging: {
        store: ports.store,
        records,
        command: driveMessageSender(messageHost, (event) => this.#engine.handleMessages(event)),
        pause: () => new Promise((resolve) => host.setTimer(0, resolve)),
        arrived: (message) => void this.#repeat(message).catch(ports.failed),
      },
    });
    this.#engine.setOnline(true);
  }

  /** Returns the reply. Once there are too many contacts, the oldest is forgotten. */
  async accept(invite: string): Promise<string> {
    const { contacts } = this.#engine.view;
    const { reply } = await this.#engine.contacts.acceptLink(invite);
    if (contacts[0] && contacts.length + 1 >= MAX_CONTACTS) await this.#engine.removeContact(contacts[0].id);
    if (!reply) throw new Refusal('That invite has been used already.');
    return reply;
  }

  /** It keeps no history. */
  async #repeat({ conversationId, kind, text, file }: MessageView): Promise<void> {
    const { messages, view } = this.#engine;
    const conversation = view.messaging?.conversations.find(({ id }) => id === conversationId);
    if (!conversation) return;
    if (conversation.room) return messages.leaveRoom(conversationId);
    if (kind !== 'notice' && conversation.waiting < MAX_WAITING_REPLIES)
      await messages.sendText(conversationId, file ? `Your file of ${file.bytes} bytes has arrived.` : text);
    await messages.clearConversation(conversationId);
  }

  /** Answers come every tick, so this is also where the echo attends to its call. */
  #hear(speech: Speech | undefined): void {
    const engine = this.#engine;
    engine.expire();
    const { call, plan } = engine;
    if (call.phase === 'incoming' && call.members) engine.hangUp();
    else if (call.phase === 'incoming') engine.answer(call.partyId);
    if (call.phase === 'talking' && this.#host.now().wallMs - call.sinceMs > MAX_CALL_MS) engine.hangUp();
    const format = plan && speechFormat(plan);
    if (call.phase !== 'talking' || !format) {
      this.#delayed.length = 0;
      return;
    }
    this.#delayed.push(...(speech?.packets ?? []));
    const due = this.#delayed.length - Math.ceil(DELAY_MS / format.packetMs);
    for (const packet of this.#delayed.splice(0, due)) engine.speak(packet);
  }
}
