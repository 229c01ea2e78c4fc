/** What the residents do in each lap. Every errand checks its outcome, and removes what it stored, but for history. */
import { randomBytes } from 'node:crypto';
import { expect } from '@playwright/test';
import type { Cast } from '../support/cast.ts';
import { meet, PATIENT, Writer } from '../support/chat.ts';
import { listedAs } from '../support/directory.ts';
import type { MailUser } from '../support/mail.ts';
import type { Viewer } from '../support/viewer.ts';
import type { Stage } from './stage.ts';

const TALK_MS = 8000;
const MOST_REDIALS = 2;
const GOODBYE_MS = 15_000;
const SPAM = 'WINNER!!! Claim your FREE prize now. Click here for cash, guaranteed!';

/** Like `Writer.choose`, but with no file chooser, for which Playwright would keep the whole screen in memory. */
async function give(user: MailUser, button: string, name: string, content: Buffer): Promise<void> {
  await user
    .button(button)
    .locator('+ input')
    .evaluate(
      (input: HTMLInputElement, file) => {
        const chosen = new DataTransfer();
        const bytes = Uint8Array.from(atob(file.base64), (character) => character.charCodeAt(0));
        chosen.items.add(new File([bytes], file.name));
        input.files = chosen.files;
        input.dispatchEvent(new Event('change'));
      },
      { name, base64: content.toString('base64') },
    );
}

/** On a starved machine a call can fail to connect. It is then made again, and this returns how often. */
export async function call(caller: MailUser, callee: MailUser, name: string): Promise<number> {
  const both = (phase: 'talking' | 'idle'): Promise<unknown> =>
    Promise.all([caller.expectPhase(phase), callee.expectPhase(phase)]);
  for (let failures = 0; ; failures++) {
    try {
      await caller.call(name);
      await callee.answer();
      await both('talking');
    } catch (error) {
      if (failures === MOST_REDIALS) throw error;
      await both('idle');
      continue;
    }
    await caller.page.waitForTimeout(TALK_MS);
    await caller.hangUp();
    // The goodbye is said for five ticks, all of which such a machine can miss.
    await callee.expectPhase('idle', GOODBYE_MS).catch(() => callee.hangUp());
    await both('idle');
    return failures;
  }
}

export async function chat(writer: MailUser, reader: MailUser, lap: number, group?: string): Promise<void> {
  const name = `note-${lap}.bin`;
  await Promise.all([writer.open(group ?? reader.name), reader.open(group ?? writer.name)]);
  await give(writer, 'Attach a picture or file', name, randomBytes(300));
  await writer.button('Send').click();
  await reader.write(`Lap ${lap}.`);
  await expect(reader.message(name)).toBeVisible(PATIENT);
  await expect(writer.message(`Lap ${lap}.`)).toBeVisible(PATIENT);
}

export async function writeToEcho(user: MailUser, lap: number): Promise<void> {
  await user.open('Echo');
  await user.write(`Lap ${lap}?`);
  await expect(user.message(`Lap ${lap}?`)).toHaveCount(2, PATIENT);
}

async function readAndDelete(user: MailUser, subject: string): Promise<void> {
  await user.read(subject);
  await user.button('Delete').click();
  await user.button('Delete mail').click();
  await expect(user.page.locator('.mails').getByText(subject, { exact: true })).toBeHidden();
}

/** One mail is encrypted by its sender, and one is spam from outside. Both pass the private filter. */
export async function mail(stage: Stage, sender: MailUser, reader: MailUser): Promise<void> {
  await Promise.all([sender.show('Mail'), reader.show('Mail'), stage.deliver(reader.address, 'Prize', SPAM)]);
  await sender.button('Write').click();
  await sender.page.getByLabel('To', { exact: true }).fill(reader.address);
  await sender.page.getByLabel('Subject').fill('Lunch');
  await sender.page
    .getByLabel('Message', { exact: true })
    .fill('Are we still meeting for lunch on Tuesday? I can bring the notes.');
  await give(sender, 'Attach', 'notes.bin', randomBytes(200_000));
  await expect(sender.button('Remove notes.bin')).toBeVisible();
  await sender.button('Send').click();
  await sender.showFolder('Sent');
  await readAndDelete(sender, 'Lunch');
  await reader.receive(1);
  await readAndDelete(reader, 'Lunch');
  await reader.showFolder('Spam');
  await readAndDelete(reader, 'Prize');
}

/** Checks a book of new addresses and one that is listed, and then forgets it, so that every lap pays in full. */
export async function discover(user: MailUser, lap: number): Promise<void> {
  const addresses = [listedAs(0), ...Array.from({ length: 63 }, (_, at) => `lap${lap}.${at}@example.net`)];
  await user.show('Contacts');
  await user.button('People you know').click();
  const rows = addresses.map((address, at) => `Friend ${at},${address}`);
  await give(user, 'Choose an address book', 'book.csv', Buffer.from(['Name,Email', ...rows].join('\n')));
  await user.button('See who is here').click();
  await expect(user.page.getByText('Found 1 of 64.')).toBeVisible(PATIENT);
  await user.button('Forget checks').click();
  await user.button('Forget').click();
}

/** Resolves once the film plays. Its download goes on meanwhile. */
export async function startFilm(viewer: Viewer): Promise<void> {
  await viewer.show('Films');
  await viewer.pick('Amber Evening');
  await viewer.watch();
  await expect.poll(async () => (await viewer.state()).time, PATIENT).toBeGreaterThan(2);
}

export async function removeFilm(viewer: Viewer): Promise<void> {
  await viewer.show('Films');
  await expect(viewer.download).toBeHidden({ timeout: 120_000 });
  const back = viewer.button('All films');
  if (await back.isVisible()) await back.click();
  await viewer.pick('Amber Evening', 'On this device');
  await viewer.button('Remove').click();
  await viewer.dialog('Remove it from this device?').getByRole('button', { name: 'Remove' }).click();
  await expect(viewer.titles('On this device')).toHaveCount(0);
}

/** Somebody new arrives, meets the host, writes, and deletes their account. The host then removes them. */
export async function visit(cast: Cast, url: string, host: MailUser, lap: number): Promise<void> {
  const guest = new Writer((await cast.user()).page);
  await guest.arrive(url, `Guest ${lap}`);
  await meet(host, guest);
  await Promise.all([guest.open(host.name), host.open(guest.name)]);
  await guest.write('Just passing.');
  await expect(host.message('Just passing.')).toBeVisible(PATIENT);
  await guest.show('Settings');
  await guest.button('Delete account').click();
  await guest.button('Delete everything').click();
  await expect(guest.button('Get started')).toBeVisible(PATIENT);
  await guest.page.context().close();
  await host.openContact(guest.name);
  await host.button('Remove contact').click();
  await host.button('Remove').click();
  await expect(host.contact(guest.name)).toBeHidden();
}
