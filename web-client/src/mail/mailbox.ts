/** Joins keys, folders, drafts and the receiver into the actions that the screen has, and says when its view changes. */
import { Refusal } from '@sotto/shared/errors';
import { isMailName } from '@sotto/shared/mail/address';
import type { MailAccount } from '@sotto/shared/mail/api';
import { type MailClient, MailRefusal } from '@sotto/shared/mail/client';
import type { MailFilter } from '@sotto/shared/mail/filter/api';
import { MAX_STORED_MAIL_BYTES } from '@sotto/shared/mail/mime/limits';
import type { OwnMailKey } from '@sotto/shared/mail/pgp/keys';
import { MAX_KEY_FILE_BYTES } from '@sotto/shared/mail/pgp/limits';
import { checkPassphrase } from '@sotto/shared/portable/export-file';
import type { Desk, Presented } from './desk.ts';
import { Drafts, forwardOf, replyTo } from './drafts.ts';
import { Folders } from './folders.ts';
import { Keyring } from './keyring.ts';
import { type Clock, Receiver } from './receiver.ts';
import { sendDraft } from './sending.ts';
import type { MailStore } from './store.ts';
import type { MailActions, MailView, ShownMail } from './types.ts';

export interface MailboxPorts {
  readonly api: Pick<MailClient, keyof MailClient>;
  readonly filter: MailFilter;
  readonly desk: Desk;
  readonly store: MailStore;
  readonly clock: Clock;
  changed(): void;
}

export interface Mailbox {
  readonly actions: MailActions;
  view(): MailView;
}

async function bytesOf(file: Blob): Promise<Uint8Array> {
  const buffer = await file.arrayBuffer().catch(() => {
    throw new Refusal('That file can’t be read. Choose it again.');
  });
  return new Uint8Array(buffer);
}

/** One byte past the limit is enough to be refused. */
const keyFile = (file: Blob): Promise<Uint8Array> => bytesOf(file.slice(0, MAX_KEY_FILE_BYTES + 1));

export async function openMailbox(ports: MailboxPorts): Promise<Mailbox> {
  const { api, filter, desk, store, clock, changed } = ports;
  let [online, revision] = [false, 0];
  let account: MailAccount | undefined;
  let problem: string | undefined;
  let checking: Promise<void> | undefined;

  const keyring = await Keyring.load({ store, desk, changed });
  const drafts = await Drafts.load(store, changed);
  const folders = await Folders.load(store, () => {
    revision++;
    changed();
  });
  const receiver = new Receiver({ api, filter, desk, store, folders, keyring, clock, online: () => online });
  await desk.ready();
  receiver.describe(({ summary }) => !summary);

  function requireOnline(): void {
    if (!online) throw new Refusal('You are offline. Go online, and try again.');
  }

  async function checkOnce(): Promise<void> {
    folders.awaitVerdicts = !receiver.obstacle;
    try {
      account = await api.account();
      const { address, fingerprint } = account;
      // The answer to a claim may have been lost.
      if (
        !keyring.head.address &&
        address &&
        keyring.head.keys.some((key) => key.fingerprint === fingerprint)
      )
        await keyring.changeHead({ address, fingerprint: fingerprint ?? undefined });
      changed();
      if (keyring.head.address && address) await receiver.check();
      problem = undefined;
    } catch (error) {
      problem = (error instanceof Refusal ? error : new MailRefusal('unavailable')).message;
    }
    folders.awaitVerdicts = false;
    checking = undefined;
    revision++;
    changed();
  }

  async function check(): Promise<void> {
    if (online) checking ??= checkOnce();
    await checking;
  }

  /** The key is saved first: once the server has it, mail may be encrypted to it. */
  async function publish(address: string, key: OwnMailKey, ...earlier: OwnMailKey[]): Promise<void> {
    requireOnline();
    await keyring.addOwn([key, ...earlier]);
    account = await api.claim(address.slice(0, address.lastIndexOf('@')), key.publicKey);
    await keyring.changeHead({ address, fingerprint: key.fingerprint });
    receiver.describe(
      ({ summary, bytes }) => summary?.problem !== undefined && bytes <= MAX_STORED_MAIL_BYTES,
    );
    void check();
  }

  /** The key has no name in it, since the server is not told the user's. */
  async function publishNew(address: string): Promise<void> {
    await publish(address, await desk.generateMailKey({ name: '', address }));
  }

  function ownAddress(): string {
    const address = keyring.head.address ?? account?.address;
    if (!address) throw new MailRefusal('no-address');
    return address;
  }

  async function present(id: string): Promise<Presented> {
    const sender = folders.get(id).summary.from?.address;
    return desk.present(
      await folders.stored(id),
      keyring.privateKeys,
      sender,
      keyring.verifying(sender ?? ''),
    );
  }

  async function show(id: string): Promise<ShownMail> {
    const { bytes, summary } = folders.get(id);
    const { mail, signature, offeredKeys, ...rest } = await present(id);
    const { from, to, cc, subject, date, text, attachments } = mail;
    const sender = from?.address ?? '';
    // A renewal that fails leaves the pinned key as it was.
    for (const key of offeredKeys) await keyring.renew(sender, key).catch(() => undefined);
    const unheld = offeredKeys.filter(({ fingerprint }) => !keyring.holds(sender, fingerprint));
    const signer = unheld.find(
      (key) => signature.state === 'valid' && key.fingerprint === signature.fingerprint,
    );
    const shown = { from, to, cc, subject, date, text, attachments };
    return {
      ...rest,
      ...shown,
      problem: bytes > MAX_STORED_MAIL_BYTES ? summary.problem : rest.problem,
      signature: keyring.judge(sender, signature),
      newKey: sender === keyring.head.address ? undefined : (signer ?? unheld[0]),
    };
  }

  const actions: MailActions = {
    async setOnline(now) {
      if (online === now) return;
      online = now;
      if (online) void check();
      else filter.hangUp();
    },
    check,
    async claim(typed) {
      requireOnline();
      account = await api.account();
      const name = typed.trim().toLowerCase().replace(`@${account.domain}`, '');
      if (!isMailName(name)) throw new MailRefusal('bad-name');
      if (account.address) throw new MailRefusal('has-address');
      // Keys from earlier tries were never published.
      if (!keyring.head.address) await keyring.changeHead({ keys: [] });
      await publishNew(`${name}@${account.domain}`);
    },

    list: (folder, words, most) => folders.list(folder, words, most),
    async open(id) {
      const shown = await show(id);
      if (!folders.get(id).read) await folders.change(id, { read: true });
      return { ...shown, record: folders.get(id) };
    },
    record: async (id) => folders.find(id),
    original: async (id) => (await folders.stored(id)).raw,
    overrule: (id, overruled) => folders.change(id, { overruled }),
    emptySpam: async () => folders.remove((await folders.list('spam', '', Infinity)).map(({ id }) => id)),
    remove: (id) => folders.remove([id]),
    async clearServer() {
      requireOnline();
      await api.remove((await api.list()).map(({ id }) => id).filter((id) => folders.knows(id)));
      account = await api.account();
      changed();
    },
    async setTopics(topicsOn) {
      await keyring.changeHead({ topicsOn });
      if (!topicsOn) await filter.dropTopicModel();
    },

    newDraft: (to = '') => drafts.create({ to }),
    async answer(id, how) {
      const opened = await present(id);
      if (how === 'forward') return drafts.create(forwardOf(opened), opened.mail.attachments);
      return drafts.create(replyTo(opened, ownAddress(), how === 'reply-all'));
    },
    saveDraft: (id, text) => drafts.change(id, text),
    async attach(id, file) {
      drafts.checkRoom(id, [file.size]);
      await drafts.attach(id, [{ name: file.name, type: file.type, content: await bytesOf(file) }]);
    },
    detach: async (id, fileId) => drafts.detach(id, fileId),
    discardDraft: (id) => drafts.discard(id),
    async send(id, shownName, unencryptedFor) {
      requireOnline();
      return sendDraft({ api, desk, drafts, folders, keyring }, id, shownName, unencryptedFor);
    },

    newOwnKey: async () => publishNew(ownAddress()),
    async importOwnKey(file, passphrase) {
      // A browser that has no key yet goes on with the one that correspondents have.
      const preferred = keyring.head.address ? undefined : (account?.fingerprint ?? undefined);
      const choice = { held: keyring.privateKeys, preferred };
      const keys = await desk.importOwnKeys(await keyFile(file), passphrase, ownAddress(), choice);
      await publish(ownAddress(), ...keys);
    },
    async publishOwnKey() {
      const { address, ...key } = keyring.own();
      await publish(address, key);
    },
    async exportOwnKeys(passphrase) {
      checkPassphrase(passphrase);
      const locked = await Promise.all(keyring.privateKeys.map((key) => desk.exportOwnKey(key, passphrase)));
      return locked.join('');
    },
    exportPublicKey: async () => keyring.own().publicKey,
    inspectKeys: async (file) => desk.readPublicKeys(await keyFile(file)),
    acceptKey: (address, key, source) => keyring.accept(address, key, source),
    declineOffer: (address) => keyring.decline(address),
    forgetKey: (address) => keyring.forget(address),
  };

  function view(): MailView {
    const { address, fingerprint, topicsOn } = keyring.head;
    const unready = account ? (account.address ? 'no-key' : 'no-address') : 'asking';
    return {
      stage: address ? 'ready' : unready,
      address: address ?? account?.address ?? undefined,
      fingerprint,
      account,
      problem,
      filter: receiver.status,
      filterObstacle: receiver.obstacle,
      topicsOn,
      ...folders.counts(),
      drafts: drafts.all,
      correspondents: keyring.correspondents,
      revision,
    };
  }

  return { actions, view };
}
