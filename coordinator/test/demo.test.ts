import { featuresOf } from '@sotto/shared/mail/features';
import { isSpam } from '@sotto/shared/mail/filter/model';
import { generateMailKey } from '@sotto/shared/mail/pgp/keys';
import { readMail } from '@sotto/shared/mail/pgp/read';
import { expect, test } from 'vitest';
import { sampleMails } from '../src/demo/mails.ts';
import { sampleSpamModel } from '../src/demo/spam-model.ts';
import { newUser, postServer } from './mail/post-rig.ts';

test("a new address finds the demo's mails waiting, once, and only the spam is called spam", async () => {
  const server = await postServer();
  server.welcomeWith(sampleMails);
  const { client, key, address } = await newUser(server, 'ana');
  await client.claim('ana', (await generateMailKey({ name: '', address })).publicKey);

  const model = sampleSpamModel();
  const found = [];
  for (const { id } of await client.list()) {
    const raw = await client.fetch(id);
    const read = (keys: string[]) => readMail(raw, { privateKeys: [key.privateKey], keysOf: () => keys });
    const { offeredKeys } = await read([]);
    const { mail, encryption, signature } = await read(offeredKeys.map(({ armored }) => armored));
    const spam = isSpam(model, featuresOf(mail));
    found.push([
      mail.from?.name,
      encryption,
      signature.state,
      Boolean(mail.html),
      mail.attachments.length,
      spam,
    ]);
  }
  expect(found.sort()).toEqual([
    ['Sample newsletter', 'on-arrival', 'none', true, 1, false],
    ['Sample spam', 'on-arrival', 'none', false, 0, true],
    ['Sotto demo', 'end-to-end', 'valid', false, 0, false],
  ]);
});
