/** An honest conversation on each of the coordinator's sockets. To a server, random bytes are as good as a query. */
import { setTimeout as sleep } from 'node:timers/promises';
import { split } from '@sotto/shared/datagrams/pieces';
import { ACCEPT_CODE, readOffer, writeOffer } from '@sotto/shared/datagrams/signals';
import * as discovery from '@sotto/shared/discovery/frames';
import { Assembler, piecesOf } from '@sotto/shared/discovery/pieces';
import { blockShape, LEAST_BATCH, privateReadBytes } from '@sotto/shared/discovery/plan';
import type { PrfStep } from '@sotto/shared/discovery/prf';
import { fromHelper, HELPER_PATH, HELPER_VERSION, helperProof, toHelper } from '@sotto/shared/helpers/frames';
import { issueToken, readToken } from '@sotto/shared/helpers/token';
import { FILTER_PATH } from '@sotto/shared/mail/filter/api';
import {
  FILTER_VERSION,
  type FilterRequest,
  filterReplies,
  filterRequests,
} from '@sotto/shared/mail/filter/frames';
import { shapeOf, spanOf } from '@sotto/shared/mail/filter/layout';
import * as messages from '@sotto/shared/messages/frames';
import { asksOf, CARD_BYTES, KNOCK_BYTES, LISTING_BYTES, TUPLE_BYTES } from '@sotto/shared/messages/plan';
import { type Plan, queryRoundOf, roundOf, TOKEN_BYTES, voiceSizes } from '@sotto/shared/plan';
import { readSizes } from '@sotto/shared/reads/layout';
import { clientFrames, serverFrames } from '@sotto/shared/wire/codec';
import { type ClientFrame, SOCKET_PATH } from '@sotto/shared/wire/frames';
import { Channel } from '../../load/channel.ts';
import { COUNTS, MODELS, TOPICS } from '../models.ts';
import { mutateBytes } from '../mutate.ts';
import { mailCrypto, phoneNumbers, prf } from '../parties.ts';
import { Refused } from './socket.ts';
import type { Visit } from './visit.ts';

const nextTick = (plan: Plan): number => Math.ceil(Date.now() / plan.tickMs) + 1;
const upload = ({ random }: Visit, plan: Plan): ClientFrame => ({
  type: 'upload',
  tick: nextTick(plan),
  mailbox: random.bytes(plan.mailboxBytes),
});

export async function calls(visit: Visit): Promise<void> {
  const { random } = visit;
  const socket = await visit.signIn(SOCKET_PATH, 6);
  const { plan } = await socket.next(serverFrames, 'welcome');
  const { keyBytes, selectorBytes } = voiceSizes(plan, plan.queryRows);
  const send = (frame: ClientFrame): Promise<void> => socket.send(clientFrames, frame);
  await send(upload(visit, plan));
  await send({ type: 'token', round: roundOf(plan, nextTick(plan)) + 1, token: random.bytes(TOKEN_BYTES) });
  const round = queryRoundOf(plan, nextTick(plan));
  for (const offset of [0, keyBytes / 2])
    await send({ type: 'key', round, offset, piece: random.bytes(keyBytes / 2) });
  await send({ type: 'selector', round, rows: plan.queryRows, selector: random.bytes(selectorBytes) });
  // By then the query has been to the worker.
  await sleep(2 * plan.tickMs);
  await send(upload(visit, plan));
}

export async function datagrams(visit: Visit): Promise<void> {
  const socket = await visit.signIn(SOCKET_PATH, 4);
  const { plan } = await socket.next(serverFrames, 'welcome');
  const channel = new Channel(() => undefined);
  try {
    const offer = { type: 'offer', ...readOffer(channel.offer) };
    await socket.send<typeof offer>({ encode: writeOffer }, offer);
    // A busy server leaves an offer unanswered, and a mutant's channel never opens.
    for (let frames = 0; frames < 12 && !channel.open; frames++) {
      const frame = await socket.receive();
      if (frame[0] === ACCEPT_CODE) channel.accept(frame);
    }
    for (let id = 0; id < 6 && channel.open; id++) {
      const mutated = visit.trial.mutates();
      const pieces: Uint8Array[] = split(id, clientFrames.encode(upload(visit, plan)));
      channel.send(mutated ? pieces.with(0, mutateBytes(visit.random, pieces[0] as Uint8Array)) : pieces);
      // Datagrams are not in order with the socket's frames.
      await sleep(plan.tickMs);
      await socket.judge('data channel', mutated);
    }
  } finally {
    channel.close();
  }
}

export async function post(visit: Visit): Promise<void> {
  const { random } = visit;
  const { messageClientFrames, messageServerFrames, READ_PIECE_BYTES } = messages;
  const socket = await visit.signIn(messages.MESSAGES_PATH, 8);
  const send = (frame: messages.MessageClientFrame): Promise<void> => socket.send(messageClientFrames, frame);
  await send({ type: 'join', saver: false, generation: 0 });
  const { plan } = await socket.next(messageServerFrames, 'welcome');
  const { duties } = await socket.next(messageServerFrames, 'duties');
  const { round } = duties;
  for (const [index, { queryBytes }] of asksOf(plan.scheme, duties).entries()) {
    for (let left = queryBytes; left > 0; left -= READ_PIECE_BYTES)
      await send({ type: 'read', round, index, piece: random.bytes(Math.min(left, READ_PIECE_BYTES)) });
  }
  await send({ type: 'deposit', round: round + 1, tuple: random.bytes(TUPLE_BYTES) });
  if (duties.knock) await send({ type: 'knock', round: round + 1, knock: random.bytes(KNOCK_BYTES) });
  await send({ type: 'claim', card: random.bytes(CARD_BYTES) });
  await send({ type: 'list', listing: random.bytes(LISTING_BYTES) });
  // By then the deposit has been stored.
  await sleep(plan.roundMs);
}

/** It leaves the visit without an account. */
export async function erase(visit: Visit): Promise<void> {
  const socket = await visit.signIn(messages.MESSAGES_PATH, 3);
  await socket.send(messages.messageClientFrames, { type: 'join', saver: true, generation: 0 });
  await socket.next(messages.messageServerFrames, 'welcome');
  await socket.send(messages.messageClientFrames, { type: 'erase' }, true);
}

export async function helping(visit: Visit): Promise<void> {
  if (visit.stage.scheme !== 'matrix') return;
  const socket = visit.open({ path: HELPER_PATH, length: 2 });
  const hello = await socket.next(toHelper, 'hello');
  const { key, grant } = readToken(issueToken(visit.secret, visit.serverKey, Date.now()));
  const offer = { speed: 2 ** 22, cpuPercent: 50, kbitPerSecond: 100_000, memoryMib: 128 };
  const auth = {
    type: 'auth',
    version: HELPER_VERSION,
    grant,
    offer,
    nonce: visit.random.bytes(32),
  } as const;
  // A mutant is signed too, or it would get no further than the signature.
  const encode = (claim: typeof auth): Uint8Array<ArrayBuffer> =>
    fromHelper.encode({ ...claim, signature: key.sign(helperProof('helper', hello, claim)) });
  await socket.send({ encode }, auth);
  await socket.send(fromHelper, { type: 'alive' });
  // A server this idle lends nothing, so no result is due.
  if (!visit.trial.honest) await socket.send(fromHelper, { type: 'result', job: 0, bytes: 4096 });
}

export async function finding(visit: Visit): Promise<void> {
  const socket = visit.open({
    path: discovery.DISCOVERY_PATH,
    length: 4,
    takesTurns: true,
    pieces: piecesOf,
  });
  const assembler = new Assembler(() => undefined);
  async function ask(request: discovery.DiscoveryRequest): Promise<discovery.DiscoveryReply> {
    await socket.send(discovery.discoveryRequests, request);
    let reply: Uint8Array | undefined;
    while (!reply) reply = assembler.push(await socket.receive());
    return discovery.discoveryReplies.decode(reply);
  }
  await socket.receive();
  const ticket = Buffer.from(visit.ticket('discovery'));
  const opened = await ask({
    type: 'open',
    version: discovery.DISCOVERY_VERSION,
    held: discovery.NO_FILTER,
    ticket,
  });
  if (opened.type !== 'terms') throw new Refused(opened.type);
  const { suite, publicKey, scheme, buckets, fetchBytes } = opened.terms;
  const receiver = prf.receiver(suite, publicKey);
  try {
    let step: PrfStep = {
      message: receiver.begin(phoneNumbers(LEAST_BATCH).map((number) => Buffer.from(number))),
    };
    for (let count = LEAST_BATCH; 'message' in step; count = 0) {
      const reply = await ask({ type: 'evaluate', count, message: step.message });
      if (reply.type !== 'evaluated') throw new Refused(reply.type);
      step = receiver.step(reply.message);
    }
  } finally {
    receiver.dispose();
  }
  if (privateReadBytes(scheme, buckets) < fetchBytes)
    await ask({ type: 'read', query: visit.random.bytes(readSizes(blockShape(scheme, buckets)).queryBytes) });
  await ask({ type: 'fetch' });
}

export async function filtering(visit: Visit): Promise<void> {
  const socket = visit.open({ path: FILTER_PATH, length: 13, takesTurns: true });
  async function ask(request: FilterRequest): Promise<Uint8Array> {
    await socket.send(filterRequests, request);
    const reply = filterReplies.decode(await socket.receive());
    if (reply.type === 'refused') throw new Refused(reply.obstacle);
    return reply.type === 'data' ? reply.bytes : new Uint8Array();
  }
  await ask({ type: 'hello', version: FILTER_VERSION, ticket: visit.ticket('mail') });
  await ask({ type: 'status' });
  const party = mailCrypto.party();
  try {
    for (const kind of visit.random.chance(0.5)
      ? (['spam', 'topics'] as const)
      : (['topics', 'spam'] as const)) {
      await ask({ type: 'begin', kind });
      await ask({ type: 'head' });
      const model = await ask({ type: 'piece', index: 0 });
      party.connect(kind, await ask({ type: 'pair', hello: party.hello(kind) }));
      const sum = (column: number): Uint8Array =>
        party.sum(model, spanOf(shapeOf(MODELS[kind]), column), COUNTS);
      if (kind === 'spam') party.isSpam(await ask({ type: 'spam', sum: sum(0), request: party.ask() }));
      else {
        const request = await ask({ type: 'sums', sums: Buffer.concat(TOPICS.map(sum)) });
        await ask({ type: 'garbled', circuit: party.garble(TOPICS, request) });
      }
    }
  } finally {
    party.dispose();
  }
}
