/** A server with every feature on, and two people who stay on it, each in a browser of their own. */
import { execFile } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { promisify } from 'node:util';
import { type Browser, expect } from '@playwright/test';
import { sampleSpamModel } from '@sotto/coordinator/demo/spam-model';
import { modelPath } from '@sotto/coordinator/mail/filter/model-files';
import { encodeModel } from '@sotto/shared/mail/filter/model';
import { createTransport } from 'nodemailer';
import { speech, type Voice } from '../audio/speech.ts';
import { waitFor } from '../bench/messages-chats.ts';
import { type Cast, SPEECH_SECONDS } from '../support/cast.ts';
import { meet, PATIENT } from '../support/chat.ts';
import { MailUser } from '../support/mail.ts';
import { CLI, Server } from '../support/server.ts';
import { newcomer } from '../support/user.ts';
import { HEAP_PROBE } from './memory.ts';

const FLAGS = [
  ...['--video-demo', '--key-reads-per-day', '100000'],
  ...['--mail-domain', 'example.org', '--mail-port', '0', '--mail-sends-per-day', '100000'],
  ...['--discovery-quota', '1000000', '--metrics-port', '0', '--message-round-ms', '960'],
  // The browsers take so much of a small machine that the server would otherwise call itself full.
  ...['--min-users', '256'],
];

export const GROUP = 'Walkers';

export interface Resident {
  readonly browser: Browser;
  readonly user: MailUser;
}

export interface Stage {
  readonly server: Server;
  readonly ana: Resident;
  /** He lends his browser to the server throughout. */
  readonly ben: Resident;
  /** Hands a mail to the server by SMTP. */
  deliver(to: string, subject: string, text: string): Promise<unknown>;
  /** The sum of the server's metrics whose names and labels match. */
  metric(pattern: RegExp): Promise<number>;
}

/** The mail address under which the directory lists the account at that place. */
export const listedAs = (place: number): string => `listed${place}@example.net`;

async function resident(cast: Cast, url: string, voice: Voice, name: string): Promise<Resident> {
  const { path } = await speech(voice, SPEECH_SECONDS);
  const browser = await cast.browser({ args: [`--use-file-for-fake-audio-capture=${path}`] });
  const user = new MailUser((await cast.user({ reducedMotion: 'reduce' }, browser)).page);
  await user.arrive(url, name);
  await user.takeAddress(name.toLowerCase());
  return { browser, user };
}

/** The residents share a group for calls and one for chat with somebody who has left. Ana also knows Echo. */
async function makeCompany(cast: Cast, url: string, ana: MailUser, ben: MailUser): Promise<void> {
  const absent = await newcomer(cast, url, 'Cleo');
  await meet(ana, ben, absent);
  await absent.page.context().close();
  await ana.createGroup(GROUP, [ben.name, absent.name]);
  await ana.show('Messages');
  await ana.button('New group chat').click();
  for (const { name } of [ben, absent]) await ana.page.getByRole('checkbox', { name }).check();
  await ana.page.getByLabel('Group name').fill(GROUP);
  await ana.button('Create').click();
  await ana.tryEcho();
  await ana.expectPhase('talking');
  await ana.hangUp();
  await ana.button('Write to Echo').click(PATIENT);
}

async function listAccounts({ dataDir }: Server): Promise<void> {
  const sotto = (...args: string[]) =>
    promisify(execFile)(process.execPath, [CLI, ...args, '--data', dataDir]);
  const accounts: { key: string }[] = JSON.parse((await sotto('accounts', 'list', '--json')).stdout);
  const importing = sotto('directory', 'import', '-');
  const rows = accounts.map(({ key }, place) => `${listedAs(place)},${key}`);
  importing.child.stdin?.end(['Email,Account', ...rows].join('\n'));
  await importing;
}

export async function setStage(cast: Cast): Promise<Stage> {
  const server = new Server(HEAP_PROBE);
  cast.defer(() => server.stop());
  const model = modelPath(server.dataDir, 'spam');
  mkdirSync(dirname(model));
  writeFileSync(model, encodeModel(sampleSpamModel()));
  await server.resume(FLAGS);
  const portAfter = (words: string): number =>
    Number(new RegExp(`${words} on port (\\d+)`).exec(server.output.join())?.[1] ?? 0);
  await waitFor("the server's ports", () => portAfter('received') > 0, 10_000);

  const [ana, ben] = await Promise.all([
    resident(cast, server.url, 'a', 'Ana'),
    resident(cast, server.url, 'b', 'Ben'),
  ]);
  await Promise.all([makeCompany(cast, server.url, ana.user, ben.user), listAccounts(server)]);
  await ben.user.show('Settings');
  const lend = ben.user.page.getByRole('switch', { name: 'Lend this browser' });
  await lend.click();
  await expect(lend).toBeChecked();

  const transport = createTransport({ host: '127.0.0.1', port: portAfter('received'), ignoreTLS: true });
  return {
    server,
    ana,
    ben,
    deliver: (to, subject, text) => transport.sendMail({ from: 'cleo@example.net', to, subject, text }),
    async metric(pattern) {
      const page = await (await fetch(`http://127.0.0.1:${portAfter('/metrics')}/metrics`)).text();
      const lines = page.split('\n').filter((line) => pattern.test(line));
      return lines.reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
    },
  };
}
