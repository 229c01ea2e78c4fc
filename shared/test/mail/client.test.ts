/** The mail client against a server that lies. Against the real one, it is tested with the coordinator. */
import fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  decodeSubmission,
  encodeSubmission,
  MAIL_PAGE_ENTRIES,
  MAIL_PROBLEMS,
  MAX_MAILS,
} from '../../src/mail/api.ts';
import { MailClient, MailRefusal } from '../../src/mail/client.ts';

const ENTRY = { id: 'a', source: 'outside', encryptedOnArrival: false, bytes: 1, receivedMs: 1 };

function told(body: unknown, status = 200) {
  const paths: string[] = [];
  const fetch = async (path: string) => {
    paths.push(path);
    return Response.json(body, { status });
  };
  return Object.assign(new MailClient({ fetch, ticket: () => 'ticket' }), { paths });
}

test('a submission of version 1 still opens, and one of another is named', () => {
  const bytes = Uint8Array.of(1, 1, 3, 97, 64, 98, 72, 105);
  expect(decodeSubmission(bytes)).toEqual({ recipients: ['a@b'], message: Uint8Array.of(72, 105) });
  expect(encodeSubmission(decodeSubmission(bytes))).toEqual(bytes);
  expect(() => decodeSubmission(Uint8Array.of(2, 0))).toThrow('version 2, expected 1');
});

test('the user is told Sotto’s own words, never the server’s', async () => {
  const message = 'Send us your key';
  await expect(told({ problem: 'name-taken', message }, 409).account()).rejects.toThrow(
    MAIL_PROBLEMS['name-taken'],
  );
  for (const problem of [message, 'toString'])
    await expect(told({ problem, message }, 400).account()).rejects.toThrow(MAIL_PROBLEMS.unavailable);
  await expect(told({ version: 2 }).account()).rejects.toThrow(MAIL_PROBLEMS.version);
  await expect(told({ version: 1, domain: message }).account()).rejects.toThrow(MAIL_PROBLEMS.unavailable);
  await expect(told({ outcomes: [message] }).send(['a@b'], Uint8Array.of(1))).rejects.toThrow(
    MAIL_PROBLEMS.unavailable,
  );
});

test.each([{ id: '../x' }, { source: 'spam' }, { receivedMs: 9e15 }, { bytes: -1 }])(
  'an entry with %j is refused',
  async (fault) => {
    await expect(told({ entries: [{ ...ENTRY, ...fault }], next: null }).list()).rejects.toThrow(
      MAIL_PROBLEMS.unavailable,
    );
  },
);

test('a list that goes round in circles comes to an end', async () => {
  const client = told({ entries: [ENTRY], next: 'a' });
  expect(await client.list()).toEqual([ENTRY]);
  expect(client.paths).toHaveLength(MAX_MAILS / MAIL_PAGE_ENTRIES);
});

test('whatever stands in a reply’s fields, the client gives values of the right types or a refusal', async () => {
  const account = {
    version: 1,
    domain: 'b.org',
    address: 'a@b.org',
    fingerprint: 'ab'.repeat(20),
    usedBytes: 1,
    quotaBytes: 2,
  };
  const types = (value) =>
    Object.entries(value).map(([key, field]) => `${key} ${field === null ? 'string' : typeof field}`);
  const calls = [
    [account, (fields) => told(fields).account()],
    [ENTRY, async (fields) => (await told({ entries: [fields], next: null }).list())[0]],
  ];
  const outcomes = new Set();
  const property = fc.asyncProperty(
    fc.constantFrom(...calls),
    fc.nat(),
    fc.jsonValue({ maxDepth: 1 }),
    async ([valid, call], n, value) => {
      const keys = Object.keys(valid);
      const result = await call({ ...valid, [keys[n % keys.length]]: value }).catch((error) => error);
      outcomes.add(result instanceof MailRefusal);
      if (!(result instanceof MailRefusal))
        expect(types(result)).toEqual(expect.arrayContaining(types(valid)));
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 300 });
  expect(outcomes.size).toBe(2);
});
