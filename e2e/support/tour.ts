/** Runs the built `sotto demo`, and takes a new user through every screen and the main dialogs. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, type Page } from '@playwright/test';
import type { Cast } from './cast.ts';
import { PATIENT } from './chat.ts';
import { listAccounts } from './directory.ts';
import { MailUser } from './mail.ts';
import { CLI } from './server.ts';
import { Viewer } from './viewer.ts';

export interface Demo {
  readonly url: string;
  readonly dataDir: string;
  stop(): Promise<void>;
}

/** Is called at each stop, once it has loaded. */
export type Look = (stop: string) => Promise<void>;

export async function startDemo(cast: Cast, ...flags: string[]): Promise<Demo> {
  const child = spawn(process.execPath, [CLI, 'demo', '--no-open', ...flags]);
  const stop = async (): Promise<void> => {
    if (child.kill('SIGINT')) await once(child, 'exit');
  };
  cast.defer(stop);
  return new Promise((resolve, reject) => {
    let printed = '';
    const read = (data: Buffer): void => {
      printed += data;
      const [, url, dataDir] = /ready at (\S+).*erases (.+?)\n/s.exec(printed) ?? [];
      if (url && dataDir) resolve({ url, dataDir, stop });
    };
    child.stdout.on('data', read);
    child.stderr.on('data', read);
    child.once('close', (code) => reject(new Error(`sotto demo ended with ${code}:\n${printed}`)));
  });
}

export async function tour(page: Page, demo: Demo, look: Look): Promise<void> {
  const user = new MailUser(page);
  const dialog = async (button: string): Promise<void> => {
    await user.button(button).focus();
    await page.keyboard.press('Enter');
    await expect(page.getByRole('dialog')).toBeVisible();
    await look(button);
    await page.keyboard.press('Escape');
    await expect(page.getByRole('dialog')).toBeHidden();
    await expect(user.button(button)).toBeFocused();
  };

  await page.goto(demo.url);
  await expect(user.button('Get started')).toBeVisible(PATIENT);
  await look('Welcome');
  await user.chooseName('Ana');
  await look('Contacts');
  for (const button of ['Invite someone', 'Open a link', 'Find someone']) await dialog(button);

  await user.tryEcho();
  await expect(user.button('Hang up')).toBeVisible();
  await look('A call');
  await user.hangUp();
  await user.expectPhase('idle');
  await user.button('Write to Echo').click(PATIENT);
  await user.write('Is anyone there?');

  await user.show('Recent');
  await Promise.all([look('Recent'), listAccounts(demo.dataDir)]);
  await user.show('Contacts');
  await user.button('People you know').click();
  await expect(page.getByRole('list', { name: 'You can be found by' })).toBeVisible(PATIENT);
  await look('People you know');

  await mail(user, look);
  await films(new Viewer(page), look);

  await user.open('Echo');
  await expect(user.message('Is anyone there?')).toHaveCount(2, PATIENT);
  await look('Messages');
  await user.show('What the server sees');
  await look('What the server sees');
  await user.show('Settings');
  await look('Settings');
  await dialog('Export');
}

async function mail(user: MailUser, look: Look): Promise<void> {
  await user.show('Mail');
  await expect(user.button('Create address')).toBeVisible(PATIENT);
  await look('A new address');
  await user.takeAddress('ana');
  await user.showFolder('Spam');
  await expect(user.rows('Spam')).toHaveText([/FREE prize/], PATIENT);
  await user.showFolder('Inbox');
  await expect(user.rows('Inbox')).toHaveCount(2, PATIENT);
  await user.read('A mail in HTML, with an attachment');
  await expect(user.button('Save things-to-try.txt')).toBeVisible();
  await look('HTML mail');
  await user.button('Save the original, as it is stored').focus();
  for (const ring of ['solid', 'none']) {
    await user.page.keyboard.press('Tab');
    await expect(user.pane.locator('iframe')).toHaveCSS('outline-style', ring);
  }
  await user.read('Welcome to Sotto');
  await user.button('See the key').click();
  await user.button('Accept').click();
  await expect(user.protection).toContainText(/^Encrypted\..*Signed by .demo@/);
  await look('Signed mail');
  await user.button('Write').click();
  await expect(user.button('Send')).toBeVisible();
  await look('A draft');
  await user.button('Keys and mail settings').click();
  await expect(user.button('Save public key')).toBeVisible();
  await look('Mail settings');
}

async function films(viewer: Viewer, look: Look): Promise<void> {
  await viewer.show('Films');
  await expect(viewer.titles()).toHaveCount(4, PATIENT);
  await look('Films');
  await viewer.pick('Amber Evening');
  await expect(viewer.button('Watch')).toBeVisible();
  await look('A film');
  await viewer.button('Watch').click();
  await expect(viewer.video).toBeVisible(PATIENT);
  await look('The player');
}
