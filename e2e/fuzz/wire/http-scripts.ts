/** Honest use of every HTTP route, and of the SMTP port. */
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { connect } from 'node:net';
import { ristretto255_oprf } from '@noble/curves/ed25519.js';
import { addInvite } from '@sotto/shared/contacts/book';
import { DEPLOYMENT_PATH } from '@sotto/shared/deployment';
import { VERIFICATION_PATHS } from '@sotto/shared/discovery/verification';
import { REVOKE_PATH } from '@sotto/shared/helpers/frames';
import { revokeTokens } from '@sotto/shared/helpers/token';
import { encodeSubmission, MAIL_PATHS, type MailPage } from '@sotto/shared/mail/api';
import { generateMailKey } from '@sotto/shared/mail/pgp/keys';
import { writeMail } from '@sotto/shared/mail/pgp/write';
import { readSizes } from '@sotto/shared/reads/layout';
import { newVault } from '@sotto/shared/vault';
import { CHUNK_PATH, type ChunkRequest, encodeChunkRequest } from '@sotto/shared/video/chunk-request';
import {
  CATALOGUE_PATH,
  encodeKeyRequest,
  KEY_PATH,
  keyTableShape,
  TERMS_PATH,
} from '@sotto/shared/video/key-read';
import { slotAt } from '@sotto/shared/video/pyramid';
import { splitRow } from '@sotto/shared/video/shares';
import { ECHO_PATH, SOCKET_PATH } from '@sotto/shared/wire/frames';
import { newCode, REGISTRATION_PATH, redemption } from '@sotto/shared/wire/registration';
import { mutateText } from '../mutate.ts';
import { phoneNumbers } from '../parties.ts';
import { inTime } from '../trial.ts';
import { DOMAIN, FILMS, HOST } from './stage.ts';
import type { Visit } from './visit.ts';

export async function pages(visit: Visit): Promise<void> {
  const html = await visit.http({ path: '/' });
  const [script] = /\/assets\/[\w.-]+\.js/.exec(`${html}`) ?? [];
  for (const path of ['/healthz', '/readyz', DEPLOYMENT_PATH, '/sw.js']) await visit.http({ path });
  for (const path of ['/', '/healthz']) await visit.http({ path, port: 'objects' });
  await visit.http({ path: '/metrics', port: 'metrics' });
  const head = (start: string, ...headers: string[]): string =>
    [`${start} HTTP/1.1`, 'Host: localhost', ...headers, '', ''].join('\r\n');
  const upgrade = ['Connection: Upgrade', 'Upgrade: websocket', 'Sec-WebSocket-Version: 13'];
  const key = `Sec-WebSocket-Key: ${visit.random.bytes(16).toString('base64')}`;
  const maskedPing = '\x89\x81\0\0\0\0!';
  for (let times = 0; times < 4; times++) {
    await visit.rawHttp('bare upgrade', 'web', head(`GET ${SOCKET_PATH}`, ...upgrade, key) + maskedPing);
    await visit.rawHttp(
      'bare request',
      'web',
      `${head('GET /healthz', 'Transfer-Encoding: chunked')}1\r\n!\r\n0\r\n\r\n`,
    );
    await visit.rawHttp('objects bare request', 'objects', head('GET /healthz'));
  }
  if (script) await visit.http({ path: script });
}

export async function accounts(visit: Visit): Promise<void> {
  await visit.http({ path: REGISTRATION_PATH, body: redemption(visit.account, newCode()), alsoFine: 404 });
  await visit.http({
    path: REVOKE_PATH,
    body: { revocation: revokeTokens(visit.secret, visit.serverKey, 1) },
  });
  const [, { code }] = addInvite({ ...newVault(Date.now()), serverKey: visit.serverKey }, Date.now());
  // The echo contact may still be starting.
  await visit.http({ path: ECHO_PATH, body: { invite: code }, alsoFine: 503 });
}

/** Gives the number that it has proved. */
export async function verify(visit: Visit): Promise<string> {
  const [identifier = ''] = phoneNumbers(1, 10 ** 6 + randomInt(10 ** 7));
  const audience = 'discovery';
  await visit.http({ path: VERIFICATION_PATHS.send, audience, body: { identifier } });
  const code = visit.stage.codes.get(identifier) ?? '00000000';
  await visit.http({
    path: VERIFICATION_PATHS.confirm,
    audience,
    body: { identifier, code, findable: true },
  });
  return identifier;
}

export async function verification(visit: Visit): Promise<void> {
  const identifier = await verify(visit);
  await visit.http({ path: VERIFICATION_PATHS.state, audience: 'discovery' });
  await visit.http({ path: VERIFICATION_PATHS.remove, audience: 'discovery', body: { identifier } });
}

export async function films(visit: Visit): Promise<void> {
  const { random, stage } = visit;
  const { generation, scheme } = stage;
  for (const path of [TERMS_PATH, CATALOGUE_PATH]) await visit.http({ path, audience: 'video' });
  const { blinded } = ristretto255_oprf.oprf.blind(random.bytes(8));
  const query = random.bytes(readSizes(keyTableShape(scheme, FILMS.titles)).queryBytes);
  await visit.http({
    path: KEY_PATH,
    audience: 'video',
    body: { generation, blinded, query },
    encode: encodeKeyRequest,
  });
  for (const share of splitRow(0, FILMS.titles)) {
    const body: ChunkRequest = {
      generation,
      quality: 0,
      column: random.below(FILMS.columns),
      slot: slotAt(Date.now()),
      share,
    };
    await visit.http({ path: CHUNK_PATH, port: 'objects', body, encode: encodeChunkRequest });
  }
}

const clearMail = (from: string): string =>
  [
    `From: "A. Sender" <${from}>`,
    'Subject: =?utf-8?B?SMOpbGxv?=',
    'Content-Type: multipart/mixed; boundary="b"',
    '',
    '--b',
    'Content-Type: text/plain; charset=iso-8859-1',
    'Content-Transfer-Encoding: quoted-printable',
    '',
    'H=E9llo',
    '--b',
    'Content-Type: message/rfc822',
    '',
    'Subject: Inside',
    '',
    'Text',
    '--b--',
    '',
  ].join('\r\n');

/** Each command is written after the reply to the last. A mutant may get several replies, or leave a mail open. */
async function smtp(visit: Visit, address: string, message: string): Promise<void> {
  const socket = connect(visit.stage.ports.smtp, HOST).on('error', () => undefined);
  const closed = once(socket, 'close').then(
    () => ['421 closed'],
    () => ['421 reset'],
  );
  const reply = async (): Promise<string> =>
    `${await inTime('SMTP', Promise.race([once(socket, 'data'), closed]))}`;
  const commands: [string, string, string][] = [
    ['EHLO', 'EHLO example.net', '\r\n'],
    ['MAIL', 'MAIL FROM:<eve@example.net> SIZE=900 BODY=8BITMIME', '\r\n'],
    ['RCPT', `RCPT TO:<${address}>`, '\r\n'],
    ['DATA', 'DATA', '\r\n'],
    ['message', message, '\r\n.\r\n'],
  ];
  try {
    await reply();
    for (const [name, text, end] of commands) {
      const mutated = visit.trial.mutates();
      socket.write((mutated ? mutateText(visit.random, text) : text) + end);
      const answer = await reply();
      const accepted = /^[23]/.test(answer);
      visit.trial.record(`SMTP ${name}`, mutated, accepted ? undefined : answer);
      if (!accepted) return;
    }
  } finally {
    socket.destroy();
  }
}

export async function mail(visit: Visit): Promise<void> {
  const audience = 'mail';
  const name = `u${Buffer.from(visit.account.publicKey).toString('hex', 0, 8)}`;
  const address = `${name}@${DOMAIN}`;
  const { publicKey, privateKey } = await generateMailKey({ name, address });
  await visit.http({ path: MAIL_PATHS.claim, audience, body: { name, publicKey } });
  await visit.http({ path: MAIL_PATHS.account, audience });
  await visit.http({ path: MAIL_PATHS.key, audience, body: { address } });
  const self = { name, address };
  const sealed = await writeMail(
    { from: self, to: [self], cc: [], subject: 'Hello', text: 'Hello', attachments: [], references: [] },
    { privateKey, recipientKeys: new Map([[address, publicKey]]), nowMs: Date.now() },
  );
  for (const message of [Buffer.from(sealed).toString(), clearMail(address)]) {
    const encode = (body: { recipients: string[]; message: string }): Uint8Array =>
      encodeSubmission({ ...body, message: Buffer.from(body.message) });
    for (const path of [MAIL_PATHS.send, MAIL_PATHS.keep])
      await visit.http({ path, audience, body: { recipients: [address], message }, encode });
    await smtp(visit, address, message);
  }
  const page = await visit.http({ path: MAIL_PATHS.list, audience, query: { after: '0' } });
  const ids = page ? (JSON.parse(`${page}`) as MailPage).entries.map(({ id }) => id) : [];
  await visit.http({ path: MAIL_PATHS.fetch, audience, query: { id: ids[0] ?? 'none' } });
  await visit.http({ path: MAIL_PATHS.remove, audience, body: { ids } });
}
