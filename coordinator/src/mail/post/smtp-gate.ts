/** How much each network may ask of the SMTP port. Loopback has no limit, since a mail server in front speaks from there. */
import { NetworkRates, networkOf, Origins } from '../../connections/origins.ts';

export const MAX_SMTP_CONNECTIONS = 256;
export const MAX_SMTP_CONNECTIONS_EACH = 16;
/** Unknown ones count too, which slows down the guessing of names. So many may also come at once. */
export const SMTP_RECIPIENTS_PER_MINUTE = 120;
const REMEMBERED_NETWORKS = 10_000;

export class SmtpGate {
  readonly #origins = new Origins(MAX_SMTP_CONNECTIONS_EACH);
  readonly #rates = new NetworkRates(60_000 / SMTP_RECIPIENTS_PER_MINUTE, 60_000, REMEMBERED_NETWORKS);

  /** Returns the function to call when the connection ends, or nothing if its network has too many. */
  connect(address: string): (() => void) | undefined {
    return this.#origins.enter(address);
  }

  takeRecipient(address: string, nowMs: number): boolean {
    return this.#rates.take(networkOf(address), nowMs);
  }
}
