/** Reads LDIF (RFC 2849), which Thunderbird and company directories export. */
import { base64 } from '@scure/base';
import { asUtf8 } from './encoding.ts';
import { type Field, joinName, type Visitor } from './people.ts';

const PHONES = /^(?:mobile|cellphone|homephone|pager|pagerphone|fax|(?:facsimile)?telephonenumber)$/;
const MAILS = /^(?:mail|mozillasecondemail|xmozillasecondemail)$/;
const NAMES = /^(?:displayname|cn|givenname|sn|o)$/;

function decoded(value: string): string {
  try {
    return asUtf8(base64.decode(value)) ?? value;
  } catch {
    return value;
  }
}

export function readLdif(text: string, visit: Visitor): void {
  let names = new Map<string, string>();
  let fields: Field[] = [];
  const close = (): void => {
    const parts = joinName(names.get('givenname'), '', names.get('sn'));
    visit({ name: names.get('displayname') || names.get('cn') || parts || names.get('o') || '', fields });
    [names, fields] = [new Map(), []];
  };
  let line = 1;
  const ends = /\n(?! )|$/g;
  for (let start = 0; start < text.length; ) {
    ends.lastIndex = start;
    const end = ends.exec(text)?.index ?? text.length;
    const pieces = text.slice(start, end).split('\n ');
    const [, attribute = '', packed, rest = ''] = /^(\w+)(?:;[\w;-]*)?:(:?)(.*)/.exec(pieces.join('')) ?? [];
    const key = attribute.toLowerCase();
    const value = (): string => (packed ? decoded(rest.trim()) : rest.trim());
    if (key === 'dn') close();
    else if (PHONES.test(key)) fields.push({ text: value(), kind: 'phone', line });
    else if (MAILS.test(key)) fields.push({ text: value(), kind: 'mail', line });
    else if (NAMES.test(key) && !names.has(key)) names.set(key, value());
    line += pieces.length;
    start = end + 1;
  }
  close();
}
