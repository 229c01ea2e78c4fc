/** A person at the page. It finds things by role and label, as a screen reader would. */
import { expect, type Locator, type Page } from '@playwright/test';
import type { CallView, ConnectionView } from '@sotto/shared/view';

/** Connecting, ringing and answering each wait for a round or two, on a machine that may be busy. */
const NETWORK_TIMEOUT_MS = 30_000;

/** A server whose messages are so slow that a reply carried by hand always arrives first. */
export const BY_HAND: readonly string[] = ['--no-echo', '--message-round-ms', '60000'];

export type Screen =
  'Messages' | 'Mail' | 'Contacts' | 'Recent' | 'Films' | 'What the server sees' | 'Settings';

export class User {
  readonly page: Page;
  /** The name given to `arrive` or `chooseName`. */
  name = '';

  constructor(page: Page) {
    this.page = page;
  }

  /** The element that carries `data-call-phase` and `data-connection`. */
  get root(): Locator {
    return this.page.locator('[data-stage]');
  }

  button(name: string): Locator {
    return this.page.getByRole('button', { name, exact: true });
  }

  dialog(name: string | RegExp): Locator {
    return this.page.getByRole('dialog', { name, exact: true });
  }

  /** A row of the Contacts screen. */
  contact(name: string): Locator {
    return this.page
      .getByRole('list', { name: 'Contacts' })
      .getByRole('listitem')
      .filter({ has: this.page.getByText(name, { exact: true }) });
  }

  /** A first visit, until online. */
  async arrive(url: string, name: string): Promise<void> {
    await this.page.goto(url);
    await this.chooseName(name);
  }

  /** From the welcome screen until online. */
  async chooseName(name: string): Promise<void> {
    await this.giveName(name);
    await this.expectConnection('online');
  }

  /** Leaves the welcome screen, whatever the state of the connection. */
  async giveName(name: string): Promise<void> {
    this.name = name;
    await this.page.getByLabel('Your name').fill(name);
    await this.button('Get started').click();
    await expect(this.page.getByRole('navigation')).toBeVisible({ timeout: NETWORK_TIMEOUT_MS });
  }

  /** Until online again. */
  async reload(): Promise<void> {
    await this.page.reload();
    await this.expectConnection('online');
  }

  /** Opens an address in another tab of the same browser profile. */
  async openTab(url: string): Promise<User> {
    const page = await this.page.context().newPage();
    await page.goto(url);
    return new User(page);
  }

  /** Erases the identity, which leads back to the welcome screen. */
  async erase(): Promise<void> {
    await this.show('Settings');
    await this.button('Erase identity').click();
    await this.button('Erase everything').click();
    await expect(this.button('Get started')).toBeVisible();
  }

  async show(screen: Screen): Promise<void> {
    await this.page.getByRole('navigation').getByRole('button', { name: screen }).click();
  }

  async createInvite(): Promise<string> {
    await this.show('Contacts');
    await this.button('Invite someone').click();
    return this.#takeLink('Invite link');
  }

  /** Pastes a link, and leaves open whatever the page says about it. */
  async pasteLink(link: string): Promise<void> {
    await this.show('Contacts');
    await this.button('Open a link').click();
    await this.page.getByLabel('Paste an invite or a reply').fill(link);
    await this.button('Continue').click();
  }

  /** Resolves with the reply link. */
  async acceptInvite(link: string): Promise<string> {
    await this.pasteLink(link);
    return this.confirmInvite();
  }

  /** Accepts the invite that the page is asking about, and resolves with the reply link. */
  async confirmInvite(): Promise<string> {
    await this.button('Add contact').click();
    const byHand = this.button('Send it yourself');
    await expect(byHand.or(this.dialog('Send your reply yourself'))).toBeVisible();
    if (await byHand.isVisible()) await byHand.click();
    return this.#takeLink('Reply link');
  }

  async acceptReply(link: string): Promise<void> {
    await this.pasteLink(link);
    await this.confirmReply();
  }

  /** Accepts the reply that the page is asking about. */
  async confirmReply(): Promise<void> {
    await this.button('Add contact').click();
    await expect(this.page.getByRole('dialog')).toBeHidden();
  }

  /** Opens a contact's details, and resolves with their dialog. */
  async openContact(name: string): Promise<Locator> {
    await this.show('Contacts');
    await this.contact(name).getByText(name, { exact: true }).click();
    return this.dialog(name);
  }

  /** Makes a group of the user and two or three contacts. `call(name)` then rings them all. */
  async createGroup(name: string, members: readonly string[]): Promise<void> {
    await this.show('Contacts');
    await this.button('New group').click();
    const dialog = this.dialog('New group');
    for (const member of members) await dialog.getByRole('checkbox', { name: member, exact: true }).check();
    await dialog.getByLabel('Group name').fill(name);
    await this.button('Create').click();
    await expect(dialog).toBeHidden();
  }

  /** Like `answer`, `decline` and `hangUp`, it resolves on the click. Follow it with `expectPhase`. */
  async call(name: string): Promise<void> {
    const button = this.button(`Call ${name}`);
    if (!(await button.isVisible())) await this.show('Contacts');
    await button.click();
  }

  async tryEcho(): Promise<void> {
    await this.show('Contacts');
    await this.button('Try a call with Echo').click();
  }

  async answer(): Promise<void> {
    await this.button('Answer').click({ timeout: NETWORK_TIMEOUT_MS });
  }

  async decline(): Promise<void> {
    await this.button('Decline').click({ timeout: NETWORK_TIMEOUT_MS });
  }

  async hangUp(): Promise<void> {
    await this.button('Hang up').click();
  }

  async setMuted(muted: boolean): Promise<void> {
    const toggle = this.page.getByRole('button', { name: /^(Mute|Unmute)$/ });
    const wanted = muted ? 'Unmute' : 'Mute';
    if ((await toggle.textContent()) !== wanted) await toggle.click();
    await expect(toggle).toHaveText(wanted);
  }

  /** Waits until it is so. During a call, it agrees to end the call. */
  async setOnline(online: boolean): Promise<void> {
    const toggle = this.page.getByRole('switch', { name: 'Online' });
    if ((await toggle.isChecked()) !== online) {
      await toggle.click();
      if (await this.button('Go offline').isVisible()) await this.button('Go offline').click();
    }
    await this.expectConnection(online ? 'online' : 'offline');
  }

  async expectPhase(phase: CallView['phase'], timeout: number = NETWORK_TIMEOUT_MS): Promise<void> {
    await expect(this.root).toHaveAttribute('data-call-phase', phase, { timeout });
  }

  async expectConnection(
    status: ConnectionView['status'],
    timeout: number = NETWORK_TIMEOUT_MS,
  ): Promise<void> {
    await expect(this.root).toHaveAttribute('data-connection', status, { timeout });
  }

  async #takeLink(label: string): Promise<string> {
    const link = await this.page.getByRole('textbox', { name: label }).inputValue();
    await this.button('Close').click();
    return link;
  }
}

/** Somebody new, with a browser profile of their own, named and online. */
export async function newcomer(cast: { user(): Promise<User> }, url: string, name: string): Promise<User> {
  const user = await cast.user();
  await user.arrive(url, name);
  return user;
}

/** Makes two users each other's contacts: `a` invites, and `b`'s reply is carried by hand, which is quicker. */
export async function befriend(a: User, b: User): Promise<void> {
  await a.acceptReply(await b.acceptInvite(await a.createInvite()));
}
