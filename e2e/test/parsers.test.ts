/**
 * Damaged copies of valid input, for each parser whose own tests have no such property. Each must give a value that
 * keeps the parser's promise, or the refusal that its callers expect. Both must happen, or the damage proved nothing.
 */
import { readFileSync } from 'node:fs';
import { Readable } from 'node:stream';
import { chacha20poly1305 } from '@noble/ciphers/chacha.js';
import { decodeBatch, encodeBatch } from '@sotto/coordinator/cluster/batch';
import { decodePiece, encodePieces } from '@sotto/coordinator/cluster/pieces';
import { OperatorError } from '@sotto/coordinator/errors';
import { splitMails } from '@sotto/coordinator/mail/models/mailboxes';
import { checkSubmission } from '@sotto/coordinator/mail/post/submission';
import { frame, ReplyParser } from '@sotto/coordinator/pir/worker-protocol';
import { parseCues } from '@sotto/coordinator/video/library/subtitles';
import { ByteReader, FormatError } from '@sotto/shared/bytes';
import { open, seal } from '@sotto/shared/calls/mailbox';
import { readLink } from '@sotto/shared/contacts/links';
import {
  descriptionOf,
  readAccept,
  readOffer,
  writeAccept,
  writeOffer,
} from '@sotto/shared/datagrams/signals';
import { readDeployment } from '@sotto/shared/deployment';
import { applyChanges } from '@sotto/shared/discovery/changes';
import { CuckooFilter } from '@sotto/shared/discovery/filter';
import { discoveryReplies, discoveryRequests } from '@sotto/shared/discovery/frames';
import { decodeCopy, Values } from '@sotto/shared/discovery/memory';
import { Assembler, piecesOf } from '@sotto/shared/discovery/pieces';
import { Refusal } from '@sotto/shared/errors';
import { fromHelper, toHelper } from '@sotto/shared/helpers/frames';
import { issueToken, readRevocation, readToken, revokeTokens } from '@sotto/shared/helpers/token';
import { SigningKey } from '@sotto/shared/keys';
import { parseAddress } from '@sotto/shared/mail/address';
import { decodeSubmission, encodeSubmission } from '@sotto/shared/mail/api';
import { filterReplies, filterRequests } from '@sotto/shared/mail/filter/frames';
import { decodeHead, encodeHead } from '@sotto/shared/mail/filter/layout';
import { decodeModel, encodeModel } from '@sotto/shared/mail/filter/model-file';
import { readRecipients } from '@sotto/shared/mail/mime/addresses';
import { partsOf } from '@sotto/shared/mail/mime/entity';
import { inertHtml } from '@sotto/shared/mail/mime/inert-html';
import { parseMail } from '@sotto/shared/mail/mime/parse';
import { readKnocks } from '@sotto/shared/messages/knocks';
import { readGreeting, writeGreeting } from '@sotto/shared/messages/parcels';
import { packExport, unpackExport } from '@sotto/shared/portable/export-file';
import { newVault } from '@sotto/shared/vault';
import { decodeCatalogue } from '@sotto/shared/video/catalogue';
import { decodeChunkRequest, encodeChunkRequest } from '@sotto/shared/video/chunk-request';
import { decodeKeyRequest, encodeKeyRequest } from '@sotto/shared/video/key-read';
import { decodeCurrent, decodeKeys } from '@sotto/shared/video/layout';
import { decodeHeader, decodeSegment } from '@sotto/shared/video/stream';
import { parseCode } from '@sotto/shared/wire/registration';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { MODELS } from '../fuzz/models.ts';
import { mutateBytes, mutateText } from '../fuzz/mutate.ts';
import { Random } from '../fuzz/random.ts';

const fixture = (path: string) => JSON.parse(readFileSync(new URL(`../../${path}`, import.meta.url), 'utf8'));
const films = fixture('shared/test/video/formats-v1.json');
const discovery = fixture('coordinator/test/discovery/version-1.json');
const { invite, reply } = fixture('shared/test/contacts/version-1.json');

const unhex = (text: string) => Uint8Array.from(Buffer.from(text, 'hex'));
const bytes = (length: number) => new Uint8Array(length).fill(7);
const KEY = bytes(32);
const token = issueToken(KEY, KEY, 1);
const endpoint = { ufrag: 'user', password: 'a/password+of22letters', fingerprint: KEY };
const generation = 'ab'.repeat(16);
const cipher = () => chacha20poly1305(KEY, new Uint8Array(12));

const MAIL = [
  'From: "Ada, L." <ada@example.org>',
  'Subject: =?utf-8?B?SMOpbGxv?=',
  'Content-Type: multipart/mixed; boundary="b"',
  '',
  '--b',
  'Content-Type: text/plain; charset=koi8-r',
  'Content-Transfer-Encoding: quoted-printable',
  '',
  'H=E9llo',
  '--b',
  "Content-Type: image/png; name*=utf-8''%C3%A9.png",
  'Content-Transfer-Encoding: base64',
  '',
  'AAAA',
  '--b--',
  '',
].join('\r\n');

/** A parser that refuses by giving nothing. */
function some<Value>(value: Value | undefined): Value {
  if (value === undefined) throw new Refusal('nothing');
  return value;
}

/** Whatever it reads can be written, and then reads the same. */
const stable = (decode, encode) => (input) => {
  const value = decode(input);
  expect(decode(encode(value))).toEqual(value);
};
const frames = (codec, ...samples) => [
  stable(codec.decode, codec.encode),
  FormatError,
  ...samples.map((sample) => (typeof sample === 'string' ? unhex(sample) : codec.encode(sample))),
];

const tagsIn = (nodes) =>
  nodes.flatMap((node) => (typeof node === 'string' ? [] : [node, ...tagsIn(node.children)]));

/** By name: the parser with its promise, the refusal that it may throw, and valid inputs. */
const PARSERS = {
  'frames to a helper': frames(
    toHelper,
    { type: 'hello', version: 1, serverKey: KEY, challenge: KEY },
    { type: 'standing', credit: 1, accepted: 2, late: 3, evictions: 4 },
    { type: 'rows', slice: 1, first: 2, count: 3, bytes: 4 },
  ),
  'frames from a helper': frames(
    fromHelper,
    { type: 'result', job: 1, bytes: 2 },
    {
      type: 'auth',
      version: 1,
      grant: readToken(token).grant,
      offer: { speed: 1, cpuPercent: 2, kbitPerSecond: 3, memoryMib: 4 },
      nonce: KEY,
      signature: bytes(64),
    },
  ),
  'helper tokens': [readToken, Refusal, token],
  revocations: [readRevocation, FormatError, Buffer.from(revokeTokens(KEY, KEY, 1), 'base64url')],
  'invitation codes': [
    (text) => expect(some(parseCode(text))).toMatch(/^(\w{5}-){3}\w{5}$/),
    Refusal,
    'abcde-fghjk-mnpqr-01234',
  ],
  links: [
    (text) => expect(['Ada', 'Bo']).toContain(readLink(text).name),
    Refusal,
    `See https://example.org/#${invite}, soon`,
    reply,
  ],
  'data channel offers': [
    (input) => expect(descriptionOf(readOffer(input)).split(/\r|\n/)).toHaveLength(27),
    FormatError,
    writeOffer(endpoint),
  ],
  'data channel replies': [
    stable(readAccept, writeAccept),
    FormatError,
    writeAccept({
      ...endpoint,
      address: '::1',
      port: 1,
      relay: { url: 'turn:host:1', username: 'a', credential: 'b' },
    }),
  ],
  "a mailbox's content": [
    (plain) => some(open(KEY, 0, cipher().encrypt(plain))),
    Refusal,
    ...[
      { kind: 'speech', held: [1, 2, 3, 4], sequence: 1, packets: [bytes(30), bytes(30)] },
      { kind: 'greeting', epoch: 1, held: 0, publicKey: KEY, wrappedKey: bytes(40) },
      {
        kind: 'invitation',
        group: { salt: bytes(9), name: 'Club', members: ['A'.repeat(12)], chain: { day: 1, key: KEY } },
      },
    ].map((content) => cipher().decrypt(seal(KEY, 0, content, 96))),
  ],
  knocks: [(input) => readKnocks([input]), FormatError, bytes(180)],
  greetings: [
    (input) => some(readGreeting(input, KEY)),
    Refusal,
    writeGreeting('invite.AAAA', 'Héllo', new SigningKey(KEY), KEY),
  ],
  exports: [
    (input) => expect(unpackExport(input).vault.seed).toHaveLength(32),
    Refusal,
    packExport({
      exportedAtMs: 1,
      vault: { ...newVault(0), seed: KEY },
      reservedUntilMs: 2,
      records: new Map([['a', { b: KEY }]]),
    }),
  ],
  "a worker's replies": [
    (input) => [...new ReplyParser().push(Buffer.from(input))],
    RangeError,
    Buffer.concat([...frame(130, [1]), ...frame(128, [])]),
  ],
  "the journal's batches": [
    decodeBatch,
    FormatError,
    encodeBatch({ id: generation, changes: [{ kind: 'a', bytes: KEY }] }),
  ],
  "a cluster's rows": [
    (input) => decodePiece(input, 8).forEach((_place, content) => void expect(content).toHaveLength(8)),
    FormatError,
    ...encodePieces({ kind: 'mailboxes', at: 1, waiting: 0 }, 8, [
      [1, bytes(8)],
      [2, bytes(8)],
    ]),
  ],

  deployments: [
    (text) =>
      expect(readDeployment(some(jsonOf(text))).objectServers?.origins.join('') ?? '').not.toMatch(/[\s;'"]/),
    [FormatError, Refusal],
    JSON.stringify({
      version: 1,
      objectServers: { origins: ['https://a.example', 'http://[::1]:8'], oneOperator: false },
    }),
  ],
  catalogues: [decodeCatalogue, FormatError, unhex(films.catalogue)],
  'the current generation': [
    (input) => expect(decodeCurrent(input)).toMatch(/^[0-9a-f]{32}$/),
    FormatError,
    unhex(films.current),
  ],
  'content keys': [decodeKeys, FormatError, unhex(films.keys)],
  "a stream's header": [decodeHeader, FormatError, unhex(films.header)],
  segments: [decodeSegment, FormatError, unhex(films.segment)],
  'chunk requests': [
    stable(decodeChunkRequest, encodeChunkRequest),
    FormatError,
    ...['seed', 'vector'].map((kind) =>
      encodeChunkRequest({ generation, quality: 0, column: 1, slot: 2, share: { kind, bytes: KEY } }),
    ),
  ],
  'key requests': [
    stable(decodeKeyRequest, encodeKeyRequest),
    FormatError,
    encodeKeyRequest({ generation, blinded: KEY, query: KEY }),
  ],
  subtitles: [
    (text) => {
      for (const { startMs, endMs } of parseCues(text, 'file'))
        expect(startMs >= 0 && endMs > startMs).toBe(true);
    },
    OperatorError,
    '1\n00:00:01,000 --> 00:00:02,500\n<i>One</i> &amp; {\\an8}two\n\n2\n00:00:03,000 --> 00:00:04,000\nThree\n',
    'WEBVTT\n\n00:01.000 --> 00:02.000 line:0\n<v Ada>One &#233; &#x1F600;\n',
  ],

  'mail addresses': [
    (text) => expect(Object.values(some(parseAddress(text))).join('')).toMatch(/^[!#-'*+\--9=?A-Z^-~]+$/),
    Refusal,
    'a.b+c@mail.example.org',
  ],
  recipients: [
    (text) => {
      for (const { address } of readRecipients(text)) expect(parseAddress(address)).toBeDefined();
    },
    Refusal,
    '"Ada, L." <ada@example.org>; mailto:bo@example.org\ncy@example.org (Cy)',
  ],
  submissions: [
    decodeSubmission,
    FormatError,
    encodeSubmission({ recipients: ['a@example.org', 'b@example.org'], message: bytes(4) }),
  ],
  "a submission's headers": [
    (text) => {
      some(checkSubmission(Buffer.from(text), 'ada@example.org') ? undefined : text);
      expect(text).toMatch(/ada@example\.org/i);
      expect(text).not.toMatch(/[^\r]\n|\0/);
    },
    Refusal,
    MAIL,
  ],
  'MIME parts': [
    (text) => expect(some(partsOf(Buffer.from(text))[0]).length).toBeLessThan(Buffer.byteLength(text)),
    Refusal,
    MAIL,
  ],
  mail: [
    async (text) =>
      expect(some((await parseMail(Buffer.from(text))).attachments[0]).content).toBeInstanceOf(Uint8Array),
    Refusal,
    MAIL,
  ],
  'HTML mail': [
    (text) => {
      const tags = tagsIn(some(inertHtml(text)).nodes);
      for (const { tag, attributes, style, link = '' } of tags) {
        expect(`${tag} ${Object.keys(attributes).join(' ')}`).not.toMatch(
          /\b(script|style|iframe|on\w+|src|href)\b/,
        );
        expect(`${link} ${style}`).not.toMatch(/^\s*javascript:|url\(/i);
      }
      some(tags.find(({ tag }) => tag === 'p'));
    },
    Refusal,
    '<p onclick="a()" style="background:url(//x)"><a href="javascript:b()">c</a><script>d()</script><iframe src=//x></iframe>',
  ],
  mboxes: [
    async (text) => {
      const split = async (chunks) =>
        (await Readable.from(splitMails(Readable.from(chunks))).toArray()).map(String);
      const whole = await split([text]);
      expect(await split(text.match(/.{1,40}/gs) ?? [])).toEqual(whole);
      some(whole[1]);
    },
    Refusal,
    'From a@example.org Thu Aug 22 13:17:22 2002\nSubject: One\n\n>From me\n\n'.repeat(2),
  ],
  'model files': [
    stable(decodeModel, encodeModel),
    FormatError,
    encodeModel(MODELS.spam),
    encodeModel(MODELS.topics),
  ],
  "a model's head": [(input) => decodeHead('topics', input), FormatError, encodeHead(MODELS.topics)],
  'requests to the mail filter': [
    filterRequests.decode,
    FormatError,
    ...['01000161', '0301', '050001', '090707'].map(unhex),
  ],
  "the mail filter's replies": frames(filterReplies, '8202', '8301000200000003', `84${'07'.repeat(32)}`),

  'requests to discovery': [
    discoveryRequests.decode,
    FormatError,
    ...[...discovery.requests, '42001007'].map(unhex),
  ],
  "discovery's replies": frames(discoveryReplies, ...discovery.replies),
  "discovery's pieces": [
    (input) => new Assembler((length) => new ByteReader(KEY).bytes(length)).push(input),
    FormatError,
    ...piecesOf(bytes(20)),
  ],
  'cuckoo filters': [
    (input) => CuckooFilter.decode(input).encode(),
    FormatError,
    unhex(discovery.stored.filter.slice(22)),
  ],
  "a filter's changes": [
    (input) => applyChanges(decodeCopy(unhex(discovery.stored.filter)).filter, input),
    FormatError,
    unhex(discovery.replies[1].slice(14)),
  ],
  'a stored filter': [decodeCopy, Refusal, unhex(discovery.stored.filter)],
  'stored values': [(input) => Values.decode(input).encode(), Refusal, unhex(discovery.stored.values)],
};

function jsonOf(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

test.each(Object.entries(PARSERS))('%s', async (_name, [parse, refusals, ...samples]) => {
  for (const sample of samples) await parse(sample);
  const outcomes = new Set();
  const changes = fc.array(fc.nat(), { minLength: 1, maxLength: 3 });
  const property = fc.asyncProperty(fc.constantFrom(...samples), changes, async (sample, seeds) => {
    const mutate = (input, seed) =>
      typeof input === 'string'
        ? mutateText(new Random(`${seed}`), input)
        : Uint8Array.from(mutateBytes(new Random(`${seed}`), input));
    try {
      await parse(seeds.reduce(mutate, sample));
      outcomes.add('value');
    } catch (error) {
      if (![refusals].flat().some((kind) => error instanceof kind)) throw error;
      outcomes.add('refusal');
    }
  });
  await fc.assert(property, { seed: 1, numRuns: Number(process.env.SOTTO_PARSER_RUNS ?? 200) });
  expect(outcomes).toEqual(new Set(['value', 'refusal']));
});
