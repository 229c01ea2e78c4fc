/** What the user is told when a check fails. The server's own words are never shown, since they would pass for Sotto's. */
import { FormatError } from '../bytes.ts';
import { Refusal } from '../errors.ts';
import { CLOSE } from '../wire/frames.ts';
import { DISCOVERY_CLOSE } from './frames.ts';
import { LEAST_BATCH } from './plan.ts';
import { PrfError } from './prf.ts';
import type { Quota } from './view.ts';

export const UNVERIFIED =
  'Confirm your own phone number or mail address first. Then you can look for others.';
export const UNREACHABLE = 'The server didn’t answer. Check your connection, and try again.';
export const CANCELLED = 'The check was stopped.';
export const KEY_SWAPPED =
  'The server is using another key than the one it promised, so nothing was sent. Tell whoever runs it. To go on anyway, forget your earlier checks.';

const TELL = 'Nothing about your contacts was revealed. Tell whoever runs it.';
const DAMAGED = 'Reload the page, and try again.';

const CLOSES: Readonly<Record<number, string>> = {
  [DISCOVERY_CLOSE.unverified]: UNVERIFIED,
  [DISCOVERY_CLOSE.exhausted]:
    'You have used up your lookups for now. They come back slowly, so try again tomorrow.',
  [DISCOVERY_CLOSE.invalidPoint]: `The server refused a lookup that was not a valid point. ${DAMAGED}`,
  [DISCOVERY_CLOSE.cheating]: `The server found that this device’s lookups failed its consistency check. ${DAMAGED}`,
  [DISCOVERY_CLOSE.outdated]: 'The server’s list changed in the middle of the check. Check again.',
  [CLOSE.badFrame]: `The server couldn’t read this device’s request. ${DAMAGED}`,
  [CLOSE.version]: 'This page and the server speak different versions of contact discovery. Reload the page.',
  [CLOSE.unauthorized]:
    'The server doesn’t accept this identity. Check that you are online and that your clock is right.',
  [CLOSE.replaced]: 'Another check has started for this identity, so this one was stopped.',
  [CLOSE.full]: 'The server is busy. Try again in a minute.',
};

export const closeRefusal = (code: number): Refusal => new Refusal(CLOSES[code] ?? UNREACHABLE);

/** Says when `wanted` more can be looked up, or as many as the quota ever holds. */
export function shortfall(wanted: number, { left, most, perDay }: Quota): string {
  const needed = Math.min(most, LEAST_BATCH * Math.ceil(wanted / LEAST_BATCH));
  const hours = Math.max(1, Math.ceil((24 * (needed - left)) / Math.max(1, perDay)));
  const wait = hours > 48 ? `${Math.ceil(hours / 24)} days` : hours > 1 ? `${hours} hours` : 'an hour';
  const rest = wanted === 1 ? '1 entry is' : `${wanted.toLocaleString('en')} entries are`;
  return `You have used up your lookups for now, and ${rest} still unchecked. You get ${perDay.toLocaleString('en')} more each day, so check again in ${wait}.`;
}

/** A server's misbehaviour, as a sentence. Other errors stay as they are. */
export function explained(error: unknown): unknown {
  const refusal = (what: string): Refusal => new Refusal(`${what} ${TELL}`, { cause: error });
  if (error instanceof PrfError && error.fault === 'bad proof')
    return refusal('The server’s proof of its answers is wrong, so they were thrown away.');
  if (error instanceof PrfError && error.fault === 'invalid point')
    return refusal('The server sent a value that is not a valid point, so its answers were thrown away.');
  if (error instanceof PrfError || error instanceof FormatError)
    return refusal('The server’s answer made no sense.');
  return error;
}
