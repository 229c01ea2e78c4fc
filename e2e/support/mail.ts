/** A person at the mail screen, and a server that takes mail from outside and relays it to a sink. */
import { readFileSync } from 'node:fs';
import { expect, type Locator } from '@playwright/test';
import { createTransport } from 'nodemailer';
import { smtpSink } from '../../coordinator/test/smtp-sink.ts';
import type { Cast } from './cast.ts';
import { Writer } from './chat.ts';
import type { Server } from './server.ts';

export class MailUser extends Writer {
  address = '';

  /** The open mail, draft or settings. */
  get pane(): Locator {
    return this.page.locator('.mail-pane');
  }

  get protection(): Locator {
    return this.page.getByRole('list', { name: 'Protection' });
  }

  rows(list: 'Inbox' | 'Spam' | 'Sent' | 'Drafts' | 'Found'): Locator {
    return this.page.getByRole('list', { name: list }).getByRole('listitem');
  }

  async showFolder(name: 'Inbox' | 'Spam' | 'Sent' | 'Drafts'): Promise<void> {
    await this.page.getByRole('group', { name: 'Folders' }).getByRole('button', { name }).click();
  }

  async takeAddress(name: string): Promise<void> {
    await this.show('Mail');
    await this.page.getByRole('textbox', { name: 'Your address' }).fill(name);
    await this.button('Create address').click();
    this.address = await this.page.locator('.own-address').innerText();
  }

  /** Until the inbox has so many mails. A check that was under way may have missed them. */
  async receive(count: number): Promise<void> {
    await this.showFolder('Inbox');
    await expect(async () => {
      await this.button('Check for mail').click();
      await expect(this.rows('Inbox')).toHaveCount(count, { timeout: 1000 });
    }).toPass({ timeout: 60_000 });
  }

  async read(subject: string): Promise<void> {
    await this.page.locator('.mails').getByText(subject, { exact: true }).click();
    await expect(this.pane.getByRole('heading', { name: subject })).toBeVisible();
  }

  /** Presses a button that saves a file, and gives the file. */
  async saved(button: string): Promise<Buffer> {
    const [download] = await Promise.all([this.page.waitForEvent('download'), this.button(button).click()]);
    return readFileSync(await download.path());
  }
}

export async function mailUser(cast: Cast, url: string, name: string): Promise<MailUser> {
  const user = new MailUser((await cast.user()).page);
  await user.arrive(url, name);
  await user.takeAddress(name.toLowerCase());
  return user;
}

/** A client of the server's port for mail from outside. */
export async function smtpTo(server: Server): Promise<ReturnType<typeof createTransport>> {
  return createTransport({ host: '127.0.0.1', port: await server.portOf('received'), ignoreTLS: true });
}

export async function mailProvider(cast: Cast) {
  const sink = await smtpSink();
  cast.defer(() => sink.close());
  const server = await cast.server(
    '--no-echo',
    '--mail-domain',
    'example.org',
    '--mail-port',
    '0',
    '--mail-relay',
    sink.url,
  );
  const transport = await smtpTo(server);
  const deliver = async (to: string, raw: Buffer): Promise<void> => {
    await transport.sendMail({ envelope: { from: 'ben@example.net', to }, raw });
  };
  return { server, relayed: sink.mails, deliver };
}
