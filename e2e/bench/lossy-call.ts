/** Calls between real browsers over a link that loses and delays packets. It must be run `isolated`. */
import { setTimeout as sleep } from 'node:timers/promises';
import { percentile } from '../audio/percentile.ts';
import { Cast } from '../support/cast.ts';
import { befriend } from '../support/user.ts';
import { meanScore, type Passage } from './call-measures.ts';
import { far, Link, NEAR } from './link/link.ts';
import type { Faults, Tally } from './link/messages.ts';
import { type Probed, probe } from './link/probe.ts';
import { breakCall, type Pair, speakerAt, takeTurns, talk } from './lossy-stages.ts';
import type { Benchmark, Figure } from './report.ts';

const LOSSY: Faults = { loss: 0.03, delayMs: 40, jitterMs: 15 };
const CLEAN: Faults = { loss: 0, delayMs: 0, jitterMs: 0 };
const TALK_MS = { main: 62_000, baseline: 20_000, turn: 10_000 } as const;
const BREAKS = 12;
/** Any port is free in a namespace of our own. */
const UDP_PORT = '8443';
const SERVER_FLAGS = ['--lan', '--host', NEAR];

/** Throws unless the link did what was asked of it, and most of what the server sent was datagrams. */
function linkFigures(tally: Tally, probed: Probed, port: string): Figure[] {
  const loss = tally.lost / tally.packets;
  const delayMs = (percent: number): number => percentile(tally.delaysMs, percent);
  const roundTripMs = percentile(probed.roundTripsMs, 50);
  const [udp, tcp] = [tally.bytesFrom[`${UDP_PORT}/udp`] ?? 0, tally.bytesFrom[`${port}/tcp`] ?? 0];
  const udpShare = udp / (udp + tcp);
  if (Math.abs(loss - LOSSY.loss) > 0.005 || probed.loss < LOSSY.loss / 2)
    throw new Error(`the link lost ${loss} of its packets, and ${probed.loss} of the probes`);
  if (Math.abs(roundTripMs - 2 * LOSSY.delayMs) > 10) throw new Error(`a round trip took ${roundTripMs} ms`);
  if (!(udpShare > 0.5)) throw new Error(`only ${udpShare} of the server's bytes went by UDP`);
  return [
    { name: 'linkLoss', value: loss, meaning: `Of ${tally.packets} packets during that call` },
    { name: 'linkDelayMsP1', value: delayMs(1), meaning: 'How long the relay held a packet' },
    { name: 'linkDelayMsP50', value: delayMs(50), meaning: 'The same' },
    { name: 'linkDelayMsP99', value: delayMs(99), meaning: 'The same' },
    { name: 'probeLoss', value: probed.loss, meaning: 'Each way, as seen by echoed datagrams' },
    { name: 'probeRoundTripMsP50', value: roundTripMs, meaning: 'Of those datagrams' },
    { name: 'udpShare', value: udpShare, meaning: 'Of the bytes from the server' },
  ];
}

function summary(passages: readonly Passage[]): Record<'stoi' | 'p50' | 'p99' | 'unheardShare', number> {
  const delaysMs = passages.flatMap((passage) => passage.delaysMs);
  const unheard = passages.reduce((sum, passage) => sum + passage.unheard, 0);
  return {
    stoi: meanScore(passages, 'stoi'),
    p50: percentile(delaysMs, 50),
    p99: percentile(delaysMs, 99),
    unheardShare: unheard / (unheard + delaysMs.length),
  };
}

async function measureTalk(pair: Pair, link: Link, port: string): Promise<Figure[]> {
  let checked: Figure[] = [];
  const passages = await talk(pair, async () => {
    await link.tally();
    const probed = await probe(TALK_MS.main);
    checked = linkFigures(await link.tally(), probed, port);
  });
  const { stoi, p50, p99, unheardShare } = summary(passages);
  return [
    {
      name: 'speechSeconds',
      value: passages.reduce((sum, { seconds }) => sum + seconds, 0),
      meaning: 'Both directions',
    },
    { name: 'stoi', value: stoi, atLeast: 0.85, meaning: 'Speech file against output samples' },
    {
      name: 'stoiAtMicrophone',
      value: meanScore(passages, 'stoiAtMicrophone'),
      meaning: "After the browser's own processing alone",
    },
    { name: 'mouthToEarMsP50', value: p50, meaning: 'Microphone samples to output samples' },
    { name: 'mouthToEarMsP99', value: p99, atMost: 650, meaning: 'The same, over half-second windows' },
    {
      name: 'unheardShare',
      value: unheardShare,
      meaning: 'Windows not found in the output, and so not timed',
    },
    ...checked,
  ];
}

async function measureBreaks(pair: Pair, link: Link): Promise<Figure[]> {
  const timesMs = await breakCall(pair, link, BREAKS);
  return [
    { name: 'breaks', value: timesMs.length, meaning: 'TCP resets, each at a random phase' },
    { name: 'reconnectMsP50', value: percentile(timesMs, 50), meaning: 'Break to audio both ways' },
    { name: 'reconnectMsP95', value: percentile(timesMs, 95), atMost: 6000, meaning: 'The same' },
  ];
}

async function measureBaseline(pair: Pair): Promise<Figure[]> {
  const { stoi, p50, p99, unheardShare } = summary(await talk(pair, () => sleep(TALK_MS.baseline)));
  return [
    { name: 'webSocketStoi', value: stoi, meaning: 'Baseline: the same link, with --no-udp' },
    { name: 'webSocketMouthToEarMsP50', value: p50, meaning: 'The same' },
    { name: 'webSocketMouthToEarMsP99', value: p99, meaning: 'The same' },
    { name: 'webSocketUnheardShare', value: unheardShare, meaning: 'The same' },
  ];
}

async function measureGroup(cast: Cast, [a, b]: Pair, url: string): Promise<Figure[]> {
  const c = await speakerAt(cast, 'c', url);
  await befriend(a, c);
  await befriend(b, c);
  await a.createGroup('Trio', [b.name, c.name]);
  const passages = await takeTurns([a, b, c], 'Trio', TALK_MS.turn);
  const least = (score: 'stoi' | 'stoiAtMicrophone'): number =>
    Math.min(...passages.map((one) => one[score]));
  return [
    {
      name: 'groupStoiMin',
      value: least('stoi'),
      atLeast: 0.85,
      meaning: 'The worst of six pairs, on a clean link',
    },
    {
      name: 'groupStoiAtMicrophoneMin',
      value: least('stoiAtMicrophone'),
      meaning: 'The worst of the three microphones',
    },
  ];
}

export const run: Benchmark = async (progress) => {
  const cast = new Cast();
  const figures: Figure[] = [];
  const stage = async (title: string, measure: () => Promise<Figure[]>): Promise<void> => {
    progress(title);
    const found = await measure();
    progress(
      `  ${found.map(({ name, value }) => `${name} ${Number(Number(value).toPrecision(3))}`).join(', ')}`,
    );
    figures.push(...found);
  };
  try {
    const link = new Link();
    cast.defer(() => link.close());
    const withUdp = [...SERVER_FLAGS, '--udp-port', UDP_PORT, '--public-address', far(0)];
    const server = await cast.server(...withUdp);
    const { port } = new URL(server.url);
    // Each browser has an address of its own for the server, by which its connection can be broken.
    const urlFor = (index: number): string => `https://${far(index)}:${port}/`;
    const pair = await Promise.all([speakerAt(cast, 'a', urlFor(1)), speakerAt(cast, 'b', urlFor(2))]);
    await befriend(...pair);
    const restart = async (faults: Faults, flags: readonly string[]): Promise<void> => {
      await server.halt();
      await Promise.all(pair.map((speaker) => speaker.expectConnection('retrying')));
      await link.setFaults(faults);
      await server.resume(flags);
      await Promise.all(pair.map((speaker) => speaker.expectConnection('online')));
    };

    // Connections that had opened on a clean link would start with too good an opinion of it.
    await restart(LOSSY, withUdp);
    await stage('A call on the lossy link', () => measureTalk(pair, link, port));
    await stage('Breaking connections', () => measureBreaks(pair, link));
    await restart(LOSSY, [...SERVER_FLAGS, '--no-udp']);
    await stage('The WebSocket alone', () => measureBaseline(pair));
    await restart(CLEAN, withUdp);
    await stage('A group on a clean link', () => measureGroup(cast, pair, urlFor(3)));
    if (cast.errors.length > 0) throw new Error(`a page had errors:\n${cast.errors.join('\n')}`);
    return figures;
  } finally {
    await cast.close();
  }
};
