import { existsSync, readdirSync, readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { readBook } from '../../../src/discovery/books/book.ts';
import { isIdentifier, readIdentifier } from '../../../src/discovery/books/identifier.ts';
import { MAX_BOOK_BYTES, MAX_BOOK_ENTRIES, MAX_SHOWN_LENGTH } from '../../../src/discovery/books/limits.ts';
import { MAX_ROW_LENGTH } from '../../../src/discovery/books/rows.ts';
import { Refusal } from '../../../src/errors.ts';

/** Each entry as `name|identifier`, and then each unusable one as `name|written|problem`. */
function read(file, region = 'GB') {
  const { entries, unusable } = readBook(typeof file === 'string' ? Buffer.from(file) : file, region);
  return [
    ...entries.map(({ name, identifier }) => `${name}|${identifier}`),
    ...unusable.map(({ name, written, problem }) => `${name}|${written}|${problem}`),
  ];
}

const card = (...lines) => ['BEGIN:VCARD', ...lines, 'END:VCARD', ''].join('\r\n');
const [A, B] = ['+447400123456', '+447400123457'];

/** Encodes by trying every code of one and two bytes, since Node only decodes the old encodings. */
function encoded(text, encoding) {
  const codes = new Map();
  const learn = (...bytes) => {
    const char = new TextDecoder(encoding).decode(Uint8Array.from(bytes), { stream: true });
    if (!codes.has(char)) codes.set(char, bytes);
  };
  for (let byte = 0; byte < 256; byte++) learn(byte);
  if ([...text].some((char) => !codes.has(char))) {
    const pairs = Array.from({ length: 126 * 191 }, (_, at) => [
      0x81 + Math.floor(at / 191),
      0x40 + (at % 191),
    ]);
    const chars = new TextDecoder(encoding).decode(
      Uint8Array.from(pairs.flatMap((pair) => [...pair, 10, 10])),
    );
    for (const [at, char] of chars.split(/\n+/).entries()) if (!codes.has(char)) codes.set(char, pairs[at]);
  }
  return Uint8Array.from([...text].flatMap((char) => codes.get(char)));
}

describe('vCard', () => {
  test.each([
    [
      'groups and links',
      card('FN:Ann', 'item1.TEL;VALUE=uri;TYPE="a:b":tel:+44-7400-123456', 'a.EMAIL:A@b.org'),
      [`Ann|${A}`, 'Ann|a@b.org'],
    ],
    ['lower case, and the name last', `begin:vcard\ntel:${A}\nfn:Doe\\, Ann\nend:vcard`, [`Doe, Ann|${A}`]],
    [
      'no FN',
      card('N:Doe;Ann;B,C;Dr;', `TEL:${A}`) + card('FN:', 'ORG:Shop;Sales', `TEL:${B}`),
      [`Ann B C Doe|${A}`, `Shop|${B}`],
    ],
    ['an East Asian name', card('N:山田;太郎', `TEL:${A}`), [`山田 太郎|${A}`]],
    [
      'a soft break',
      card('FN;QUOTED-PRINTABLE;CHARSET=UTF-8:Zo=C3=', '=AB= \t', ' Doe', `TEL:${A}`),
      [`Zoë Doe|${A}`],
    ],
    ['a stray soft break', card('FN;ENCODING=QUOTED-PRINTABLE:Ann=', `TEL:${A}`), [`Ann|${A}`]],
    [
      'charsets',
      card('FN;CHARSET=SHIFT_JIS;QUOTED-PRINTABLE:=8E=52=93=63', `TEL:${A}`) +
        card('FN;CHARSET=windows-1251;QUOTED-PRINTABLE:=C0=ED=ED=E0', `TEL:${B}`),
      [`山田|${A}`, `Анна|${B}`],
    ],
    ['no charset', card('FN;QUOTED-PRINTABLE:Zo=EB', `TEL:${A}`), [`Zoë|${A}`]],
    ['a stale charset', card('FN;CHARSET=windows-1252:Zoë', `TEL:${A}`), [`Zoë|${A}`]],
    ['a name in Base64', card('FN;ENCODING=b:Wm/Dqw==', `TEL:${A}`), [`Zoë|${A}`]],
    [
      'a photo that ends in =',
      card('FN:Ann', 'PHOTO;BASE64:AAAA', ...Array(300).fill(` ${'A'.repeat(70)}`), 'AA==', '', `TEL:${A}`),
      [`Ann|${A}`],
    ],
    ['a note that quotes a number', card('FN:Ann', 'NOTE:Once', ` TEL:${B}`, `TEL:${A}`), [`Ann|${A}`]],
    ['an agent', card('FN:Ann', 'AGENT:', card('FN:Ben', `TEL:${B}`), `TEL:${A}`), [`Ben|${B}`, `Ann|${A}`]],
    [
      'missing ends',
      `BEGIN:VCARD\nFN:Ann\nTEL:${A}\nBEGIN:VCARD\nFN:Ben\nTEL:${B}`,
      [`Ann|${A}`, `Ben|${B}`],
    ],
    [
      'joined files',
      `\ufeff${card('FN:Ann', `TEL:${A}`).trim()}\ufeff${card(`TEL:${B}`)}`,
      [`Ann|${A}`, `|${B}`],
    ],
    ['indentation', card('FN:Ann', `TEL:${A}`).replace(/^(?=.)/gm, '  '), [`Ann|${A}`]],
    ['repeats and blanks', card('FN:Ann', `TEL:${A}`, 'TEL:07400 123456', 'TEL:', 'EMAIL: '), [`Ann|${A}`]],
    [
      'unusable entries',
      card('FN:Ann', 'TEL:123', 'EMAIL:ann'),
      ['Ann|123|too-short', 'Ann|ann|not-an-address'],
    ],
    ['controls in a name', card('FN:A\\nn\tn\x1b[2J\u202e', `TEL:${A}`), [`A n n[2J|${A}`]],
  ])('%s', (_kind, file, expected) => expect(read(file)).toEqual(expected));

  test('lines may be folded at any byte, and end in any way', () => {
    const lines = ['FN:Zoë 山田 🙂', `TEL;TYPE=cell:${A}`, 'EMAIL:zoë@example.org'].map((line) =>
      Buffer.from(line).toString('latin1'),
    );
    const ends = fc.constantFrom('\r\n', '\n', '\r', '\r\r\n');
    const property = fc.property(
      fc.integer({ min: 1, max: 30 }),
      ends,
      fc.constantFrom(' ', '\t'),
      (width, end, mark) => {
        const folded = lines.map((line) => line.match(new RegExp(`.{1,${width}}`, 'gs')).join(end + mark));
        const file = Buffer.from(['BEGIN:VCARD', ...folded, 'END:VCARD'].join(end), 'latin1');
        expect(read(file)).toEqual([`Zoë 山田 🙂|${A}`, 'Zoë 山田 🙂|zoë@example.org']);
      },
    );
    fc.assert(property, { seed: 3 });
  });
});

describe('tables', () => {
  test.each([
    [
      'Google, old',
      `Name,Given Name,Family Name,Birthday,Phone 1 - Type,Phone 1 - Value,Organization 1 - Name\nDr Ann Doe,Ann,Doe,1980-03-22,Mobile,${A} ::: ${B},Shop`,
      [`Dr Ann Doe|${A}`, `Dr Ann Doe|${B}`],
    ],
    [
      'Google, new',
      `First Name,Middle Name,Last Name,Phonetic First Name,Organization Name,E-mail 1 - Label,E-mail 1 - Value\n,,,,Shop,* Work,a@b.org ::: c@b.org`,
      ['Shop|a@b.org', 'Shop|c@b.org'],
    ],
    [
      'Outlook',
      `"Title","First Name","Last Name","Business Fax","Assistant's Phone","E-mail Address","E-mail Type","E-mail Display Name","Government ID Number","Notes"\n"Dr","Ann","Doe","${A}","","/o=Org/cn=ann","EX","Ann (a@b.org)","07400123999","Two\nlines, ${B}"`,
      [`Ann Doe|${A}`, 'Ann Doe|/o=Org/cn=ann|exchange'],
    ],
    [
      'Outlook in German',
      `Vorname;Nachname;Telefon geschäftlich;E-Mail-Adresse;E-Mail-Typ;E-Mail: Angezeigter Name\nAnn;Doe;${A};a@b.org;SMTP;Ann`,
      [`Ann Doe|${A}`, 'Ann Doe|a@b.org'],
    ],
    [
      'Thunderbird',
      `First Name,Last Name,Display Name,Primary Email,Screen Name,Mobile Number\nAnn,Doe,Annie,a@b.org,x@chat.example,${A}`,
      ['Annie|a@b.org', `Annie|${A}`],
    ],
    [
      'LDIF',
      `dn: cn=Zoe\ncn:: Wm/Dqw==\nmail: a@\n b.org\nmobile: ${A}\n\ndn: cn=B\ngivenName: Ben\nsn: Doe\nhomePhone: 12`,
      ['Zoë|a@b.org', `Zoë|${A}`, 'Ben Doe|12|too-short'],
    ],
    ['a name that means the first', `Apellidos\tNombre\tMóvil\nDoe\tAnn\t${A}`, [`Ann Doe|${A}`]],
    ['a vague heading', `Name,Contact\nAnn,${A}\nBen,b@b.org`, [`Ann|${A}`, 'Ben|b@b.org']],
    ['a stray zero byte', `Name,Phone\nA\0nn,${A}`, [`Ann|${A}`]],
    [
      'places as headings',
      `Name,Home,Work,Mobile\nAnn,7400123457,a@b.org,${A}`,
      [`Ann|${B}`, 'Ann|a@b.org', `Ann|${A}`],
    ],
    ['a name that looks like a heading', `Mobile Mike,\nAnn,${A}`, [`Ann|${A}`]],
    ['no header, and labels or towns', `Ann,Mobile,${A}\nBen Roe,Leeds,${B}`, [`Ann|${A}`, `Ben Roe|${B}`]],
    ['sep=', `sep=^\nName^Phone\nDoe, Ann^${A}`, [`Doe, Ann|${A}`]],
    [
      'a title, gaps and a second header',
      `Phone list,\n,\nName,Tel.\n\nAnn,${A}\nName,Tel.\nBen,${B}`,
      [`Ann|${A}`, `Ben|${B}`],
    ],
    [
      'an unknown language',
      `Jina,Kuzaliwa,Simu\nAnn,01.02.1985,07400 123456\nBen,03.04.1990,07400 123457\nCy,,99`,
      [`Ann|${A}`, `Ben|${B}`, 'Cy|99|too-short'],
    ],
    [
      'no header',
      `1;Ann;Doe;${A};a@b.org\n2;Ben;Roe;7400123457;`,
      [`Ann Doe|${A}`, 'Ann Doe|a@b.org', `Ben Roe|${B}`],
    ],
    [
      'a bare list',
      `${A}\na@b.org\n07400 123457\nnonsense`,
      [`|${A}`, '|a@b.org', `|${B}`, '|nonsense|not-a-number'],
    ],
    ['typed lines', `Ann ${A}\nBen: 07400 123457\nCy <c@b.org>`, [`Ann|${A}`, `Ben|${B}`, 'Cy|c@b.org']],
    [
      'a column for the country',
      'Name,Country code,Phone\nAnn,+49,0151 23456789\nBen,1,2015550123\nCy,FR,612345678',
      ['Ann|+4915123456789', 'Ben|+12015550123', 'Cy|+33612345678'],
    ],
    ['figures that are no phones', `Name,Customer,Phone,Paid\nAnn,7400123457,${A},1234567.50`, [`Ann|${A}`]],
    [
      'a spreadsheet’s damage',
      `Name;Phone\nAnn;="07400123456"\nBen;4,474E+11`,
      [`Ann|${A}`, 'Ben|4,474E+11|rounded'],
    ],
    ['a quote that never closes', `Name,Phone\n"Ann,${A}\nBen,${B}`, [`Ann|${A}`, `Ben|${B}`]],
    [
      'quotes within a name',
      `Name,Phone\n"Ann "A" Doe",${A}\nBen "B",${B}`,
      [`Ann "A" Doe|${A}`, `Ben "B"|${B}`],
    ],
    [
      'a spreadsheet’s second quoting',
      `"Name,Phone"\n"""Doe, Ann"",${A}"\nBen,${B}`,
      [`Doe, Ann|${A}`, `Ben|${B}`],
    ],
    ['numbers under an unknown heading', `Name,Phone,Alt\nAnn,${A},7400123457`, [`Ann|${A}`, `Ann|${B}`]],
    [
      'figures of which only some are numbers',
      `Name,Phone,Ref\nAnn,${A},7400123457\nBen,,10004567`,
      [`Ann|${A}`, 'Ann|7400123457|unheaded'],
    ],
    [
      'a column for the area',
      `Name,Area code,Phone\nAnn,07400,123456\nBen,020,${B}`,
      [`Ann|${A}`, `Ben|${B}`],
    ],
    ['a longer heading for names', `Town,Customer name,Phone\nLeeds,Ann,${A}`, [`Ann|${A}`]],
    [
      'a department before the name',
      `Abteilung;Wer;Handy\nIT;Ann;${A}\nIT;Ben;${B}`,
      [`Ann|${A}`, `Ben|${B}`],
    ],
    ['a Turkish mobile', `Adı;Cep\nAnn;${A}`, [`Ann|${A}`]],
    [
      'labels within a cell',
      `Name,Phone\nAnn,M: 07400 123456 H: 07400 123457 / a@b.org`,
      [`Ann|${A}`, `Ann|${B}`, 'Ann|a@b.org'],
    ],
    [
      'lines typed in other ways',
      `Ann - ${A}\n07400 123457 Ben\n${A} flat 2`,
      [`Ann|${A}`, `Ben|${B}`, `|${A} flat 2|not-a-number`],
    ],
    [
      'recipients, one a line',
      '"Doe, Ann" <a@b.org>\n"Roe, Ben" <b@b.org>',
      ['Doe, Ann|a@b.org', 'Roe, Ben|b@b.org'],
    ],
    [
      'a mail’s recipients',
      '"Doe, Ann" <a@b.org>; Ben <b@b.org>; c@b.org',
      ['Doe, Ann|a@b.org', 'Ben|b@b.org', '|c@b.org'],
    ],
    ['a row with too many cells', `Name,Phone\nDoe, Ann,${A}`, [`Doe|${A}`, 'Doe|Ann|not-a-number']],
  ])('%s', (_kind, file, expected) => expect(read(file)).toEqual(expected));

  test.each([', ', '; ', ' / ', '/', ' or ', ' ', '\n'])('two numbers in a cell, joined by %j', (mark) =>
    expect(read(`Name,Phone\nAnn,"07400123456${mark}07400123457"`)).toEqual([`Ann|${A}`, `Ann|${B}`]),
  );

  test.each([
    ['windows-1252', 'FR', 'Prénom;Téléphone', 'Chloë d’Œuf'],
    ['macintosh', 'FR', 'Prénom;Téléphone', 'Chloë'],
    ['windows-1250', 'PL', 'Imię;Komórka', 'Łukasz Żółć'],
    ['windows-1251', 'RU', 'Имя;Телефон', 'Анна Пример'],
    ['koi8-r', 'RU', 'Имя;Телефон', 'Анна Пример'],
    ['windows-1253', 'GR', 'Όνομα;Κινητό', 'Άννα'],
    ['windows-1254', 'TR', 'Adı;Cep Telefonu', 'Ayşe Işık'],
    ['windows-1255', 'IL', 'שם;טלפון', 'דוגמה'],
    ['windows-1256', 'EG', 'الاسم;الهاتف', 'مثال'],
    ['windows-874', 'TH', 'ชื่อ;มือถือ', 'ตัวอย่าง'],
    ['shift_jis', 'JP', '氏名;携帯電話', '山田 ソラ'],
    ['ibm866', 'RU', 'Имя;Телефон', 'Анна Пример'],
    ['euc-jp', 'JP', '氏名;携帯電話', '山田 太郎'],
    ['gb18030', 'CN', '姓名;手机', '张三'],
    ['big5', 'TW', '姓名;行動電話', '許功蓋'],
    ['euc-kr', 'KR', '이름;휴대폰', '홍길동'],
  ])('%s, at home in %s and abroad', (encoding, region, header, name) => {
    const file = encoded(`${header}\r\n${name};${A}\r\n`, encoding);
    for (const from of [region, 'US']) expect(read(file, from), from).toEqual([`${name}|${A}`]);
  });

  test.each([
    ['windows-1250', 'DE', 'Jiří Dvořák', '+420601123456', '\n'],
    ['windows-1254', 'DE', 'Ayşe Yıldız', '+905012345678', '\n'],
    ['euc-kr', 'US', '김민수', '+821020000000', '\n'],
    ['shift_jis', 'JP', 'ﾔﾏﾀﾞ ﾀﾛｳ', A, '\n'],
    ['macintosh', 'DE', 'Jürgen Köhler', A, '\r'],
  ])('%s under an English header, in %s', (encoding, region, name, number, end) =>
    expect(read(encoded(`Name,Phone${end}${name},${number}`, encoding), region)).toEqual([
      `${name}|${number}`,
    ]),
  );

  test('the DOS code page', () =>
    expect(read(Buffer.from(`Name,Phone\nJ\x81rgen K\x94hler,${A}`, 'latin1'))).toEqual([
      `Jürgen Köhler|${A}`,
    ]));

  test('any name survives any separator, quoting, line end and form of Unicode', () => {
    const name = fc
      .string({ unit: fc.constantFrom(...'Aé山,;"|\' '), maxLength: 12 })
      .map((text) => `Z${text}z`.replace(/ +/g, ' '));
    const forms = [
      (text) => Buffer.from(text),
      (text) => Buffer.from(text, 'utf16le'),
      (text) => Buffer.from(text, 'utf16le').swap16(),
    ];
    const pick = fc.constantFrom;
    const property = fc.property(
      fc.array(name, { minLength: 1, maxLength: 5 }),
      pick(',', ';', '\t', '|'),
      pick('\n', '\r\n', '\r'),
      pick('', '\ufeff'),
      pick(...forms),
      (names, separator, end, mark, form) => {
        const rows = [
          ['Name', 'Mobile'],
          ...names.map((each, at) => [`"${each.replaceAll('"', '""')}"`, `0740012345${at}`]),
        ];
        const file = form(mark + rows.map((row) => row.join(separator)).join(end));
        expect(read(file)).toEqual(names.map((each, at) => `${each}|+44740012345${at}`));
      },
    );
    fc.assert(property, { seed: 4, numRuns: 200 });
  });

  test('no row is lost where the parser’s windows meet, and lines are counted', () => {
    const rows = Array.from({ length: 300 }, (_, at) => `P${at},"${'x\n'.repeat(4000)}",p${at}@b.org`);
    const file = Buffer.from(['Name,Notes,Mail', ...rows].join('\n'));
    expect(file.length).toBeGreaterThan(2 * MAX_ROW_LENGTH);
    expect(readBook(file).entries).toEqual(
      rows.map((_, at) => ({ name: `P${at}`, identifier: `p${at}@b.org`, line: 2 + at * 4001 })),
    );
  });
});

describe('limits', () => {
  test.each([
    ['too large', () => new Uint8Array(MAX_BOOK_BYTES + 1), /limit of 50 MB/],
    [
      'too many entries',
      () => `Name,Phone\n${`A,${'\u200b:::'.repeat(2 ** 16)}\n`.repeat(MAX_BOOK_ENTRIES / 2 ** 16 + 1)}`,
      /more than 1,048,576/,
    ],
    ['too long a line', () => `Name,Phone\n${'x'.repeat(MAX_ROW_LENGTH + 1)}`, /Line 2 is longer/],
    ['empty', () => '', /no phone numbers/],
    ['only a header', () => 'Name,Phone\n', /no phone numbers/],
    ['a workbook', () => 'PK\x03\x04', /Save the spreadsheet as CSV/],
    ['a picture', () => Buffer.from('89504e470d0a1a0a0000000d49484452', 'hex'), /not text/],
  ])('a file that is %s is refused', (_kind, file, message) => expect(() => read(file())).toThrow(message));

  test('a long name is cut', () => {
    const [{ name }] = readBook(Buffer.from(card(`FN:${'n'.repeat(100_000)}`, `TEL:${A}`))).entries;
    expect(name).toHaveLength(MAX_SHOWN_LENGTH);
  });

  test('any damage gives a refusal or well-formed entries', () => {
    const files = [
      card('FN;QUOTED-PRINTABLE:Zo=C3=AB', `TEL:${A}`, 'EMAIL:a@b.org'),
      `Name,Phone,Mail\n"Zoë",${A},a@b.org\n`,
    ];
    const damage = fc.array(fc.tuple(fc.nat(), fc.nat(255)), { maxLength: 6 });
    const property = fc.property(fc.constantFrom(...files), damage, (text, changes) => {
      const file = Buffer.from(text);
      for (const [at, byte] of changes) file[at % file.length] = byte;
      let book = { entries: [], unusable: [] };
      try {
        book = readBook(file, 'GB');
      } catch (error) {
        expect(error).toBeInstanceOf(Refusal);
      }
      expect(book.entries.filter(({ identifier }) => !isIdentifier(identifier))).toEqual([]);
      expect([...book.entries, ...book.unusable].flatMap(Object.values).join('')).not.toMatch(/\p{Cc}/u);
    });
    fc.assert(property, { seed: 5, numRuns: 400 });
  });
});

const DATA = new URL('../../../../../shared/data/', import.meta.url);
const sample = (path) => readFileSync(new URL(path, DATA));
const withSamples = (name, run) =>
  test(name, ({ skip }) => (existsSync(DATA) ? run() : skip('the samples in ../shared/data are absent')));

withSamples('the sample books give their right answers', () => {
  const names = readdirSync(new URL('contacts', DATA)).filter((name) =>
    /\.[A-Z]{2}\.(?!expected)/.test(name),
  );
  expect(names).not.toEqual([]);
  for (const name of names) {
    const [base, region] = name.split('.');
    const expected = `${sample(`contacts/${base}.${region}.expected`)}`
      .trim()
      .replaceAll('\t', '|')
      .split('\n');
    expect(
      read(sample(`contacts/${name}`), region)
        .filter((line) => line.split('|').length === 2)
        .sort(),
      name,
    ).toEqual(expected.sort());
  }
  for (const line of `${sample('contacts/same-phone.tsv')}`.trim().split('\n')) {
    const [one, other] = line.split('\t').map((written) => readIdentifier(written));
    expect(isIdentifier(one.identifier)).toBe(true);
    expect(one.identifier).toBe(other.identifier);
  }
});

withSamples('every number and address in the public vCards is read or reported', () => {
  for (const name of readdirSync(new URL('vcards', DATA)).filter((each) => each.endsWith('.vcf'))) {
    const file = sample(`vcards/${name}`);
    expect(read(file, 'CA'), name).toHaveLength(`${file}`.match(/^(\w+\.)?(TEL|EMAIL)[;:]/gm).length);
  }
});
