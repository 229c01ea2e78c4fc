/** The IMAP store, against Dovecot. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { MAIL_PAGE_ENTRIES } from '@sotto/shared/mail/api';
import type { ImapFlow } from 'imapflow';
import { describe, expect, test } from 'vitest';
import { ImapStore } from '../../src/mail/post/imap-store.ts';
import { testCertificate } from '../certificate.ts';
import { scratch } from '../support.ts';
import { AUTH, HAS_DOVECOT, testDovecot } from './dovecot.ts';
import { clearMail, DOMAIN, filler, letter, newUser, open, postServer, smtp } from './post-rig.ts';

const FOLDER = 'Sotto-ada=l';

async function contents(client: ImapFlow) {
  await client.mailboxOpen(FOLDER, { readOnly: true });
  const all = await client.fetchAll('1:*', { uid: true, flags: true, source: true });
  return all.map(({ uid, flags, source }) => ({
    uid,
    flags: [...flags].filter((flag) => flag !== '\\Recent').sort(),
    source: String(source),
  }));
}

describe.skipIf(!HAS_DOVECOT)('with Dovecot', () => {
  test('mail is kept there encrypted and marked, and reading it changes nothing', async () => {
    const dovecot = await testDovecot();
    const server = await postServer({ ...DOMAIN, ...dovecot.settings, mailQuotaMib: 2 });
    const [ada, bob] = [await newUser(server, 'ada.l'), await newUser(server, 'ada')];
    expect(await ada.client.list()).toEqual([]);
    const text = `marmalade ${filler(1_000_000)}`;
    const message = await letter(bob, ada, 'From next door');
    expect(await smtp(server, [ada.address], clearMail(text))).toMatch(/^250/);
    await bob.client.send([ada.address], message);
    const kept = await ada.client.keep(message);
    await dovecot.visit((client) => client.append(FOLDER, clearMail('Put here by other software')));

    const before = await dovecot.visit(contents);
    expect(before.map(({ flags }) => flags)).toEqual([
      ['$SottoEncryptedOnArrival'],
      ['$SottoLocal'],
      ['$SottoSent'],
      [],
    ]);
    expect(before[0].source.includes('marmalade')).toBe(false);
    const entries = await ada.client.list();
    expect(entries).toMatchObject([
      { source: 'outside', encryptedOnArrival: true },
      { source: 'local', encryptedOnArrival: false, bytes: message.length },
      { source: 'sent', id: kept.id },
      { source: 'outside', encryptedOnArrival: false },
    ]);
    expect((await open(ada, entries[0].id)).mail.text.trim() === text.replaceAll('\r', '').trim()).toBe(true);
    expect(await ada.client.fetch(entries[1].id)).toEqual(message);
    expect(await dovecot.visit(contents)).toEqual(before);
    expect(server.services.database.prepare('SELECT * FROM mail_items').all()).toEqual([]);

    await expect(bob.client.fetch(entries[1].id)).rejects.toMatchObject({ problem: 'not-found' });
    expect((await ada.client.account()).usedBytes).toBe(entries.reduce((sum, { bytes }) => sum + bytes, 0));
    expect(await smtp(server, [ada.address], clearMail(text))).toMatch(/^452/);
    await ada.client.remove([entries[0].id, '1.2', 'nonsense']);
    expect(await ada.client.list()).toEqual(entries.slice(1));
    await expect(ada.client.fetch(entries[0].id)).rejects.toMatchObject({ problem: 'not-found' });

    await server.services.accounts.remove(ada.accountKey);
    const folders = () =>
      dovecot.visit(async (client) => (await client.list()).map(({ path }) => path).sort());
    await expect.poll(folders, { timeout: 60_000 }).toEqual(['INBOX', 'Sotto-ada']);
    expect(server.logged).toEqual([]);
  });

  test('while it is down, senders are told to try again, and afterwards a long list comes whole', async () => {
    const dovecot = await testDovecot();
    const server = await postServer({ ...DOMAIN, ...dovecot.settings });
    const ada = await newUser(server, 'ada.l');
    await dovecot.stop();
    await expect
      .poll(() => ada.client.list().catch(({ problem }) => problem), { timeout: 60_000 })
      .toBe('unavailable');
    expect(await smtp(server, [ada.address], clearMail('Hi'))).toMatch(/^451/);
    expect(server.logged.join()).toContain('the IMAP server failed');
    expect(server.logged.join()).not.toMatch(/ada[.=]l/);
    await dovecot.start();
    expect(await smtp(server, [ada.address], clearMail('Hi'))).toMatch(/^250/);

    const doublings = Math.ceil(Math.log2(MAIL_PAGE_ENTRIES + 1));
    await dovecot.visit(async (client) => {
      await client.mailboxOpen(FOLDER);
      for (let n = 0; n < doublings; n++) await client.messageCopy('1:*', FOLDER);
    });
    const uids = (await ada.client.list()).map(({ id }) => Number(id.split('.')[1]));
    expect(uids).toEqual(Array.from({ length: 2 ** doublings }, (_, n) => n + 1));
  });

  test('over either kind of TLS, the store works once the certificate is trusted', async () => {
    const { pem, trust } = await testCertificate('127.0.0.1');
    const { port, tlsPort } = await testDovecot(pem);
    const stores = [{ port, tls: 'starttls' } as const, { port: tlsPort, tls: 'implicit' } as const].map(
      (way) => new ImapStore({ host: '127.0.0.1', auth: AUTH, ...way }, 1000),
    );
    for (const store of stores) await expect(store.check()).rejects.toThrow('SELF_SIGNED');
    trust();
    const ada = { accountKey: new Uint8Array(32), name: 'ada' };
    for (const store of stores) {
      const marks = { source: 'local', encryptedOnArrival: false, receivedMs: 1000 } as const;
      const entry = await store.add(ada, clearMail('Hi'), marks);
      expect((await store.list(ada, '')).entries.at(-1)).toEqual(entry);
      store.close();
    }
  });

  test('a server without TLS gets no password where TLS is required, and a wrong one stops the start', async () => {
    const { settings, port } = await testDovecot();
    const strict = new ImapStore(
      { host: '127.0.0.1', port, tls: 'starttls', auth: { user: 'a', pass: 'b' } },
      1,
    );
    await expect(strict.check()).rejects.toThrow('TLS');
    const mailImapCreds = join(scratch(), 'creds');
    writeFileSync(mailImapCreds, 'sotto\nwrong\n');
    await expect(postServer({ ...settings, mailImapCreds })).rejects.toThrow(
      "can't use --mail-imap: the IMAP server refused the user name or password",
    );
  });
});
