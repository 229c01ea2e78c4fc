/** Looks for contacts' tokens among everyone's. A token's position is the row of its sender's mailbox. */
import { TOKEN_BYTES } from '../plan.ts';
import type { Contact } from '../vault.ts';
import { SIGNALS, type Signal, tokensOf } from './pair-keys.ts';

export interface Sighting extends Signal {
  readonly row: number;
}

const viewOf = (bytes: Uint8Array): DataView => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);

/** At most one sighting per contact, by their id. It takes one derivation a contact, and one pass. */
export function findSignals(
  contacts: readonly Contact[],
  roundMs: number,
  table: Uint8Array,
): Map<string, Sighting> {
  const expected = new Map<bigint, { readonly id: string; readonly signal: Signal }>();
  for (const contact of contacts) {
    const tokens = tokensOf(contact, 'in', roundMs);
    if (!tokens) continue;
    const view = viewOf(tokens);
    for (const [index, signal] of SIGNALS.entries()) {
      expected.set(view.getBigUint64(index * TOKEN_BYTES), { id: contact.id, signal });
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
