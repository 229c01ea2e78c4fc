import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import iconv from 'iconv-lite';
import { expect, it } from 'vitest';
import {
  labelledApart,
  MAX_CUE_LENGTH,
  MAX_SUBTITLE_BYTES,
  parseCues,
  readSubtitles,
} from '../../src/video/library/subtitles.ts';
import { scratch } from '../support.ts';

const FRENCH = 'L’été dernier, nous étions à Nîmes, où il faisait très chaud pour le cœur.';
const RUSSIAN = 'Прошлым летом мы были в городе, и там было очень жарко, но это не так важно.';
const JAPANESE = '去年の夏、私たちは町にいました。とても暑かったですが、楽しかったです。';
const srt = (text: string) => `1\r\n00:00:01,000 --> 00:00:02,500\r\n${text}\r\n\r\n`;

async function read(name: string, bytes: Uint8Array | string, more = {}) {
  const path = join(scratch(), name);
  writeFileSync(path, bytes);
  const warnings: string[] = [];
  return { ...(await readSubtitles({ path, ...more }, (warning) => warnings.push(warning))), warnings };
}

it.each([
  ['utf-8', FRENCH, 0],
  ['utf-16le', RUSSIAN, 0],
  ['utf-16be', JAPANESE, 0],
  ['windows-1252', FRENCH, 1],
  ['windows-1251', RUSSIAN, 1],
  ['shift_jis', JAPANESE, 1],
])('reads %s, and says when that was a guess', async (encoding, text, guesses) => {
  const { cues, warnings } = await read('a.srt', iconv.encode(srt(text), encoding, { addBOM: true }));
  expect(cues).toEqual([{ startMs: 1000, endMs: 2500, text }]);
  expect(warnings).toHaveLength(guesses);
});

it('takes a named encoding over a guess', async () => {
  const { cues } = await read('a.srt', iconv.encode(srt('Łódź'), 'iso-8859-2'), { encoding: 'iso-8859-2' });
  expect(cues[0].text).toBe('Łódź');
});

it.each([
  ['utf-16le', false],
  ['utf-16be', false],
  ['utf-16le', true],
  ['utf-32le', true],
])('knows %s (marked: %s), even when an encoding is named for other files', async (encoding, addBOM) => {
  for (const more of [{}, { encoding: 'windows-1251' }]) {
    const { cues } = await read('a.srt', iconv.encode(srt(RUSSIAN), encoding, { addBOM }), more);
    expect(cues[0].text).toBe(RUSSIAN);
  }
});

it.each([
  ['Iron.Man.srt', 'Subtitles'],
  ['top.gun.srt', 'Subtitles'],
  ['Dr.No.srt', 'Subtitles'],
  ['a.en.sdh.srt', 'English'],
  ['a.en.hi.srt', 'English'],
  ['a.hi.srt', 'Hindi'],
  ['a.GER.forced.srt', 'German'],
])('labels %s as %s', async (name, label) => {
  expect(await read(name, srt('x'))).toMatchObject({ label });
});

it('names a track by its flag, or else by its file', async () => {
  expect(await read('a.pt-BR.srt', srt('x'))).toMatchObject({
    language: 'pt-BR',
    label: 'Brazilian Portuguese',
  });
  expect(await read('a.en.srt', srt('x'), { language: 'fre' })).toMatchObject({
    language: 'fr',
    label: 'French',
  });
  expect(await read('a.srt', srt('x'), { language: 'Commentary' })).toMatchObject({
    language: '',
    label: 'Commentary',
  });
  const plain = await read('a.1080p.srt', srt('x'));
  expect(labelledApart([plain, plain]).map(({ label }) => label)).toEqual(['Subtitles', 'Subtitles 2']);
});

it('reads WebVTT without its notes, ids, styles and settings', () => {
  const text =
    'WEBVTT\n\nSTYLE\n::cue {}\n\nfirst\n00:01.000 --> 00:02.000 line:0\n<v Ann>One &amp; two\n\nNOTE no\n\n1:00:00.5 --> 1:00:01.000\n42';
  expect(parseCues(text, 'a')).toEqual([
    { startMs: 1000, endMs: 2000, text: 'One &amp; two' },
    { startMs: 3_600_500, endMs: 3_601_000, text: '42' },
  ]);
});

it('reads untidy SRT, and keeps its text as text', () => {
  const text = [
    '2\n00:00:05,000 --> 00:00:06,000\n{\\an8}<font color="red"><I>A</I></font>\n\n<script> & b',
    '1\n00:00:01,000 --> 00:00:02,000\n1984\n',
    '3\n00:00:07,000 --> 00:00:08,000\n',
  ].join('\n');
  expect(parseCues(text, 'a').map((cue) => cue.text)).toEqual(['1984', '<i>A</i>\n&lt;script> &amp; b']);
});

it.each([
  [/line 2: expected times/, '1\n00:00:01,000 -> 00:00:02,000\nx'],
  [/line 2: the subtitle ends before it starts/, '1\n00:00:03,000 --> 00:00:02,000\nx'],
  [/has 1001 characters/, srt('x'.repeat(MAX_CUE_LENGTH + 1))],
  [/holds no subtitles/, 'Just some words.'],
  [/limit is 4 MiB/, 'x'.repeat(MAX_SUBTITLE_BYTES + 1)],
])('refuses with %s', async (message, text) => {
  await expect(read('a.srt', text)).rejects.toThrow(message);
});
