/** Mail addresses, in the plain ASCII form that can stand in an SMTP command or a header without quoting. */

/** RFC 5321, 4.5.3.1. */
export const MAX_ADDRESS_LENGTH = 254;
export const MAX_NAME_LENGTH = 64;

/** The domain of a server that has none of its own. No mail from outside can reach it. */
export const INTERNAL_DOMAIN = 'sotto.internal';

const ATOMS = /^[\w!#$%&'*+/=?^`{|}~-]+(\.[\w!#$%&'*+/=?^`{|}~-]+)*$/;
const LABEL = /^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/i;
const NAME = /^[a-z0-9]+([._-][a-z0-9]+)*$/;

export interface Address {
  /** As it was written: only its own domain may ignore its case. */
  readonly local: string;
  /** In lower case. */
  readonly domain: string;
}

export function isDomain(text: string): boolean {
  return text.length < MAX_ADDRESS_LENGTH && text.split('.').every((label) => LABEL.test(label));
}

/** Takes a bare address, such as `ada@example.org`, and nothing around it. */
export function parseAddress(text: string): Address | undefined {
  const at = text.lastIndexOf('@');
  if (at < 1 || at > MAX_NAME_LENGTH || text.length > MAX_ADDRESS_LENGTH) return undefined;
  const [local, domain] = [text.slice(0, at), text.slice(at + 1)];
  return ATOMS.test(local) && isDomain(domain) ? { local, domain: domain.toLowerCase() } : undefined;
}

/** Whether a user may have it before the `@`: small letters and digits, with single `.`, `_` or `-` between them. */
export function isMailName(name: string): boolean {
  return name.length <= MAX_NAME_LENGTH && NAME.test(name);
}
