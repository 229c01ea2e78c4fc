/** Links, as they come out of mail and chat programs. */
import { expect, test } from 'vitest';
import { findLink } from '../../src/contacts/link-text.ts';
import { readLink } from '../../src/contacts/links.ts';
import { befriend, person } from './people.ts';

const { invite } = befriend();
const url = `https://sotto.example/#${invite}`;
const wrap = (width, separator) => url.match(new RegExp(`.{1,${width}}`, 'g')).join(separator);

test.each([
  ['in a sentence', `My invite. Open ${url}, then call.`],
  ['in angle brackets', `<${url}>`],
  ['in Markdown', `[me](${url})`],
  ['before a signature', `${url}\n-- \nAda`],
  ['wrapped', wrap(72, '\r\n')],
  ['wrapped just after its start', wrap(36, '\n')],
  ['wrapped inside its first word', wrap(26, '\n')],
  ['as a bare code, wrapped', wrap(72, '\n').split('#')[1]],
  ['wrapped and quoted twice', `> > ${wrap(70, ' \n> > ')}`],
  ['wrapped, then pasted into one line', wrap(72, ' ')],
  ['quoted, then pasted into one line', wrap(72, '> ')],
  ['with zero-width spaces', wrap(10, '\u200b')],
  ['with soft hyphens', wrap(25, '\u00ad')],
  ['inside a redirect', `https://mail.example/?url=${encodeURIComponent(url)}&data=1`],
  ['on a host that looks like a code', `https://invite.a-rather-long-name.example/#${invite}`],
])('reads a link %s', (_how, text) => {
  expect(readLink(text)).toEqual(readLink(invite));
});

test.each([
  '',
  'invite.',
  'Thanks for the invite.See you on the other side',
  'no-reply.abcdefghijklmnopqrstuvwxyz',
])('finds none in %j', (text) => {
  expect(findLink(text)).toBeUndefined();
});

test.each([
  ['', 'Unnamed'],
  ['\u202eAda\n', 'Ada'],
  ['😀'.repeat(50), '😀'.repeat(40)],
])('tidies the name %j in a link', (name, shown) => {
  expect(befriend(person(name)).adaAtBo.name).toBe(shown);
});
