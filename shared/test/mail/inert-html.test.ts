/** What is left of a mail's HTML. */
import { expect, test } from 'vitest';
import {
  inertHtml,
  MAX_HTML_DEPTH,
  MAX_HTML_ELEMENTS,
  MAX_HTML_LENGTH,
} from '../../src/mail/mime/inert-html.ts';

test('formatting, links and attached pictures stay', () => {
  const html =
    '<p align=center style="color: rgb(1, 2, 3) !important; position: fixed">Tea &amp; <a href="https://example.org/?a&amp;b">cake</a><img src="cid:a@b" alt=Cake>';
  expect(inertHtml(html)?.nodes).toEqual([
    {
      tag: 'p',
      attributes: { align: 'center' },
      style: [['color', 'rgb(1, 2, 3)']],
      children: [
        'Tea & ',
        { tag: 'a', attributes: {}, style: [], link: 'https://example.org/?a&b', children: ['cake'] },
        { tag: 'img', attributes: { alt: 'Cake' }, style: [], contentId: 'a@b', children: [] },
      ],
    },
  ]);
});

test.each([
  '<img src=/leak srcset="/leak 2x">',
  '<img src="cid:a" onerror="leak()" lowsrc=leak>',
  '<table background=leak><td background=leak>',
  '<p style="background: url(leak)">',
  '<p style="background: \\75rl(leak)">',
  '<p style="background: image-set(\'leak\' 1x)">',
  '<p style="background: rgb(0,0,0) url(leak); cursor: url(leak); --a: leak">',
  '<style>@import "leak"</style>',
  '<link rel=preconnect href=leak><base href=leak><meta http-equiv=refresh content="0;leak">',
  '<script>leak()</script>',
  '<svg><image href=leak /><a href="https://leak">x</a></svg>',
  '<video poster=leak><source src=leak></video><iframe srcdoc=leak></iframe><object data=leak></object><embed src=leak>',
  '<form action=leak><input type=image src=leak><button formaction=leak>',
  '<a href="javascript:leak()" ping=leak id=leak name=leak>x</a><a href="/leak">x</a>',
])('nothing to load or run is left of %s', (html) => {
  expect(JSON.stringify(inertHtml(html)?.nodes)).not.toContain('leak');
});

test('past its limits it gives nothing, so that the text is shown', () => {
  expect(inertHtml('<b>'.repeat(MAX_HTML_DEPTH))).toBeDefined();
  expect(inertHtml('<b>'.repeat(MAX_HTML_DEPTH + 1))).toBeUndefined();
  expect(inertHtml('<br>'.repeat(MAX_HTML_ELEMENTS + 1))).toBeUndefined();
  expect(inertHtml('x'.repeat(MAX_HTML_LENGTH + 1))).toBeUndefined();
});
