/** A server with every feature on, and two people who stay on it, each in a browser of their own. */
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { type Browser, expect } from '@playwright/test';
import { sampleSpamModel } from '@sotto/coordinator/demo/spam-model';
import { modelPath } from '@sotto/coordinator/mail/filter/model-files';
import { encodeModel } from '@sotto/shared/mail/filter/model-file';
import { speech, type Voice } from '../audio/speech.ts';
import { type Cast, SPEECH_SECONDS } from '../support/cast.ts';
import { meet, PATIENT } from '../support/chat.ts';
import { listAccounts } from '../support/directory.ts';
import { MailUser, smtpTo } from '../support/mail.ts';
import { Server } from '../support/server.ts';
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

async function resident(cast: Cast, url: string, voice: Voice, name: string): Promise<Resident> {
  const { path } = await speech(voice, SPEECH_SECONDS);
  const browser = await cast.browser({ args: [`--use-file-for-fake-audio-capture=${path}`] });
  const user = new MailUser((await cast.user({}, browser)).page);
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

export async function setStage(cast: Cast): Promise<Stage> {
  const server = new Server(HEAP_PROBE);
  cast.defer(() => server.stop());
  const model = modelPath(server.dataDir, 'spam');
  mkdirSync(dirname(model));
  writeFileSync(model, encodeModel(sampleSpamModel()));
  await server.resume(FLAGS);
  const [smtp, metricsPort] = await Promise.all([smtpTo(server), server.portOf('/metrics')]);

  const [ana, ben] = await Promise.all([
    resident(cast, server.url, 'a', 'Ana'),
    resident(cast, server.url, 'b', 'Ben'),
  ]);
  await Promise.all([makeCompany(cast, server.url, ana.user, ben.user), listAccounts(server.dataDir)]);
  await ben.user.show('Settings');
  const lend = ben.user.page.getByRole('switch', { name: 'Lend this browser' });
  await lend.click();
  await expect(lend).toBeChecked();

  return {
    server,
    ana,
    ben,
    deliver: (to, subject, text) => smtp.sendMail({ from: 'cleo@example.net', to, subject, text }),
    async metric(pattern) {
      const page = await (await fetch(`http://127.0.0.1:${metricsPort}/metrics`)).text();
      const lines = page.split('\n').filter((line) => pattern.test(line));
      return lines.reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
    },
  };
}
