/**
 * A bad network for real packets, made of a TUN device and a relay. It needs no netem, and no root.
 *
 * Servers listen on `NEAR`. A packet for any `far` address goes through the relay and comes back as a packet from
 * that address to `NEAR`, and so does its reply. Only use it under `isolated`, where these addresses are ours.
 */
import { type ChildProcess, execFileSync, fork } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import type { Faults, Request, Tally } from './messages.ts';

const DEVICE = 'lossy0';
/** From the block that is set aside for benchmarks (RFC 2544). */
export const NEAR = '198.18.0.1';
export const far = (index: number): string => `198.18.0.${2 + index}`;
/** Node has no `ioctl`. This is TUNSETIFF, with IFF_TUN and IFF_NO_PI, on standard input. */
const ATTACH = `ioctl(STDIN, 0x400454ca, my $request = pack('Z16 s x22', '${DEVICE}', 0x1001)) or die "$!\\n"`;

function makeDevice(): number {
  try {
    const tun = openSync('/dev/net/tun', 'r+');
    execFileSync('perl', ['-e', ATTACH], { stdio: [tun, 'ignore', 'pipe'] });
    execFileSync('ip', ['-batch', '-'], {
      input: `link set lo up\naddress add ${NEAR}/24 dev ${DEVICE}\nlink set ${DEVICE} up\n`,
    });
    return tun;
  } catch (cause) {
    throw new Error("can't make the lossy link, which needs /dev/net/tun, perl and iproute2's ip", { cause });
  }
}

export class Link {
  readonly #relay: ChildProcess;

  constructor() {
    if (Object.keys(networkInterfaces()).length > 0)
      throw new Error('the lossy link needs a network namespace of its own');
    const tun = makeDevice();
    this.#relay = fork(new URL('./relay.ts', import.meta.url), {
      stdio: ['ignore', 'ignore', 'inherit', tun, 'ipc'],
    });
    closeSync(tun);
  }

  async setFaults(faults: Faults): Promise<void> {
    await this.#ask({ type: 'faults', faults });
  }

  /** From now on, the TCP connections that are open through a `far` address get only resets. New ones work. */
  async reset(address: string): Promise<void> {
    await this.#ask({ type: 'reset', address });
  }

  /** What has crossed since the last call of any method. */
  tally(): Promise<Tally> {
    return this.#ask({ type: 'tally' });
  }

  async close(): Promise<void> {
    if (this.#relay.kill()) await once(this.#relay, 'exit');
  }

  async #ask(request: Request): Promise<Tally> {
    this.#relay.send(request);
    const [tally] = await once(this.#relay, 'message', { signal: AbortSignal.timeout(30_000) });
    return tally;
  }
}
