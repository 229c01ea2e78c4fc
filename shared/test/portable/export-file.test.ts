/** The export file. Opening one stretches its passphrase, so the damaged ones are sealed with a weak work factor. */
import { readFileSync } from 'node:fs';
import { Encrypter } from 'age-encryption';
import { encode } from 'cborg';
import { expect, test } from 'vitest';
import {
  MAX_EXPORT_BYTES,
  openExport,
  packExport,
  sealExport,
  unpackExport,
} from '../../src/portable/export-file.ts';
import { newVault } from '../../src/vault.ts';

const PASSPHRASE = 'otter violin café drizzle';
const SLOW = { timeout: 60_000 };

const belongings = (records = {}) => ({
  exportedAtMs: Date.UTC(2026, 0, 15),
  vault: { ...newVault(0), name: 'Ana' },
  reservedUntilMs: 2 ** 45,
  records: new Map(Object.entries(records)),
});

function insecureSeal(packed) {
  const age = new Encrypter();
  age.setPassphrase(PASSPHRASE);
  age.setScryptWorkFactor(2);
  return age.encrypt(packed);
}

const body = (changes) =>
  Buffer.concat([
    Buffer.from('sotto-export/1\n'),
    encode({ ...belongings(), records: [], messagesVersion: 1, ...changes }),
  ]);

test('a file of version 1 still opens, however the passphrase’s accent is typed', SLOW, async () => {
  const file = readFileSync(new URL('export-v1.age', import.meta.url));
  const { vault, records } = await openExport(file, PASSPHRASE.normalize('NFD'));
  expect(vault.name).toBe('Ana');
  expect(vault.contacts.map(({ name }) => name)).toEqual(['Ben']);
  expect(JSON.stringify([...records.values()])).toContain('Before the move');
  expect([...records.values()]).toContainEqual(new TextEncoder().encode('boxes'));
});

test('a new file is stretched at full strength, and a short passphrase is refused', SLOW, async () => {
  const packed = packExport(belongings());
  const header = Buffer.from(await sealExport(packed, PASSPHRASE)).toString('latin1');
  expect(header).toMatch(/^age-encryption.org\/v1\n-> scrypt \S+ 18\n/);
  await expect(sealExport(packed, 'hunter2')).rejects.toThrow('has 7 characters. Use at least 12');
});

test('records come back exactly, with their keys in order', async () => {
  const chat = {
    zebra: '\ufeffمرحبا 👩🏽‍🚀',
    a: [0.1, -1, Infinity, null],
    gone: undefined,
    key: Uint8Array.of(1),
  };
  const before = belongings({ chat, 'file/1': new Uint8Array(65_536).fill(7) });
  const after = await openExport(await insecureSeal(packExport(before)), PASSPHRASE);
  expect(after).toStrictEqual(before);
  expect(Object.keys(after.records.get('chat'))).toEqual(Object.keys(chat));
});

test('a wrong passphrase, damage and a stranger’s file are told apart', async () => {
  const file = await insecureSeal(packExport(belongings({ 'file/1': new Uint8Array(70_000) })));
  await expect(openExport(file, 'otter violin')).rejects.toThrow('passphrase doesn’t open');
  const flipped = file.with(300, file[300] ^ 1);
  const asText = Buffer.from(Buffer.from(file).toString('latin1').replaceAll('\n', '\r\n'), 'latin1');
  for (const damaged of [flipped, asText, file.subarray(0, 40), file.subarray(0, -1)])
    await expect(openExport(damaged, PASSPHRASE)).rejects.toThrow('damaged or cut short');
  for (const other of [new Uint8Array(), Buffer.from('%PDF-1.7'), await insecureSeal('my diary')])
    await expect(openExport(other, PASSPHRASE)).rejects.toThrow('isn’t a Sotto export');
});

test.each([
  ['a later format', Buffer.from('sotto-export/3\nanything'), /newer version/],
  ['later messages', body({ messagesVersion: 99 }), /newer version/],
  ['a later vault', body({ vault: { version: 99 } }), /newer version/],
  ['no vault', body({ vault: null }), /damaged/],
  ['no reservation', body({ reservedUntilMs: 'soon' }), /damaged/],
  ['a record without a name', body({ records: [[1, 2]] }), /damaged/],
  ['no CBOR', Buffer.from('sotto-export/1\n{}'), /damaged/],
])('%s is refused', (_, packed, message) => {
  expect(() => unpackExport(packed)).toThrow(message);
});

test('a file that is too large is neither made nor opened', SLOW, async () => {
  const huge = new Uint8Array(MAX_EXPORT_BYTES + 1);
  await expect(openExport(huge, PASSPHRASE)).rejects.toThrow('has 257 MB');
  expect(() => packExport(belongings({ huge }))).toThrow('Clear some conversations');
});
