/** Checks the link from outside, with datagrams of its own that cross it twice. */
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { far, NEAR } from './link.ts';

const SPACING_MS = 40;
const LAST_REPLY_MS = 500;

export interface Probed {
  /** The loss on each crossing that would explain the replies that are missing. */
  readonly loss: number;
  readonly roundTripsMs: readonly number[];
}

export async function probe(durationMs: number): Promise<Probed> {
  const [asker, echo] = [createSocket('udp4'), createSocket('udp4')];
  const roundTripsMs: number[] = [];
  echo.on('message', (bytes, from) => echo.send(bytes, from.port, from.address));
  asker.on('message', (bytes) => roundTripsMs.push(performance.now() - Number(String(bytes))));
  await once(echo.bind(0, NEAR), 'listening');
  let sent = 0;
  for (const endMs = performance.now() + durationMs - LAST_REPLY_MS; performance.now() < endMs; sent++) {
    asker.send(String(performance.now()), echo.address().port, far(0));
    await sleep(SPACING_MS);
  }
  await sleep(LAST_REPLY_MS);
  for (const socket of [asker, echo]) socket.close();
  return { loss: 1 - Math.sqrt(roundTripsMs.length / sent), roundTripsMs };
}
