/** The page's mailbox: what its requests give away, whose keys it trusts, and what it keeps. */
import { readFileSync } from 'node:fs';
import { generateMailKey } from '@sotto/shared/mail/pgp/keys';
import { packExport, unpackExport } from '@sotto/shared/portable/export-file';
import { newVault } from '@sotto/shared/vault';
import { createMessage, encrypt, generateKey, readKey, readPrivateKey } from 'openpgp';
import { describe, expect, onTestFinished, test } from 'vitest';
import { localFilter } from '../../../coordinator/src/mail/filter/local.ts';
import {
  DOMAIN,
  letter,
  newUser,
  type PostServer,
  postServer,
  smtp,
  type User,
} from '../../../coordinator/test/mail/post-rig.ts';
import { HAM_TEXTS, SPAM_TEXTS, tinySpamModel } from '../../../coordinator/test/mail/tiny-models.ts';
import { smtpSink } from '../../../coordinator/test/smtp-sink.ts';
import { MAX_TRIES } from '../../../web-client/src/mail/receiver.ts';
import { checkPortableMail } from '../../../web-client/src/mail/store.ts';
import { encryptedPart, joined } from '../../support/gnupg.ts';
import { type BrowserOptions, browserAt, browserOf } from './browser-rig.ts';

const [HAM = '', SPAM = ''] = [HAM_TEXTS[0], SPAM_TEXTS[0]];
const clear = (subject: string, text: string) =>
  Buffer.from(`From: eve@example.net\r\nSubject: ${subject}\r\n\r\n${text}\r\n`);

async function relayingServer() {
  const sink = await smtpSink();
  onTestFinished(() => sink.close());
  return { sink, server: await postServer({ ...DOMAIN, mailRelay: sink.url }) };
}

describe('the server sees the same', () => {
  type Browser = Awaited<ReturnType<typeof browserOf>>;
  interface Life extends BrowserOptions {
    readonly text?: string;
    readonly wrongKey?: boolean;
    meddle?(browser: Browser): Promise<unknown>;
  }

  /** Two mails come. The filter is down at the first check, and the user does something before the next ones. */
  async function traceOf(
    ben: User,
    server: PostServer,
    name: string,
    { text = HAM, wrongKey, meddle, ...options }: Life,
  ) {
    const ana = await browserOf(server, name, options);
    await ana.actions.setTopics(true);
    const key = wrongKey
      ? await generateMailKey({ name: '', address: ana.address })
      : { publicKey: await ana.actions.exportPublicKey() };
    for (const words of [text, text])
      await ben.client.send([ana.address], await letter(ben, { ...ana, key }, words));
    ana.state.filterDown = true;
    await ana.actions.check();
    ana.state.filterDown = false;
    await meddle?.(ana);
    await ana.actions.check();
    ana.releaseDesk();
    await ana.subjects('inbox');
    await ana.actions.check();
    return {
      trace: ana.trace,
      inbox: await ana.actions.list('inbox', '', 9),
      spam: await ana.subjects('spam'),
    };
  }

  const first = async ({ actions }: Browser) => (await actions.list('inbox', '', 1))[0]?.id ?? '';

  test('whatever the verdict, the decryption, and the user’s reading and deleting', async () => {
    const server = await postServer(DOMAIN);
    const ben = await newUser(server, 'ben');
    let lives = 0;
    const live = (life: Life) => traceOf(ben, server, `ana${lives++}`, life);
    const usual = await live({});
    expect(usual.trace.filter((line) => line.endsWith('run'))).toHaveLength(5);
    expect(usual.inbox).toMatchObject([
      { verdict: 'ham', topic: { candidates: ['cooking'] } },
      { verdict: 'ham' },
    ]);

    const spam = await live({ text: SPAM });
    expect([spam.trace, spam.spam.length]).toEqual([usual.trace, 2]);
    const unreadable = await live({ wrongKey: true });
    expect([unreadable.trace, unreadable.inbox[0]?.summary.problem]).toEqual([
      usual.trace,
      expect.stringMatching(/key/),
    ]);
    const late = await live({ text: SPAM, slowDesk: true });
    expect([late.trace, late.inbox.map(({ verdict }) => verdict)]).toEqual([
      usual.trace,
      ['unchecked', 'unchecked'],
    ]);
    const busy = await live({
      async meddle(ana) {
        await ana.actions.open(await first(ana));
        await ana.actions.overrule(await first(ana), 'spam');
        await ana.actions.remove(await first(ana));
      },
    });
    expect([busy.trace, busy.inbox.length, busy.spam.length]).toEqual([usual.trace, 0, 1]);

    const leaky = await live({
      meddle: async (ana) => ana.store.write([[`due/${await first(ana)}`, undefined]]),
    });
    expect(leaky.trace).not.toEqual(usual.trace);
  });

  test('when it is cleared, whatever was deleted', async () => {
    const server = await postServer(DOMAIN);
    const ana = await browserOf(server, 'ana');
    await smtp(server, [ana.address], clear('Lunch', HAM));
    await smtp(server, [ana.address], clear('Prize', SPAM));
    await ana.actions.check();
    expect([await ana.subjects('inbox'), await ana.subjects('spam')]).toEqual([['Lunch'], ['Prize']]);
    expect(ana.trace).not.toContainEqual(expect.stringContaining('topic'));
    await ana.actions.emptySpam();
    await smtp(server, [ana.address], clear('Later', HAM));
    expect(await ana.client.list()).toHaveLength(3);
    await ana.actions.clearServer();
    expect(await ana.client.list()).toHaveLength(1);
    await ana.actions.check();
    expect([await ana.subjects('inbox'), await ana.subjects('spam')]).toEqual([['Later', 'Lunch'], []]);
  });
});

test('the filter works again after the page has been offline', async () => {
  const server = await postServer(DOMAIN);
  const filter = await localFilter([tinySpamModel()]);
  onTestFinished(() => filter.close());
  const ana = await browserOf(server, 'ana', { filter: filter.client });
  await ana.actions.setOnline(false);
  await smtp(server, [ana.address], clear('Prize', SPAM));
  await ana.actions.setOnline(true);
  await ana.actions.check();
  expect(await ana.subjects('spam')).toEqual(['Prize']);
});

test('a sender can’t have a mail marked as encrypted on arrival', async () => {
  const server = await postServer(DOMAIN);
  const ana = await browserOf(server, 'ana');
  const armored = await encrypt({
    message: await createMessage({ text: '\r\nhello' }),
    encryptionKeys: await readKey({ armoredKey: await ana.actions.exportPublicKey() }),
  });
  const head = 'From: eve@example.net\r\nSotto-Encrypted-On-Arrival: 1\r\n';
  await smtp(server, [ana.address], joined(head, encryptedPart(armored)));
  expect(await ana.newest()).toMatchObject({
    encryption: 'end-to-end',
    record: { summary: { encryption: 'end-to-end' } },
  });
});

describe('keys', () => {
  test('the provider’s first key is pinned, and another stops sending until the user has chosen', async () => {
    const server = await postServer(DOMAIN);
    const [ana, ben] = [await browserOf(server, 'ana'), await browserOf(server, 'ben')];
    await ben.actions.send(await ben.draft({ to: ana.address }), 'Ben', []);
    const before = await ana.newest();
    expect(before).toMatchObject({ signature: 'good', encryption: 'end-to-end', newKey: undefined });

    const planted = await generateMailKey({ name: '', address: ben.address });
    await ben.client.claim('ben', planted.publicKey);
    const id = await ana.draft({ to: ben.address });
    expect(await ana.actions.send(id, 'Ana', [])).toEqual({
      outcome: 'key-changed',
      addresses: [ben.address],
    });
    await ana.actions.declineOffer(ben.address);
    expect(await ana.actions.send(id, 'Ana', [])).toEqual({ outcome: 'sent' });
    expect(await ben.newest()).toMatchObject({ text: 'See you at lunch\n', signature: 'good' });
    expect(ben.view().account?.fingerprint).not.toBe(ben.view().fingerprint);

    await ben.actions.newOwnKey();
    await ben.actions.send(await ben.draft({ to: ana.address }), 'Ben', []);
    const after = await ana.newest();
    expect(after.signature).toBe('unaccepted-key');
    await ana.actions.acceptKey(ben.address, after.newKey, 'mail');
    expect((await ana.actions.open(after.record.id)).signature).toBe('good');
    expect((await ana.actions.open(before.record.id)).signature).toBe('former-key');
    expect((await ben.newest()).problem).toBeUndefined();
  });

  test('a browser without the key fetches nothing until it is imported, with the earlier ones', async () => {
    const server = await postServer(DOMAIN);
    const old = await browserOf(server, 'ana');
    await smtp(server, [old.address], clear('Earlier', HAM));
    // The key in use is not the one that was made last.
    const { privateKey } = await generateKey({ userIDs: { email: old.address }, date: new Date(1.6e12) });
    await old.actions.importOwnKey(new Blob([privateKey]), '');
    await smtp(server, [old.address], clear('Waiting', HAM));
    const fresh = await browserAt(server, { secret: old.secret });
    expect([fresh.view().stage, fresh.trace]).toEqual(['no-key', ['0 /v1/mail/account']]);
    await expect(old.actions.exportOwnKeys('short')).rejects.toThrow(/at least 12/);
    await fresh.actions.importOwnKey(
      new Blob([await old.actions.exportOwnKeys('otter violin drizzle')]),
      'otter violin drizzle',
    );
    expect(await fresh.newest()).toMatchObject({ subject: 'Waiting', encryption: 'on-arrival' });
    expect(await fresh.subjects('inbox')).toEqual(['Earlier', 'Waiting']);
    expect(fresh.view().fingerprint).toBe(old.view().fingerprint);
  });
});

describe('sending', () => {
  test('in the clear needs consent for each address, and the copy is still encrypted', async () => {
    const { server, sink } = await relayingServer();
    const ana = await browserOf(server, 'ana');
    const id = await ana.draft({ to: 'a@example.net', bcc: 'b@example.net' });
    const addresses = ['a@example.net', 'b@example.net'];
    expect(await ana.actions.send(id, 'Ana', ['a@example.net'])).toEqual({ outcome: 'no-key', addresses });
    expect(sink.mails).toEqual([]);
    await ana.actions.send(id, 'Ana', addresses);
    expect(sink.mails[0]?.to).toEqual(addresses);
    expect(sink.mails[0]?.message.toString()).not.toContain('b@example.net');
    const sent = await ana.newest('sent');
    expect(sent).toMatchObject({ encryption: 'on-arrival', signature: 'good' });
    expect(Buffer.from(await ana.client.fetch(sent.record.id)).toString()).not.toContain('lunch');
    expect([await ana.subjects('sent'), ana.view().drafts]).toEqual([['Hello'], []]);
  });

  test('a draft stays for those who didn’t get it', async () => {
    const { server } = await relayingServer();
    const ana = await browserOf(server, 'ana');
    await expect(ana.actions.send(await ana.draft({ to: 'typo@example.org' }), 'Ana', [])).rejects.toThrow(
      /nobody has that address/,
    );
    const id = await ana.draft({ to: 'a@example.net, busy@example.net' });
    const result = await ana.actions.send(id, 'Ana', ['a@example.net', 'busy@example.net']);
    expect(result).toMatchObject({
      outcome: 'partly-sent',
      problem: expect.stringContaining('busy@example.net'),
    });
    expect(
      ana
        .view()
        .drafts.map(({ to }) => to)
        .sort(),
    ).toEqual(['busy@example.net', 'typo@example.org']);
  });

  test('a reply doesn’t quote a ciphertext that somebody has sent again under their own name', async () => {
    const server = await postServer(DOMAIN);
    const ana = await browserOf(server, 'ana');
    const encryptionKeys = await readKey({ armoredKey: await ana.actions.exportPublicKey() });
    const stolen = await encrypt({
      message: await createMessage({ text: 'Subject: A secret too\r\n\r\nthe secret' }),
      encryptionKeys,
    });
    await smtp(
      server,
      [ana.address],
      joined('From: eve@example.net\r\nSubject: Hi\r\n', encryptedPart(stolen)),
    );
    const { record, text } = await ana.newest();
    expect(text).toContain('the secret');
    expect(await ana.actions.answer(record.id, 'reply')).toMatchObject({
      to: 'eve@example.net',
      subject: 'Re: Hi',
      text: '',
      unquoted: true,
    });
  });

  test('nor the user’s own signed mail, sent back with another recipient on the outside', async () => {
    const server = await postServer(DOMAIN);
    const ana = await browserOf(server, 'ana');
    const key = await readPrivateKey({ armoredKey: (await ana.store.head()).keys[0]?.privateKey ?? '' });
    const message = await createMessage({ text: '\r\nthe secret' });
    const stolen = await encrypt({ message, encryptionKeys: key, signingKeys: key });
    const head = `From: ${ana.address}\r\nTo: eve@example.net\r\n`;
    await ana.client.send([ana.address], joined(head, encryptedPart(stolen)));
    const { record, signature } = await ana.newest();
    expect(signature).toBe('good');
    expect(await ana.actions.answer(record.id, 'reply')).toMatchObject({ to: 'eve@example.net', text: '' });
  });
});

test('a mail that was begun again and again, and never finished, is set aside', async () => {
  const { mail = new Map() } = unpackExport(readFileSync(new URL('export-v2.bin', import.meta.url)));
  for (const [name, record] of mail) {
    if (name.startsWith('mail/')) mail.set(name, { ...record, summary: undefined, tries: MAX_TRIES });
  }
  const { actions } = await browserAt(await postServer(DOMAIN), { records: mail });
  await expect
    .poll(async () => (await actions.list('inbox', '', 1))[0]?.summary.problem)
    .toMatch(/stopped each time/);
});

describe('an export', () => {
  test('carries keys, mail, verdicts, drafts and what the filter has seen, but not its models', async () => {
    const server = await postServer(DOMAIN);
    const old = await browserOf(server, 'ana');
    await smtp(server, [old.address], clear('=?utf-8?q?Gr=C3=BC=C3=9Fe?=', SPAM));
    await old.actions.overrule((await old.newest('spam')).record.id, 'ham');
    await old.actions.clearServer();
    await old.actions.attach(await old.draft({ to: old.address }), new File(['boxes'], 'list.txt'));
    for (const name of ['seen/1', 'model', 'topics/1'])
      await old.store.filterStorage.put(name, Uint8Array.of(1));
    const packed = packExport({
      exportedAtMs: 0,
      vault: newVault(0),
      reservedUntilMs: 0,
      records: new Map(),
      mail: await old.store.portable(),
    });
    const { mail = new Map() } = unpackExport(packed);
    expect([...mail.keys()].filter((name) => name.startsWith('filter/'))).toEqual(['filter/seen/1']);

    const moved = await browserAt(server, { secret: old.secret, records: mail });
    expect([await moved.subjects('inbox', 'GRUSSE priz'), await moved.subjects('inbox', 'lunch')]).toEqual([
      ['Grüße'],
      [],
    ]);
    await moved.actions.send(moved.view().drafts[0]?.id ?? '', 'Ana', []);
    expect((await moved.newest()).attachments).toMatchObject([
      { name: 'list.txt', content: new TextEncoder().encode('boxes') },
    ]);
  });

  test('of the same identity loses no key that either side has, nor what the filter has seen', async () => {
    const server = await postServer(DOMAIN);
    const ana = await browserOf(server, 'ana');
    const early = await ana.store.portable();
    const behind = await browserAt(server, { secret: ana.secret, records: early });
    await ana.actions.newOwnKey();
    await ana.store.filterStorage.put('seen/1', Uint8Array.of(1));
    const head = await ana.store.head();
    expect(head.keys).toHaveLength(2);
    const late = await ana.store.portable();
    for (const kept of [ana.store.keptWith(early), ana.store.keptWith(), behind.store.keptWith(late)])
      expect(Object.fromEntries(await kept)).toEqual({ head, 'filter/seen/1': Uint8Array.of(1) });
  });

  test('of version 2 still opens, and later mail is refused', async () => {
    const { mail } = unpackExport(readFileSync(new URL('export-v2.bin', import.meta.url)));
    const browser = await browserAt(await postServer(DOMAIN), { records: mail });
    expect(await browser.newest()).toMatchObject({ subject: 'Grüße', encryption: 'on-arrival' });
    expect(browser.view().drafts).toMatchObject([{ files: [{ name: 'list.txt' }] }]);
    expect(() => checkPortableMail(new Map([['head', { version: 2 }]]))).toThrow(/newer version/);
  });
});
