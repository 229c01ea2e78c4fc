/** Counts open connections by where they come from, so that one host can't take every row. */
import ipaddr from 'ipaddr.js';

/** Some proxies write a port after the address. */
const WITH_PORT = /^(?:\[(.+)\]|([\d.]+))(?::\d+)?$/;

/**
 * What limits are counted by, or nothing for loopback. Whoever has one IPv6 address usually has all of its /64.
 * All that is no address shares one count.
 */
export function networkOf(given: string | undefined): string | undefined {
  const address = given?.replace(WITH_PORT, '$1$2') ?? '';
  if (!ipaddr.isValid(address)) return 'unknown';
  const parsed = ipaddr.process(address);
  if (parsed.range() === 'loopback') return undefined;
  return parsed.toByteArray().slice(0, 8).join('.');
}

export class Origins {
  readonly #limit: number;
  readonly #open = new Map<string, number>();

  /** Loopback has no limit, since that is where the echo contact and tests come from. */
  constructor(limit: number) {
    this.#limit = limit;
  }

  /** Returns the function to call when the connection ends, or nothing if there are too many. */
  enter(address: string): (() => void) | undefined {
    const network = networkOf(address);
    if (network === undefined) return () => undefined;
    const count = this.#open.get(network) ?? 0;
    if (count >= this.#limit) return undefined;
    this.#open.set(network, count + 1);
    return () => {
      const left = (this.#open.get(network) ?? 0) - 1;
      if (left > 0) this.#open.set(network, left);
      else this.#open.delete(network);
    };
  }
}
