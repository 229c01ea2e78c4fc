/** Runs idlers in a process of their own, so that their traffic doesn't hold up the real clients' timers. */
import { setTimeout as sleep } from 'node:timers/promises';
import { Idlers } from './messages-idlers.ts';

export type IdlersReport = Pick<Idlers, 'counts' | 'failures' | 'online'>;

/** Each newcomer reads the backlog eight times, so they come at a pace that the server can follow. */
const ARRIVALS_PER_SECOND = 50;

const [url = '', count = '0'] = process.argv.slice(2);
const idlers = new Idlers(url);
process.on('message', () => {
  const { counts, failures, online } = idlers;
  process.send?.({ counts, failures, online } satisfies IdlersReport);
});
process.on('disconnect', () => process.exit());
for (let added = 0; added < Number(count); added++) {
  idlers.add();
  if (added % 10 === 9) await sleep(10_000 / ARRIVALS_PER_SECOND);
}
