/** Looks for contacts' tokens among everyone's. A token's position is the row of its sender's mailbox. */
import { TOKEN_BYTES } from '../plan.ts';
import type { Contact } from '../vault.ts';
import { incomingPairs, SIGNALS, type Signal, tokensOf } from './pair-keys.ts';

export interface Sighting extends Signal {
  readonly row: number;
  /** It is under the newest exchange. */
  readonly current: boolean;
}

const viewOf = (bytes: Uint8Array): DataView => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);

/** At most one sighting per contact, by their id. It takes one derivation a contact, and one pass. */
export function findSignals(
  contacts: readonly Contact[],
  roundMs: number,
  table: Uint8Array,
): Map<string, Sighting> {
  const expected = new Map<bigint, { readonly id: string; readonly signal: Omit<Sighting, 'row'> }>();
  for (const contact of contacts) {
    for (const pair of incomingPairs(contact)) {
      const tokens = tokensOf(pair, 'in', roundMs);
      if (!tokens) continue;
      for (const [index, signal] of SIGNALS.entries()) {
        const token = viewOf(tokens).getBigUint64(index * TOKEN_BYTES);
        expected.set(token, { id: contact.id, signal: { ...signal, current: pair === contact } });
      }
    }
  }

  const sightings = new Map<string, Sighting>();
  const view = viewOf(table);
  for (let row = 0; row < table.length / TOKEN_BYTES; row++) {
    const match = expected.get(view.getBigUint64(row * TOKEN_BYTES));
    if (match) sightings.set(match.id, { ...match.signal, row });
  }
  return sightings;
}
