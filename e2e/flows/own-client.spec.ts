import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { PATIENT, Writer } from '../support/chat.ts';
import { startListening } from '../support/ears.ts';
import { expect, test } from '../support/fixtures.ts';
import { expectToHear } from '../support/hearing.ts';
import { CLI } from '../support/server.ts';

test('a page from `sotto client` calls and writes to Echo, can be installed, and opens offline', async ({
  cast,
}) => {
  const server = await cast.server('--message-round-ms', '480');
  const client = spawn(process.execPath, [CLI, 'client', '--server', server.url, '--port', '0']);
  const ended = once(client, 'exit');
  cast.defer(async () => client.kill() && ended);
  const [url] = /http:\S+/.exec(`${await once(client.stdout, 'data')}`);

  const speaker = await cast.speaker('a', url, 'Ana');
  const ana = new Writer(speaker.page);
  await startListening(ana.page);
  await ana.tryEcho();
  await ana.expectPhase('talking');
  await expectToHear(speaker, speaker, 2);
  await ana.hangUp();
  await ana.open('Echo');
  await ana.write('Is anybody there?');
  await expect(ana.message('Is anybody there?')).toHaveCount(2, PATIENT);

  const devTools = await ana.page.context().newCDPSession(ana.page);
  const { installabilityErrors } = await devTools.send('Page.getInstallabilityErrors');
  // A test's profile is a private one, from which nothing can be installed.
  expect(installabilityErrors.filter(({ errorId }) => errorId !== 'in-incognito')).toEqual([]);
  expect(await devTools.send('Page.getAppManifest')).toMatchObject({
    errors: [],
    manifest: { name: 'Sotto', startUrl: `${url}/` },
  });

  await ana.page.evaluate(() => navigator.serviceWorker.ready);
  client.kill();
  expect(await ended).toEqual([0, null]);
  await ana.page.reload();
  await ana.open('Echo');
  await expect(ana.message('Is anybody there?')).toHaveCount(2);
});
