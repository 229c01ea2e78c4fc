import { expect, test } from 'vitest';
import { forgetBefore } from '../src/contacts/book.ts';
import { addRecord, HISTORY_MS } from '../src/history.ts';
import { newVault } from '../src/vault.ts';

const NOW = Date.UTC(2027, 0, 15);
const missed = (startedAtMs, partyId = 'a') => ({
  partyId,
  direction: 'incoming',
  outcome: 'missed',
  startedAtMs,
  talkedMs: 0,
});
const vault = { ...newVault(NOW), contacts: [{ id: 'a', chain: newVault(NOW).cover }] };

test('calls are forgotten after a week, along with their count as missed', () => {
  const full = [missed(NOW), missed(NOW + 5000)].reduce(addRecord, vault);
  expect(full.unseenMissed).toBe(2);
  expect(forgetBefore(full, NOW + HISTORY_MS + 1)).toMatchObject({
    history: [missed(NOW + 5000)],
    unseenMissed: 1,
  });
});

test('the newest 200 calls are kept, and none with a stranger', () => {
  const full = Array.from({ length: 205 }, (_, i) => missed(NOW + i)).reduce(addRecord, vault);
  expect([full.history.length, full.unseenMissed, full.history[0]]).toEqual([200, 200, missed(NOW + 204)]);
  expect(addRecord(vault, missed(NOW, 'b'))).toBe(vault);
});
