import { expect, test } from 'vitest';
import { featureOf, featuresOf, MAX_FEATURE_TEXT_LENGTH } from '../../src/mail/features.ts';
import { checkFeatures, MAX_MAIL_FEATURES } from '../../src/mail/filter/model.ts';

const of = (text: string, more = {}) => featuresOf({ subject: '', text, attachments: [], ...more });

function countOf(token: string, { hashes, counts }: ReturnType<typeof of>) {
  return counts[hashes.indexOf(featureOf(token))] ?? 0;
}

test('a mail has the features that it had when existing models were trained', () => {
  const features = of('FREE Grüße, 会議 for $5!!\n> quoted', {
    subject: 'Hello',
    from: { name: 'Ada', address: 'ada@example.org' },
    html: '<a href="x">',
    attachments: [{ name: 'a.pdf', type: 'application/pdf' }],
  });
  for (const token of [
    'capitals free',
    'grüße',
    '$',
    '!!',
    '>',
    'subject:hello',
    'from:ada',
    'markup:href',
    'attachment:pdf',
  ])
    expect(countOf(token, features), token).toBeGreaterThan(0);
  expect([features.hashes.length, features.hashes.reduce((all, hash) => all ^ hash)]).toMatchInlineSnapshot(`
    [
      23,
      318190400,
    ]
  `);
});

test('a count is once, a few times or often', () => {
  const features = of('one two two three three three four four four four');
  expect(['none', 'one', 'two', 'three', 'four'].map((word) => countOf(word, features))).toEqual([
    0, 1, 2, 2, 3,
  ]);
});

test('scripts without spaces give characters and their pairs, even beside other words', () => {
  const features = of('明日のmeetingは会議室 สวัสดี');
  for (const token of ['明日', '会議', '議室', '室', 'meeting', 'สว'])
    expect(countOf(token, features), token).toBe(1);
});

test('a word is the same however it is composed, widened or broken up unseen', () => {
  for (const spelling of ['cafe\u0301', 'ｃａｆé', 'ca\u200bf\u00adé', 'Café'])
    expect(of(spelling)).toEqual(of('café'));
  expect(of('cafe')).not.toEqual(of('café'));
});

test('any mail stays within what the private protocol can carry', () => {
  const crowded = of(Array.from({ length: 2 * MAX_MAIL_FEATURES }, (_, n) => `w${n}`).join(' '));
  expect(crowded.hashes).toHaveLength(MAX_MAIL_FEATURES);
  expect(countOf('late', of(`${' '.repeat(MAX_FEATURE_TEXT_LENGTH)}late`))).toBe(0);
  for (const unit of ['a', '<', '\u0301\u0323', '\u0301\u200b\u0323', '語', '\ud800', '!']) {
    const text = unit.repeat(MAX_FEATURE_TEXT_LENGTH);
    expect(() => checkFeatures(of(text, { html: text, subject: text }))).not.toThrow();
  }
});
