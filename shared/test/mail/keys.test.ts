/** What is refused as a key, and the limits on keys and on OpenPGP messages. */
import * as openpgp from 'openpgp';
import { expect, test } from 'vitest';
import { keysOffered } from '../../src/mail/pgp/autocrypt.ts';
import { checkPublicKey, generateMailKey, importOwnKeys, readPublicKeys } from '../../src/mail/pgp/keys.ts';
import {
  MAX_KEY_BYTES,
  MAX_KEY_FILE_BYTES,
  MAX_KEYS_IN_FILE,
  MAX_SESSION_KEYS,
  MAX_SIGNATURES,
} from '../../src/mail/pgp/limits.ts';
import { checkClaims, unpack } from '../../src/mail/pgp/packets.ts';

const address = 'ana@example.org';
const ana = await generateMailKey({ name: '', address });
const key = await openpgp.readPrivateKey({ armoredKey: ana.privateKey });

test.each([
  ['nothing', '', /isn’t an OpenPGP key/],
  ['another kind of key', 'ssh-ed25519 AAAAC3NzaC1lZDI1NTE5', /isn’t an OpenPGP key/],
  ['half a key', ana.publicKey.slice(0, 300), /cut short/],
  ['too many keys', ana.publicKey.repeat(MAX_KEYS_IN_FILE + 1), /200 keys/],
  ['too much', ' '.repeat(MAX_KEY_FILE_BYTES + 1), /4 MiB/],
])('a file of %s is refused', async (_, text, message) => {
  await expect(readPublicKeys(Buffer.from(text))).rejects.toThrow(message);
});

test('only one public key of a modest size can be published', async () => {
  await expect(checkPublicKey(ana.privateKey, address)).rejects.toThrow(/one public key/);
  await expect(checkPublicKey(ana.publicKey.repeat(2), address)).rejects.toThrow(/one public key/);
  await expect(checkPublicKey(ana.publicKey.padEnd(MAX_KEY_BYTES + 1), address)).rejects.toThrow(/64 KiB/);
});

test('an address that was added to a key without its consent doesn’t count', async () => {
  const packets = key.toPublic().toPacketList();
  packets.splice(1, 0, openpgp.UserIDPacket.fromObject({ email: 'boss@example.org' }));
  expect(await readPublicKeys(packets.write())).toMatchObject([{ addresses: [address] }]);
});

test('importing an older copy of a held key loses no subkey', async () => {
  const held = [(await key.addSubkey({})).armor()];
  const [{ privateKey }] = await importOwnKeys(Buffer.from(ana.privateKey), '', address, { held });
  const { subkeys } = await openpgp.readPrivateKey({ armoredKey: privateKey });
  expect(subkeys.map(({ keyPacket }) => keyPacket.isDecrypted())).toEqual([true, true]);
});

test('keys are looked for in a mail’s first four files of keys, of 256 KiB each', async () => {
  const offered = (...texts: string[]) => {
    const attachments = texts.map((text) => ({ name: 'key.asc', type: '', content: Buffer.from(text) }));
    return keysOffered({ from: { name: '', address }, headers: [], attachments }).then(
      ({ length }) => length,
    );
  };
  const [most, more] = [2 ** 18, 2 ** 18 + 1].map((length) => ana.publicKey.padEnd(length));
  expect([await offered('', '', '', most), await offered('', '', '', '', most), await offered(more)]).toEqual(
    [1, 0, 0],
  );
});

test('a message to too many keys is refused', async () => {
  const message = await openpgp.createMessage({ text: 'x' });
  const { packets } = await openpgp.encrypt({ message, encryptionKeys: key, format: 'object' });
  packets.unshift(...Array(MAX_SESSION_KEYS).fill(packets[0]));
  await expect(unpack(packets.write(), [ana.privateKey])).rejects.toThrow(/more than 256 keys/);
});

test('signatures past the limit are ignored', async () => {
  const claimOf = async (text: string) => {
    const message = await openpgp.createMessage({ text });
    return (await unpack(await openpgp.sign({ message, signingKeys: key, format: 'binary' }), [])).claim;
  };
  const [good, other] = [await claimOf('a'), await claimOf('b')];
  const after = (count: number) =>
    checkClaims(
      [{ ...good, signatures: [...Array(count).fill(other.signatures[0]), ...good.signatures] }],
      [key],
    );
  expect([(await after(MAX_SIGNATURES - 1)).state, (await after(MAX_SIGNATURES)).state]).toEqual([
    'valid',
    'invalid',
  ]);
});
