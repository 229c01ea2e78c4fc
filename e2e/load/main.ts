/** `npm run -s load -- URL`: puts a crowd on a running server, and prints how it fared. Progress goes to stderr. */
import { parseArgs } from 'node:util';
import { releaseWebRtc } from '@sotto/coordinator/datagrams/gateway';
import { asJson, asTable } from '../bench/report.ts';
import { Crowd } from './crowd.ts';
import { figuresOf } from './figures.ts';

const USAGE = `Usage: npm run -s load -- URL [OPTIONS]
Puts made-up callers on a Sotto server of your own. Each makes an account there.

  --clients N           how many (default: 256)
  --sample N            how many of them decode and check every frame (default: 16)
  --seconds N           how long to count for, once all are in (default: 60)
  --joins-per-second N  how fast they arrive (default: 1000)
  --datagrams           carry voice by WebRTC data channels, as browsers do
  --json                print one flat object

It exits with 1 if a frame was wrong or the server can't be joined, and with 2 if it is called wrongly.`;

interface Order {
  readonly url: string;
  readonly clients: number;
  readonly sample: number;
  readonly seconds: number;
  readonly joinsPerSecond: number;
  readonly datagrams: boolean;
  readonly json: boolean;
}

function readOrder(): Order {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      clients: { type: 'string', default: '256' },
      sample: { type: 'string', default: '16' },
      seconds: { type: 'string', default: '60' },
      'joins-per-second': { type: 'string', default: '1000' },
      datagrams: { type: 'boolean', default: false },
      json: { type: 'boolean', default: false },
    },
  });
  const count = (flag: Exclude<keyof typeof values, 'datagrams' | 'json'>): number => {
    if (/^[1-9]\d{0,4}$/.test(values[flag])) return Number(values[flag]);
    throw new Error(`--${flag} must be a whole number from 1 to 99999, but is "${values[flag]}"`);
  };
  const { datagrams, json } = values;
  const [url = ''] = positionals;
  if (positionals.length !== 1 || !/^https?:\/\//.test(url) || !URL.canParse(url)) {
    throw new Error(`expected one URL such as http://localhost:8080, got "${positionals.join(' ')}"`);
  }
  const [clients, sample, seconds] = [count('clients'), count('sample'), count('seconds')];
  return { url, clients, sample, seconds, joinsPerSecond: count('joins-per-second'), datagrams, json };
}

async function load(order: Order): Promise<void> {
  const crowd = await Crowd.start(order);
  try {
    console.error(`Gathering ${order.clients} clients, at a tick of ${crowd.plan.tickMs} ms`);
    await crowd.settled();
    console.error(`${crowd.seated} are in. Counting for ${order.seconds} s`);
    const outcome = await crowd.measure(order.seconds);
    for (const [cause, times] of crowd.losses)
      console.error(`Refused or lost ${times} times: ${JSON.stringify(cause)}`);
    console.log((order.json ? asJson : asTable)(figuresOf(outcome)));
    if (outcome.wrongFrames > 0) process.exitCode = 1;
  } finally {
    crowd.stop();
  }
}

let order: Order | undefined;
try {
  if (process.argv.includes('--help')) console.log(USAGE);
  else order = readOrder();
  if (order) await load(order);
} catch (error) {
  console.error(`error: ${(error as Error).message}${order ? '' : '\n(add --help for usage)'}`);
  process.exitCode = order ? 1 : 2;
}
releaseWebRtc();
