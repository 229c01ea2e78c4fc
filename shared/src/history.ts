/** The list of recent calls. It is the one record of the past that a stolen device holds, so it is kept briefly. */
import { DAY_MS } from './contacts/chain.ts';
import type { Vault } from './vault.ts';
import type { CallRecord } from './view.ts';

const MAX_RECORDS = 200;
export const HISTORY_MS = 7 * DAY_MS;

/** A call with someone who has been removed meanwhile leaves no record. */
export function addRecord(vault: Vault, record: CallRecord): Vault {
  if (![...vault.contacts, ...vault.groups].some(({ id }) => id === record.partyId)) return vault;
  const unseenMissed = vault.unseenMissed + (record.outcome === 'missed' ? 1 : 0);
  return keepRecords(
    { ...vault, history: [record, ...vault.history], unseenMissed },
    (_, index) => index < MAX_RECORDS,
  );
}

/** Returns `vault` itself if all are kept. */
export function keepRecords(vault: Vault, kept: (record: CallRecord, index: number) => boolean): Vault {
  const history = vault.history.filter(kept);
  if (history.length === vault.history.length) return vault;
  const unseen = vault.history.filter(({ outcome }) => outcome === 'missed').slice(0, vault.unseenMissed);
  return { ...vault, history, unseenMissed: unseen.filter((record) => history.includes(record)).length };
}
