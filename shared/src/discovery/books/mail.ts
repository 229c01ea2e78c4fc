/** Reads a mail address, internationalised ones (RFC 6531) included. */
/// <reference path="./libraries.d.ts" />
import { utf8ToBytes } from '@noble/hashes/utils.js';
import punycode from 'punycode.js';
import { plain, unescaped } from './plain.ts';
import type { Reading } from './problems.ts';

declare const URL: new (url: string) => { readonly hostname: string };

/** RFC 5321's limits. */
const MAX_LOCAL_LENGTH = 64;
const MAX_ADDRESS_BYTES = 254;

/** Dots may stand anywhere, as they do in old Japanese mobile addresses. */
const LOCAL = /^[\p{L}\p{M}\p{N}.!#$%&'*+/=?^_`{|}~-]+$/u;
const DOMAIN = /^[\p{L}\p{M}\p{N}.。·-]+$/u;
const HOST = /^(?:(?!-)[a-z0-9-]{1,63}(?<!-)\.)+[a-z][a-z0-9-]{1,62}$/;

/** A domain and its `xn--` spelling come out the same, in Unicode. */
function domainOf(written: string): string | undefined {
  if (!DOMAIN.test(written)) return undefined;
  try {
    const host = new URL(`http://${written}`).hostname.replace(/\.$/, '');
    return HOST.test(host) ? punycode.toUnicode(host) : undefined;
  } catch {
    return undefined;
  }
}

/** Dots and `+tags` are kept, since only the provider knows whether they matter. */
export function readMail(written: string): Reading {
  let text = plain(written);
  if (/^\/o=/i.test(text)) return { problem: 'exchange' };
  text = /[<([]([^<>()[\]]*@[^<>()[\]]*)[>)\]][,;]?$/.exec(text)?.[1] ?? text.replace(/ ?\([^()@]*\)$/, '');
  if (/^mailto:/i.test(text)) text = plain(unescaped(text.slice('mailto:'.length).split('?')[0] ?? ''));
  const [local = '', host = '', extra] = text
    .replace(/^smtp:|[,;]$/gi, '')
    .split('@')
    .map((part) => part.trim());
  const domain =
    extra === undefined && LOCAL.test(local) && local.length <= MAX_LOCAL_LENGTH && domainOf(host);
  // The capital of a Turkish keyboard's i would otherwise keep its dot as a separate mark.
  const identifier = `${local.replaceAll('İ', 'i').toLowerCase().normalize('NFKC')}@${domain}`;
  return domain && utf8ToBytes(identifier).length <= MAX_ADDRESS_BYTES
    ? { identifier }
    : { problem: 'not-an-address' };
}
