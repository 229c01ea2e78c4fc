/** Counts connections and requests by where they come from, so that one host can't take all there is. */
import { RateLimit } from '@sotto/shared/rate-limit';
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

/** A rate limit for each of the `remembered` networks that were heard last. */
export class NetworkRates {
  /** The least recently heard comes first. */
  readonly #rates = new Map<string, RateLimit>();

  constructor(
    private readonly costMs: number,
    private readonly burstMs: number,
    private readonly remembered: number,
  ) {}

  /** Loopback, which has no network, has no limit. */
  take(network: string | undefined, nowMs: number): boolean {
    if (network === undefined) return true;
    const rate = this.#rates.get(network) ?? new RateLimit(this.costMs, this.burstMs);
    this.#rates.delete(network);
    this.#rates.set(network, rate);
    const [oldest = ''] = this.#rates.keys();
    if (this.#rates.size > this.remembered) this.#rates.delete(oldest);
    return rate.take(nowMs);
  }
}
