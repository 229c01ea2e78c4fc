/** A message whose two ends are never online together. Nobody can repeat it, so only the cluster's storage can deliver it. */
import { setTimeout as sleep } from 'node:timers/promises';
import { LIVE_ROUNDS } from '@sotto/shared/messages/plan';
import { loadPir } from '@sotto/wasm';
import type { ClusterNode } from '../support/cluster.ts';
import { until, within } from '../support/crossing.ts';
import { LivePerson } from '../support/live-person.ts';

const GREETING = 'hello';
const TEXT = 'for when you are back';

export class Absence {
  readonly #people: LivePerson[] = [];
  readonly #sendersNode: ClusterNode;
  readonly #recipientsNode: ClusterNode;

  constructor(sendersNode: ClusterNode, recipientsNode: ClusterNode) {
    this.#sendersNode = sendersNode;
    this.#recipientsNode = recipientsNode;
  }

  /** Two people become contacts, greet each other and go offline. Their accounts stay. */
  async meet(): Promise<void> {
    const pir = await loadPir();
    const sender = new LivePerson('sender', this.#sendersNode.server.url, pir);
    const recipient = new LivePerson('recipient', this.#recipientsNode.server.url, pir);
    this.#people.push(sender, recipient);
    await until('the absent pair to be online', () => sender.online && recipient.online);
    await sender.befriend(recipient);
    await sender.engine.messages.sendText(sender.idOf(recipient), GREETING);
    await recipient.engine.messages.sendText(recipient.idOf(sender), GREETING);
    await until('their greetings', () => this.#people.every(({ received }) => received.length > 0));
    for (const { engine } of this.#people) engine.setOnline(false);
  }

  /**
   * The sender leaves as soon as the message shows as sent, and their node is killed and left down. Resolves with
   * whether the recipient then gets it from another node within `patienceMs`.
   */
  async deliver(roundMs: number, patienceMs: number): Promise<boolean> {
    const [sender, recipient] = this.#people as [LivePerson, LivePerson];
    const id = sender.idOf(recipient);
    sender.engine.setOnline(true);
    await sender.engine.messages.sendText(id, TEXT);
    await until('the message to show as sent', async () => {
      const messages = await sender.engine.messages.messages(id, 3);
      return messages.some(({ text, state }) => text === TEXT && state === 'sent');
    });
    sender.leave();
    await this.#sendersNode.server.halt('SIGKILL');

    // By then it has left the live table, and is only in the backlog.
    await sleep((LIVE_ROUNDS + 1) * roundMs);
    recipient.engine.setOnline(true);
    const arrived = await within(patienceMs, () => recipient.received.some(({ text }) => text === TEXT));
    for (const { failures } of this.#people) if (failures.length > 0) throw failures[0];
    return arrived;
  }

  leave(): void {
    for (const person of this.#people) person.leave();
  }
}
