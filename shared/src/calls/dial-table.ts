/** Looks for contacts' tokens among everyone's. A token's position is the row of its sender's mailbox. */
import { memberContact } from '../contacts/groups.ts';
import { TOKEN_BYTES } from '../plan.ts';
import type { Vault } from '../vault.ts';
import { groupTokensOf, incomingPairs, SIGNALS, type Signal, tokensOf } from './pair-keys.ts';

export interface Sighting extends Signal {
  /** Who posted it. */
  readonly contactId: string;
  /** The group whose key it is under, or else the contact again. */
  readonly partyId: string;
  readonly row: number;
  readonly roundMs: number;
  /** It is under the pair's newest exchange. */
  readonly current: boolean;
}

const viewOf = (bytes: Uint8Array): DataView => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);

/** At most one sighting per contact and party. It takes one derivation for each, and one pass. */
export function findSignals(
  { contacts, groups }: Pick<Vault, 'contacts' | 'groups'>,
  roundMs: number,
  table: Uint8Array,
): Sighting[] {
  const expected = new Map<bigint, Omit<Sighting, 'row' | 'roundMs'>>();
  const expect = (
    tokens: Uint8Array | undefined,
    contactId: string,
    partyId: string,
    current: boolean,
  ): void => {
    if (!tokens) return;
    for (const [index, signal] of SIGNALS.entries()) {
      expected.set(viewOf(tokens).getBigUint64(index * TOKEN_BYTES), {
        ...signal,
        contactId,
        partyId,
        current,
      });
    }
  };
  for (const contact of contacts) {
    for (const pair of incomingPairs(contact)) {
      expect(tokensOf(pair, 'in', roundMs), contact.id, contact.id, pair === contact);
    }
  }
  for (const group of groups) {
    for (const seat of group.members.keys()) {
      const contact = memberContact(group, seat, contacts);
      if (contact) expect(groupTokensOf(group, seat, roundMs), contact.id, group.id, false);
    }
  }

  const sightings = new Map<string, Sighting>();
  const view = viewOf(table);
  for (let row = 0; row < table.length / TOKEN_BYTES; row++) {
    const match = expected.get(view.getBigUint64(row * TOKEN_BYTES));
    // Invitations go under a pair's key only.
    if (!match || (match.state === 'inviting' && match.partyId !== match.contactId)) continue;
    sightings.set(`${match.partyId} ${match.contactId}`, { ...match, row, roundMs });
  }
  return [...sightings.values()];
}
