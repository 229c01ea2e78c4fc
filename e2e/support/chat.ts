/** A person at the Messages screen. */
import { expect, type Locator } from '@playwright/test';
import { User } from './user.ts';

/** A server for flows that make no call. */
export const QUICK_MESSAGES: readonly string[] = ['--no-echo', '--message-round-ms', '480'];
/** Enough for a few dozen rounds on a busy machine. */
export const PATIENT = { timeout: 45_000 } as const;

export class Writer extends User {
  get draft(): Locator {
    return this.page.getByRole('textbox', { name: /^Message to/ });
  }

  /** The texts in the open conversation, oldest first. */
  get texts(): Locator {
    return this.page.getByRole('log').locator('p[dir]');
  }

  /** A message in the open conversation. */
  message(text: string): Locator {
    return this.page.getByRole('log').getByRole('listitem').filter({ hasText: text });
  }

  /** A row of the list of conversations. */
  conversation(name: string): Locator {
    return this.page
      .getByRole('list', { name: 'Conversations' })
      .getByRole('button')
      .filter({ has: this.page.getByText(name, { exact: true }) });
  }

  async open(name: string): Promise<void> {
    await this.show('Messages');
    await this.conversation(name).click(PATIENT);
  }

  /** Resolves once it shows in the open conversation. */
  async write(text: string): Promise<void> {
    await this.draft.fill(text);
    await this.draft.press('Enter');
    await expect(this.message(text.slice(0, 200)).last()).toBeVisible();
  }

  /** Presses a button that asks for a file, and gives it one. */
  async choose(
    button: string,
    file: string | { name: string; mimeType: string; buffer: Buffer },
  ): Promise<void> {
    const [chooser] = await Promise.all([this.page.waitForEvent('filechooser'), this.button(button).click()]);
    await chooser.setFiles(file);
  }

  async setMode(title: 'Calls and messages' | 'Messages only' | 'Saver'): Promise<void> {
    await this.show('Settings');
    const choice = this.page.getByRole('radio', { name: new RegExp(`^${title}`) });
    await choice.click();
    await expect(choice).toBeChecked();
    await this.expectConnection('online');
  }
}

/** Somebody new, with a browser profile of their own, online for messages only. */
export async function writer(cast: { user(): Promise<User> }, url: string, name: string): Promise<Writer> {
  const user = new Writer((await cast.user()).page);
  await user.arrive(url, name);
  await user.setMode('Messages only');
  return user;
}

/** Makes each guest a contact of the host by one link, whose reply travels by itself. */
export async function meet(host: User, ...guests: User[]): Promise<void> {
  for (const guest of guests) {
    await guest.pasteLink(await host.createInvite());
    await guest.button('Add contact').click();
  }
  for (const guest of guests) {
    await expect(host.contact(guest.name)).toBeVisible(PATIENT);
    await expect(guest.dialog('You are now contacts')).toBeVisible(PATIENT);
    await guest.button('Close').click();
  }
}
