import { expect, test } from '../support/fixtures.ts';
import { joined, multipart } from '../support/gnupg.ts';
import { mailProvider, mailUser } from '../support/mail.ts';

const head = (subject: string): string => `From: ben@example.net\r\nSubject: ${subject}\r\n`;

/** One pixel on a canvas of that size. */
function gifOf(width: number, height: number): Buffer {
  const gif = Buffer.from('R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7', 'base64');
  gif.writeUInt16LE(width, 6);
  gif.writeUInt16LE(height, 8);
  return gif;
}

test('only so many pictures, and so much text, are shown, and the rest can be saved', async ({ cast }) => {
  const { server, deliver } = await mailProvider(cast);
  const ana = await mailUser(cast, server.url, 'Ana');
  const dot = gifOf(1, 1);
  const pictures = {
    heavy: Buffer.concat([dot], 2 ** 20 + 1),
    heaviest: Buffer.concat([dot], 2 ** 20),
    wide: gifOf(2049, 2048),
    widest: gifOf(2048, 2048),
    dot,
  };
  const ids = [...Object.keys(pictures), ...Array(27).fill('dot')];
  const text = `${'ab cd efg\n'.repeat(49_999)}Last shownHidden\n`;
  const part = (head: string, content: Buffer): string =>
    `${head}\r\nContent-Transfer-Encoding: base64\r\n\r\n${content.toString('base64').replace(/.{76}/g, '$&\r\n')}`;
  const html = ids.map((id, n) => `<img src=cid:${id} alt=${n}>`).join('\r\n');
  const files = Object.entries(pictures).map(([id, content]) =>
    part(`Content-Type: image/gif; name=${id}.gif\r\nContent-ID: <${id}>`, content),
  );
  await deliver(
    ana.address,
    joined(head('Album'), multipart('related', [`Content-Type: text/html\r\n\r\n${html}`, ...files])),
  );
  await deliver(ana.address, joined(head('Novel'), part('Content-Type: text/plain', Buffer.from(text))));
  await ana.receive(2);

  await ana.read('Album');
  const frame = ana.pane.locator('iframe').contentFrame();
  // One that has too many pixels has been loaded to find that out, and so is one of the 30.
  await expect(frame.locator('img[src]')).toHaveCount(29);
  const blank = frame.locator('img:not([src])');
  expect(await blank.evaluateAll((images) => images.map(({ alt }) => alt))).toEqual(['0', '2', '31']);
  expect((await ana.saved('Save heavy.gif')).equals(pictures.heavy)).toBe(true);

  await ana.read('Novel');
  const shown = await ana.pane.locator('.mail-text').textContent();
  expect([shown.length, shown.slice(-10)]).toEqual([500_000, 'Last shown']);
  expect((await ana.saved('Save the rest of this long text')).toString().trimEnd() === text.trimEnd()).toBe(
    true,
  );
});
