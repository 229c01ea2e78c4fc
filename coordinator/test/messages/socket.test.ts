/** The message socket of real servers, with clients that keep to the protocol and clients that don't. */
import { randomBytes } from '@sotto/shared/bytes';
import { asksOf, CARD_BYTES, KNOCK_BYTES, LABEL_BYTES, TUPLE_BYTES } from '@sotto/shared/messages/plan';
import { CLOSE } from '@sotto/shared/wire/frames';
import { expect, test } from 'vitest';
import { MIGRATIONS, openDatabase, schemaOf } from '../../src/storage/database.ts';
import { loadServerKey } from '../../src/storage/server-key.ts';
import { runServer } from '../command.ts';
import { Client, newAccount } from '../connections/client.ts';
import { scratch, testServer } from '../support.ts';
import { hex, labelsIn, PostClient } from './post-client.ts';

const SHORT_ROUNDS = { messageRoundMs: 240 };
const holding = (count) => (stored) => labelsIn(stored).length >= count;

test('what the server has confirmed survives SIGKILL', async () => {
  const flags = ['--data', scratch(), '--workers', '1', '--message-round-ms', '240'];
  const doomed = await runServer(...flags);
  const ada = (await PostClient.join(doomed, newAccount(), 5)).depositAlways();
  const card = randomBytes(CARD_BYTES);
  expect(await ada.claim(card)).toBe(true);
  const confirmed = labelsIn(await ada.first('stored', holding(3)));
  doomed.child.kill('SIGKILL');
  await doomed.ended;
  expect(doomed.child.signalCode).toBe('SIGKILL');

  const server = await runServer(...flags);
  const bo = await PostClient.join(server);
  const { row } = await bo.first('row', ({ slot }) => slot === ada.welcome.slot);
  for (const label of confirmed) expect(hex(row)).toContain(hex(ada.tuples.get(label).subarray(LABEL_BYTES)));
  expect((await bo.first('knocks')).entries).toHaveLength(10 + KNOCK_BYTES);
  expect(await bo.claim(card)).toBe(false);
  await expect(PostClient.join(server, ada.account, 4)).rejects.toThrow(`closed with ${CLOSE.moved}`);
  const again = await PostClient.join(server, ada.account, 5);
  expect(again.welcome.slot).toBe(ada.welcome.slot);
  expect(labelsIn(await again.first('stored')).slice(0, 3)).toEqual(confirmed);
});

const deposit = (round) => ({ type: 'deposit', round, tuple: randomBytes(TUPLE_BYTES) });
const knock = (round) => ({ type: 'knock', round, knock: randomBytes(KNOCK_BYTES) });
const read = (round, index, bytes) => ({ type: 'read', round, index, piece: new Uint8Array(bytes) });
const queries = (duties) =>
  asksOf('matrix', duties).map(({ queryBytes }, index) => read(duties.round, index, queryBytes));

/** Each is sent in every round, since a read whose round is over by then is merely dropped. */
const OFFENCES = [
  [() => [Uint8Array.of(0x7f)], /unknown frame type 127/],
  [() => [Uint8Array.of(0x22, 1, 2, 3)], /./],
  [() => [Uint8Array.of(0x26, 0)], /./],
  [() => [{ type: 'join', saver: true, generation: 0 }], /a join frame came out of turn/],
  [({ round }) => [deposit(round + 1), deposit(round + 1)], /a deposit for round \d+ is not due/],
  [() => [deposit(2 ** 48 - 1)], /a deposit for round \d+ is not due/],
  [({ round }) => [knock(round + 1), knock(round + 1)], /a knock for round \d+ is not due/],
  [({ round }) => [knock(round + 10_000)], /a knock for round \d+ is not due/],
  [({ round }) => [read(round + 10_000, 0, 1)], /a read for round \d+ is not due/],
  [({ round }) => [read(round, 1, 1)], /read number 1, expected 0/],
  [({ round }) => [read(round, 0, 7)], /a query's piece.* 7/],
  [(duties) => [...queries(duties), ...queries(duties)], /read number 0, expected [12]/],
  [() => [{ type: 'claim', card: new Uint8Array(CARD_BYTES - 1) }], /a card.* 255/],
  [() => Array(30).fill({ type: 'claim', card: new Uint8Array() }), /too many claims/, CLOSE.tooFast],
];

test('a frame that no honest client sends ends that connection alone, and says why', async () => {
  const server = await testServer(SHORT_ROUNDS);
  const honest = (await PostClient.join(server)).depositAlways();
  // They take turns with four accounts, so that the backlog stays small.
  const turns = [0, 1, 2, 3].map(async (lane) => {
    const account = newAccount();
    for (const [frames, reason, code = CLOSE.badFrame] of OFFENCES.filter((_, index) => index % 4 === lane)) {
      const client = await PostClient.join(server, account);
      client.onDuties = (duties) => client.send(...frames(duties));
      expect(await client.closed).toEqual({ code, reason: expect.stringMatching(reason) });
    }
  });
  await Promise.all(turns);

  const early = await PostClient.open(server);
  early.send(deposit(1));
  expect(await early.closed).toEqual({ code: CLOSE.badFrame, reason: 'a deposit frame came out of turn' });
  const huge = await PostClient.join(server);
  huge.send(read(1, 0, 100_000));
  expect((await huge.closed).code).toBe(1009);

  const known = [...honest.tuples.keys()];
  await honest.first('stored', (stored) => labelsIn(stored).some((label) => !known.includes(label)));
});

test('any bytes of the right length are a query, and get an answer of the right length', async () => {
  const client = await PostClient.join(await testServer(SHORT_ROUNDS));
  const sizes = new Map();
  client.onDuties = (duties) => {
    sizes.set(duties.round, asksOf('matrix', duties));
    client.send(...queries(duties).map((frame) => ({ ...frame, piece: frame.piece.fill(0xff) })));
  };
  for (const index of [0, 1]) {
    const { round, answer } = await client.first('answer', (frame) => frame.index === index);
    expect(answer).toHaveLength(sizes.get(round)[index].answerBytes);
  }
});

test("a deleted account's slot goes to the next newcomer, with nothing of the old in it", async () => {
  const server = await testServer(SHORT_ROUNDS);
  const ada = (await PostClient.join(server)).depositAlways();
  const bo = (await PostClient.join(server)).depositAlways();
  const card = randomBytes(CARD_BYTES);
  await Promise.all([ada.claim(card), ada.first('stored', holding(2))]);
  ada.send({ type: 'erase' }, { type: 'erase' });
  await Promise.all([ada.first('erased'), ada.closed]);

  const cy = await PostClient.join(server);
  expect([cy.welcome.slot, labelsIn(await cy.first('stored'))]).toEqual([ada.welcome.slot, []]);
  const [own] = labelsIn(await cy.depositAlways().first('stored', holding(1)));
  const di = await PostClient.join(server);
  const row = hex((await di.first('row', ({ slot }) => slot === cy.welcome.slot)).row);
  const inRow = (tuple) => row.includes(hex(tuple.subarray(LABEL_BYTES)));
  expect([inRow(cy.tuples.get(own)), [...ada.tuples.values()].some(inRow)]).toEqual([true, false]);
  expect([await bo.claim(card), di.welcome.slot]).toEqual([true, 2]);
});

test('a data folder of schema 1 keeps its key and its accounts, which then get slots', async () => {
  const [data, account] = [scratch(), newAccount()];
  const old = openDatabase(data, MIGRATIONS.slice(0, 1));
  const { publicKey } = loadServerKey(old);
  old.prepare('INSERT INTO accounts (public_key, created_day) VALUES (?, 20000)').run(account.publicKey);
  expect(schemaOf(old)).toBe(1);
  old.close();

  // It takes no new accounts, so only one that it has kept gets in.
  const server = await testServer({ ...SHORT_ROUNDS, data, registration: 'closed' });
  expect(hex((await Client.open(server)).hello.serverKey)).toBe(hex(publicKey));
  await expect(PostClient.join(server)).rejects.toThrow(`closed with ${CLOSE.closed}`);
  await (await PostClient.join(server, account)).depositAlways().first('stored', holding(1));
});
