/**
 * Loses and delays the packets of the TUN device on descriptor 3, and writes the rest back with their addresses
 * exchanged. It is a process of its own so that scoring speech can't hold up a packet.
 */
import { read, writeSync } from 'node:fs';
import { seededRandom } from '../../simulation/virtual-time.ts';
import type { Faults, Request, Tally } from './messages.ts';
import { headingOf, mirrored, resetFor } from './packets.ts';

const TUN = 3;
const random = seededRandom(1);

interface Flow {
  readonly protocol: 'tcp' | 'udp';
  readonly address: string;
  readonly waiting: { readonly atMs: number; readonly deliver: () => void }[];
  broken: boolean;
}

const emptyTally = (): Tally => ({ packets: 0, lost: 0, delaysMs: [], bytesFrom: {} });
/** One for each direction of each connection. */
const flows = new Map<string, Flow>();
let faults: Faults = { loss: 0, delayMs: 0, jitterMs: 0 };
let tally = emptyTally();

function drain(flow: Flow): void {
  // Timers count whole milliseconds, so the nearest one has to do.
  while (flow.waiting[0] && flow.waiting[0].atMs < performance.now() + 0.5) flow.waiting.shift()?.deliver();
  if (flow.waiting[0]) setTimeout(drain, flow.waiting[0].atMs - performance.now(), flow);
}

function carry(packet: Buffer): void {
  const heading = headingOf(packet);
  if (!heading) return;
  const { protocol, to, fromPort, toPort } = heading;
  const key = `${protocol} ${to} ${fromPort} ${toPort}`;
  const flow = flows.get(key) ?? { protocol, address: to, waiting: [], broken: false };
  flows.set(key, flow);
  const out = flow.broken ? resetFor(packet) : mirrored(packet);
  if (!out) return;
  tally.packets++;
  if (random() < faults.loss) {
    tally.lost++;
    return;
  }

  const sinceMs = performance.now();
  const deliver = (): void => {
    writeSync(TUN, out);
    const source = `${fromPort}/${protocol}`;
    tally.bytesFrom[source] = (tally.bytesFrom[source] ?? 0) + out.length;
    tally.delaysMs.push(performance.now() - sinceMs);
  };
  const atMs = sinceMs + faults.delayMs + (2 * random() - 1) * faults.jitterMs;
  if (flow.waiting.push({ atMs, deliver }) === 1) drain(flow);
}

const buffer = Buffer.alloc(2 ** 16);
function readNext(): void {
  read(TUN, buffer, 0, buffer.length, null, (error, length) => {
    if (error) throw error;
    carry(buffer.subarray(0, length));
    readNext();
  });
}

process.on('message', (request: Request) => {
  if (request.type === 'faults') faults = request.faults;
  if (request.type === 'reset') {
    for (const flow of flows.values())
      flow.broken ||= flow.protocol === 'tcp' && flow.address === request.address;
  }
  process.send?.(tally);
  tally = emptyTally();
});
// An ordinary exit would wait for the read, which may never end.
process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'));
readNext();
