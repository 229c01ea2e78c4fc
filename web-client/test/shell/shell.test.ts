/** Which tab runs which identity, and where links end up. */
import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { Browser, type Tab } from './browser.ts';

const INVITE = { kind: 'invite', code: 'invite.one' } as const;
const REPLY = { kind: 'reply', code: 'reply.one' } as const;
const PATIENCE = { timeout: 30_000 };

const channels: BroadcastChannel[] = [];
vi.stubGlobal(
  'BroadcastChannel',
  class extends BroadcastChannel {
    constructor(name: string) {
      super(name);
      channels.push(this);
    }
  },
);

let browser: Browser;
beforeEach(() => {
  browser = new Browser();
});
afterEach(() => {
  for (const channel of channels.splice(0)) channel.close();
});

async function reach(tab: Tab, stage: object): Promise<Tab> {
  await expect.poll(() => tab.shell.stage.value, PATIENCE).toMatchObject(stage);
  return tab;
}

const openFirst = (): Promise<Tab> => reach(browser.open(), { name: 'active', slot: 0 });
const openAnother = (): Promise<Tab> => reach(browser.open(), { name: 'standby', slot: 0 });

async function openSeparate(): Promise<Tab> {
  const tab = await openAnother();
  await tab.shell.becomeSeparate();
  return tab;
}

it('starts no session in a second tab until the first closes', async () => {
  const first = await openFirst();
  const second = await openAnother();
  expect(second.started).toEqual([]);
  first.close();
  await reach(second, { name: 'active', slot: 0 });
});

it('gives a separate identity the lowest free slot, and keeps it over a reload', async () => {
  await openFirst();
  const [one, two] = [await openSeparate(), await openSeparate()];
  expect([one.started, two.started]).toEqual([[1], [2]]);
  one.close();
  two.close();
  await reach(browser.open(two.storage), { name: 'active', slot: 2 });
  expect((await openSeparate()).started).toEqual([1]);
});

it('leaves the first slot free once a tab has chosen to be separate', async () => {
  const first = await openFirst();
  const second = await openSeparate();
  first.close();
  await openFirst();
  expect(second.started).toEqual([1]);
});

it('hands an invite over only when asked, and only to its own identity', async () => {
  const first = await openFirst();
  const separate = await openSeparate();
  const { shell } = await openAnother();
  shell.openLink(INVITE);
  expect(shell.delivery.value).toBeUndefined();
  await shell.handOver();
  expect(shell.delivery.value?.verdict).toEqual({ taken: true });
  expect([first, separate].map((tab) => tab.shell.link.value)).toEqual([INVITE, undefined]);
  expect(shell.link.value).toBeUndefined();
});

it('keeps an invite for the separate identity', async () => {
  await openFirst();
  const { shell } = await openAnother();
  shell.openLink(INVITE);
  await shell.becomeSeparate();
  expect(shell.link.value).toEqual(INVITE);
});

it.each(['a new tab', 'the wrong active tab'])(
  'sends a reply from %s to the holder of its invite',
  async (from) => {
    const first = await openFirst();
    const separate = await openSeparate();
    browser.awaitedReplies.set(1, REPLY.code);
    const opener = from === 'a new tab' ? browser.open() : first;
    opener.shell.openLink(REPLY);
    await expect.poll(() => opener.shell.delivery.value?.verdict, PATIENCE).toEqual({ taken: true });
    expect([first, separate].map((tab) => tab.shell.link.value)).toEqual([undefined, REPLY]);
  },
);

it('keeps a reply that no tab wants, and says why', async () => {
  await openFirst();
  const { shell } = await openAnother();
  shell.openLink(REPLY);
  await expect
    .poll(() => shell.delivery.value?.verdict, PATIENCE)
    .toEqual({ taken: false, reason: 'No such invite.' });
  expect(shell.link.value).toEqual(REPLY);
});

it('shows why a session could not start', async () => {
  const tab = browser.open(undefined, { startSession: () => Promise.reject(new Error('Storage is full.')) });
  await reach(tab, { name: 'failed', message: 'Storage is full.' });
});

it('starts nothing where the browser falls short', async () => {
  const tab = browser.open(undefined, { findObstacle: async () => ({ kind: 'insecure' }) });
  await reach(tab, { name: 'blocked' });
  expect(tab.started).toEqual([]);
});
