/** How much each network may ask of the SMTP port. Loopback has no limit, since a mail server in front speaks from there. */
import { RateLimit } from '@sotto/shared/rate-limit';
import { networkOf, Origins } from '../../connections/origins.ts';

export const MAX_SMTP_CONNECTIONS = 256;
export const MAX_SMTP_CONNECTIONS_EACH = 16;
/** Unknown ones count too, which slows down the guessing of names. So many may also come at once. */
export const SMTP_RECIPIENTS_PER_MINUTE = 120;
const REMEMBERED_NETWORKS = 10_000;

export class SmtpGate {
  readonly #origins = new Origins(MAX_SMTP_CONNECTIONS_EACH);
  /** The least recently heard comes first. */
  readonly #rates = new Map<string, RateLimit>();

  /** Returns the function to call when the connection ends, or nothing if its network has too many. */
  connect(address: string): (() => void) | undefined {
    return this.#origins.enter(address);
  }

  takeRecipient(address: string, nowMs: number): boolean {
    const network = networkOf(address);
    if (network === undefined) return true;
    const rate = this.#rates.get(network) ?? new RateLimit(60_000 / SMTP_RECIPIENTS_PER_MINUTE, 60_000);
    this.#rates.delete(network);
    this.#rates.set(network, rate);
    const [oldest] = this.#rates.keys();
    if (this.#rates.size > REMEMBERED_NETWORKS) this.#rates.delete(oldest as string);
    return rate.take(nowMs);
  }
}
