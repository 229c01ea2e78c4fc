/** What is made of the names, bytes and texts that other people send. */
import { expect, test } from 'vitest';
import { preview, progressLabel, stateLabel } from '../../src/ui/messages/wording.ts';
import { rasterType, safeFileName } from '../../src/ui/received-files.ts';

test.each([
  ['notes.txt', 'notes.txt'],
  ['تقرير 📎.pdf', 'تقرير 📎.pdf'],
  ['holiday\u202egpj.exe', 'holidaygpj.exe'],
  ['../../.bashrc', '_.._.bashrc'],
  ['C:\\run.bat. ', 'C__run.bat'],
  [`a.jpg${' '.repeat(200)}.exe`, 'a.jpg .exe'],
  [`${'a'.repeat(200)}.exe`, `${'a'.repeat(59)}…${'a'.repeat(16)}.exe`],
  ['\u200b', 'file'],
])('the file name %j becomes %j', (claimed, name) => {
  expect(safeFileName(claimed)).toBe(name);
});

test.each([
  ['\xff\xd8\xff\xe0', 'image/jpeg'],
  ['\x89PNG\r\n\x1a\n', 'image/png'],
  ['GIF89a', 'image/gif'],
  ['RIFF\0\0\0\0WEBP', 'image/webp'],
  ['RIFF\0\0\0\0WAVE', undefined],
  ['<svg xmlns=', undefined],
  ['', undefined],
])('a file that starts with %j is shown as %s', (start, type) => {
  expect(rasterType(Buffer.from(start, 'latin1'))).toBe(type);
});

test('a preview is one short line, which names its author and reaches the word that was sought', () => {
  const text = `${'so it went on '.repeat(50)}until\nthe Ferry left`;
  const line = (...args) => preview(...args).replace(/[\u2068\u2069]/g, '');
  const theirs = { kind: 'text', text, state: 'received', author: { name: 'Ben' } };
  expect(line(theirs, true)).toBe(`Ben: ${text.slice(0, 160)}`);
  expect(line(theirs, false, 'ferry left')).toBe('…on until the Ferry left');
  expect(line({ kind: 'text', text: 'Hi', state: 'sent' }, false)).toBe('You: Hi');
});

test('nothing is called delivered, or finished, before it is', () => {
  expect(stateLabel({ state: 'sent', deliveredTo: { count: 2, of: 3 } })).toBe('Sent · delivered to 2 of 3');
  expect(progressLabel({ share: 0.999, remainingMs: 200 })).toMatch(/^99% · about 1 second/);
});
