/** `npm run fuzz`: runs the fuzzers, and prints how deep they got and what they found. */
import { randomInt } from 'node:crypto';
import { parseArgs } from 'node:util';
import { type Order, Tally } from './trial.ts';
import { fuzzWire } from './wire/index.ts';
import { fuzzWorkers } from './worker/index.ts';

const USAGE = `Usage: npm run fuzz -- [wire] [worker] [OPTIONS]
Sends mutated input to servers and workers that it starts itself, on this machine alone.

  wire         every socket and route of a coordinator and an object server, and the SMTP port
  worker       the pipes of both native workers, built with ASan and UBSan
  --seconds N  how long to run each (default: 60)
  --seed N     decides every choice (default: a random one, which is printed)
  --trial N    replays that trial of the seed alone

Examples:
  npm run fuzz -- worker --seconds 600
  npm run fuzz -- wire --seed 7 --trial 132

It exits with 1 if it finds something, and with 2 if it is called wrongly.`;

const FUZZERS = { wire: fuzzWire, worker: fuzzWorkers };
type Name = keyof typeof FUZZERS;

function readOrder(): Order & { readonly names: readonly Name[] } {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: { seconds: { type: 'string' }, seed: { type: 'string' }, trial: { type: 'string' } },
  });
  const whole = (flag: keyof typeof values): number | undefined => {
    const text = values[flag];
    if (text === undefined) return undefined;
    if (/^\d{1,9}$/.test(text)) return Number(text);
    throw new Error(`--${flag} must be a whole number, but is "${text}"`);
  };
  const unknown = positionals.find((name) => !Object.hasOwn(FUZZERS, name));
  if (unknown !== undefined) throw new Error(`expected wire or worker, got "${unknown}"`);
  if (values.trial !== undefined && values.seed === undefined) throw new Error('--trial needs --seed');
  const names = (positionals.length > 0 ? positionals : Object.keys(FUZZERS)) as Name[];
  return {
    names,
    seconds: whole('seconds') ?? 60,
    seed: whole('seed') ?? randomInt(1e6),
    trial: whole('trial'),
  };
}

async function fuzz(name: Name, order: Order): Promise<void> {
  console.error(`Fuzzing: ${name} --seed ${order.seed}`);
  const tally = new Tally();
  const { trials, findings } = await FUZZERS[name](order, tally);
  console.log(`${tally}\n\n${name} --seed ${order.seed}: ${trials} trials, ${findings.length} findings`);
  for (const finding of findings) console.log(`\n${finding}`);
  if (findings.length > 0) process.exitCode = 1;
}

// So that the servers' `exit` hooks run.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1));

let order: ReturnType<typeof readOrder> | undefined;
try {
  if (process.argv.includes('--help')) console.log(USAGE);
  else order = readOrder();
  if (order) for (const name of order.names) await fuzz(name, order);
} catch (error) {
  console.error(`error: ${(error as Error).message}${order ? '' : '\n(add --help for usage)'}`);
  process.exitCode = order ? 1 : 2;
}
// WebRTC's threads would keep the process alive.
process.stdout.write('', () => process.exit());
