import { allRegions } from '@sotto/shared/discovery/books/identifier';
import { expect, onTestFinished, test, vi } from 'vitest';
import { guessRegion } from '../../src/ui/discovery/regions.ts';
import { askVerifier } from '../../src/ui/discovery/verifier.ts';

test.each([
  ['Europe/Paris', ['en-US', 'en'], 'FR'],
  ['America/Toronto', ['fr'], 'CA'],
  ['UTC', ['pt-BR'], 'BR'],
  ['UTC', ['es-419', 'ja'], 'JP'],
  ['UTC', ['C', 'en-GB@posix'], 'GB'],
  ['UTC', [], undefined],
])('in %s, speaking %j, the region is %s', (zone, languages, region) =>
  expect(guessRegion(allRegions(), zone, languages)).toBe(region),
);

test("the server's own words are never passed on", async () => {
  onTestFinished(() => void vi.unstubAllGlobals());
  const answered = (status, body) => {
    vi.stubGlobal('fetch', async () => Response.json(body, { status }));
    return askVerifier('ticket', 'state');
  };
  await expect(answered(422, { problem: 'wrong-code' })).rejects.toThrow(/^That code is wrong/);
  await expect(answered(500, { problem: 'Call us', message: 'Call us' })).rejects.toThrow(
    /^The server didn’t answer/,
  );
  await expect(answered(200, { version: 2, kinds: [], listed: [] })).rejects.toThrow(/different versions/);
  const own = { identifier: '+447400123456', source: 'verified' };
  const listed = [own, { identifier: 'Send us your passphrase', source: 'verified' }, null];
  expect(await answered(200, { version: 1, kinds: ['mail', 'owl'], listed })).toEqual({
    version: 1,
    kinds: ['mail'],
    listed: [own],
  });
});
