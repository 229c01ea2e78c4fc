import fc from 'fast-check';
import { getExampleNumber } from 'libphonenumber-js/max';
import examples from 'libphonenumber-js/mobile/examples';
import { describe, expect, test } from 'vitest';
import {
  allRegions,
  checkedIdentifier,
  isIdentifier,
  MAX_WRITTEN_LENGTH,
  readIdentifier,
  regionOf,
} from '../../../src/discovery/books/identifier.ts';

const read = (written, region, kind) => {
  const { identifier, problem } = readIdentifier(written, region, kind);
  return identifier ?? problem;
};

const GB = '+447400123456';
const US = '+12015550123';

describe('phone numbers', () => {
  test.each([
    ['07400 123456', 'GB', GB],
    ['+44 (0)7400 123456', 'US', GB],
    ['+44 07400 123456', undefined, GB],
    ['(+44) 7400-123-456', 'FR', GB],
    ['0044 (0) 7400 123456', 'DE', GB],
    ['0044 7400 123456', 'US', GB],
    ['011 44 7400 123456', 'US', GB],
    ['0011 44 7400 123456', 'AU', GB],
    ['8~10 44 7400 123456', 'RU', GB],
    ['+0044 7400 123456', undefined, GB],
    ['44 7400 123456', 'US', GB],
    ['Mobile: 07400 123456', 'GB', GB],
    ['07400 123456 (work)', 'GB', GB],
    ['\u202d+44\u00a07400\u2011123\u200b456\u202c', undefined, GB],
    ['＋４４　７４００ー１２３４５６', undefined, GB],
    ['+٤٤ ٧٤٠٠ ١٢٣٤٥٦', undefined, GB],
    ['+४४ ७४०० १२३४५६', undefined, GB],
    ['+๔๔ ๗๔๐๐ ๑๒๓๔๕๖', undefined, GB],
    ['201.555.0123', 'US', US],
    ['1 (201) 555-0123 x45', 'US', US],
    ['2015550123,,45#', 'US', US],
    ['+1 201 555 0123 доб. 12', undefined, US],
    ['tel:+1-201-555-0123;ext=102', undefined, US],
    ['tel:%2B1%20201%20555%200123', undefined, US],
    ['tel:555-0123;phone-context=+1-201', 'GB', US],
    ['030/1234567', 'DE', '+49301234567'],
    ['06 1234 5678', 'IT', '+390612345678'],
    ['393 123 4567', 'IT', '+393931234567'],
    ['8 (912) 345-67-89', 'RU', '+79123456789'],
    ['+44 7700 900123', undefined, '+447700900123'],
  ])('%s in %s is %s', (written, region, expected) => expect(read(written, region)).toBe(expected));

  test.each([
    ["'+447400123456", 'US', GB],
    ['="07400123456"', 'GB', GB],
    ['=+447400123456', 'US', GB],
    ['7400123456', 'GB', GB],
    ['447400123456', 'GB', GB],
    ['447400123456', 'US', GB],
    ['7400123456.0', 'GB', GB],
    ['7,400,123,456', 'GB', GB],
    ['7.400.123.456,00', 'GB', GB],
    ['4.47400123456E+11', 'US', GB],
    ['4,47400123456e+11', 'FR', GB],
    ['4915123456789', 'DE', '+4915123456789'],
    ['4.474E+11', 'GB', 'rounded'],
    ['7,4E+09', 'GB', 'rounded'],
    ['#ERROR!', 'GB', 'rounded'],
    ['#NAME?', 'GB', 'rounded'],
    ['-878', 'US', 'rounded'],
    ['447400123456', 'DE', 'ambiguous'],
    ['3456789', 'DE', 'too-short'],
  ])('from a spreadsheet, %s in %s is %s', (written, region, expected) =>
    expect(read(written, region)).toBe(expected),
  );

  test.each([
    ['112', 'DE', 'too-short'],
    ['555-0123', 'US', 'too-short'],
    ['98123-4567', 'BR', 'not-in-region'],
    ['07400 123456', 'US', 'not-in-region'],
    ['07400 123456', undefined, 'no-region'],
    ['+44 7400 123456 7890', 'GB', 'too-long'],
    ['+999 1234 5678', 'GB', 'no-such-country'],
    ['+1 000 000 0000', 'US', 'no-such-number'],
    ['*#06#', 'GB', 'not-a-number'],
    ['1-800-FLOWERS', 'US', 'not-a-number'],
    ['030 1234567O', 'DE', 'not-a-number'],
    ['O30 12345678', 'DE', 'not-a-number'],
    ['1'.repeat(MAX_WRITTEN_LENGTH + 1), 'US', 'too-long'],
  ])('%s in %s is unusable: %s', (written, region, expected) => expect(read(written, region)).toBe(expected));

  test.each([
    ['AR', '+5491123456789', ['+54 11 2345-6789', '011 15-2345-6789', '11 2345 6789', '+54 11 15 2345 6789']],
    ['MX', '+522221234567', ['+52 1 222 123 4567', '044 222 123 4567', '01 222 123 4567', '5212221234567']],
    ['BR', '+5511981234567', ['+55 11 8123-4567', '(11) 8123-4567', '0 21 11 98123-4567', '551181234567']],
    ['BR', '+551131234567', ['(11) 3123-4567']],
    ['BJ', '+2290197123456', ['+229 97 12 34 56', '01 97 12 34 56']],
  ])('a phone in %s has one spelling, %s', (region, expected, spellings) => {
    for (const written of [expected, ...spellings]) expect(read(written, region), written).toBe(expected);
  });

  test('an Argentine number keeps its own E.164 beside its identifier', () => {
    const identifier = '+5491143215678';
    expect(readIdentifier('011 4321-5678', 'AR')).toEqual({ identifier, dialled: '+541143215678' });
    expect(readIdentifier('011 15 4321-5678', 'AR')).toEqual({ identifier });
  });

  const regions = allRegions().filter((region) => examples[region]);

  test("every region's mobile reads the same nationally, from abroad, and without its zero or plus", () => {
    for (const region of regions) {
      const phone = getExampleNumber(region, examples);
      const { number } = phone;
      const digits = phone.formatNational().replace(/\D/g, '');
      for (const written of [
        phone.formatNational(),
        phone.formatInternational(),
        phone.getURI(),
        number.slice(1),
      ])
        expect(read(written, region), `${written} in ${region}`).toBe(number);
      expect([number, 'too-short', 'not-in-region'], region).toContain(
        read(digits.replace(/^0/, ''), region),
      );
    }
  });

  test('invisible characters and other scripts’ digits change nothing', () => {
    const noise = fc.constantFrom(
      '',
      '',
      '\u200b',
      '\u200e',
      '\u202a',
      '\u2066',
      '\ufeff',
      '\u00ad',
      '\u00a0',
    );
    const zero = fc.constantFrom(0x30, 0x660, 0x6f0, 0x966, 0x9e6, 0x1040, 0xff10, 0x1d7d8);
    const property = fc.property(
      fc.constantFrom(...regions),
      zero,
      fc.infiniteStream(noise),
      (region, first, marks) => {
        const { number } = getExampleNumber(region, examples);
        const written = number.replace(
          /\d/g,
          (digit) => marks.next().value + String.fromCodePoint(first + Number(digit)),
        );
        expect(read(written)).toBe(number);
      },
    );
    fc.assert(property, { seed: 1, numRuns: 300 });
  });

  test('whatever is read is an identifier, so the server takes it', () => {
    const written = fc.stringMatching(/^(\+|00|0|\+5[245]|\+229)?[0-9]{7,12}$/);
    const property = fc.property(written, fc.constantFrom(...regions), (text, region) => {
      const { identifier } = readIdentifier(text, region);
      expect(identifier === undefined || isIdentifier(identifier), identifier).toBe(true);
    });
    fc.assert(property, { seed: 2, numRuns: 2000 });
  });
});

describe('mail addresses', () => {
  test.each([
    [' Ann@Example.ORG ', 'ann@example.org'],
    ['mailto:ann%40example.org', 'ann@example.org'],
    ['mailto:ann@example.org?subject=Hi', 'ann@example.org'],
    ['"Doe, Ann" <ann@example.org>', 'ann@example.org'],
    ['ann@example.org (work)', 'ann@example.org'],
    ['SMTP:ann@example.org', 'ann@example.org'],
    ['\u200eann＠example。org\u200b', 'ann@example.org'],
    ["o'neil+tag@example.org", "o'neil+tag@example.org"],
    ['Jose\u0301@BÜCHER.example', 'josé@bücher.example'],
    ['josé@xn--bcher-kva.example', 'josé@bücher.example'],
    ['用户@例子.测试', '用户@例子.测试'],
    ['ann', 'not-an-address'],
    ['ann@localhost', 'not-an-address'],
    ['ann@127.0.0.1', 'not-an-address'],
    ['ann@example..org', 'not-an-address'],
    ['ann@example.org/path', 'not-an-address'],
    ['ann doe@example.org', 'not-an-address'],
    ['ann@example.org\r\nBcc: ben@example.org', 'not-an-address'],
    [`${'a'.repeat(65)}@example.org`, 'not-an-address'],
    [`${'例'.repeat(64)}@${'例'.repeat(20)}.example`, 'not-an-address'],
    ['/o=Example/ou=Exchange/cn=Recipients/cn=ann', 'exchange'],
  ])('%j is %s', (written, expected) => {
    expect(read(written, 'US', 'mail')).toBe(expected);
    expect(isIdentifier(expected)).toBe(expected.includes('@'));
  });
});

test('what a user types is refused with the reason', () => {
  expect(checkedIdentifier('07400 123456', regionOf('uk'))).toBe(GB);
  expect(() => checkedIdentifier(' ')).toThrow(/Type a phone number/);
  expect(() => checkedIdentifier('555-0123', 'US')).toThrow(/area code/);
  expect(regionOf('XX')).toBeUndefined();
});
