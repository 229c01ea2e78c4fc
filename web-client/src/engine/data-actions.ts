/** Exporting, importing and deleting an identity. Its secrets leave this Worker only under the passphrase. */
import { equalBytes } from '@noble/ciphers/utils.js';
import { Engine } from '@sotto/shared/engine';
import { Refusal } from '@sotto/shared/errors';
import { HEAD_KEY, takeOver } from '@sotto/shared/messages/head';
import { FILE_PREFIX } from '@sotto/shared/messages/store';
import type { Pir } from '@sotto/shared/pir';
import {
  type Belongings,
  checkExportSize,
  checkPassphrase,
  openExport,
  packExport,
  sealExport,
} from '@sotto/shared/portable/export-file';
import { transfer } from 'comlink';
import { checkPortableMail, MailStore } from '../mail/store.ts';
import type { IdentityStore } from '../storage/identity-store.ts';

/** What an export holds, for the user to agree to. */
export interface ImportView {
  readonly name: string;
  readonly contacts: number;
  readonly exportedAtMs: number;
  /** It is a copy of the identity that is running here. */
  readonly sameIdentity: boolean;
  /** It belongs to another server than the identity that is running here. */
  readonly otherServer: boolean;
}

export interface DataActions {
  /** With `moving`, this device goes offline for good. */
  exportAll(passphrase: string, moving: boolean): Promise<Uint8Array>;
  /** Opens and checks the file, and changes nothing. */
  inspectImport(file: Blob, passphrase: string): Promise<ImportView>;
  /** Puts what was last inspected in the place of this identity. Reload the page afterwards. */
  confirmImport(): Promise<void>;
  cancelImport(): Promise<void>;
  /** Erases the account from the server, and then the identity from this browser. Reload the page afterwards. */
  deleteAccount(): Promise<void>;
}

export interface DataPorts {
  readonly slot: number;
  readonly engine: Engine;
  readonly store: IdentityStore;
  readonly pir: Pir;
  /** Takes the engine offline, and runs a change that ends its identity. */
  endIdentity(change: () => Promise<void>): Promise<void>;
}

const FAREWELL_MS = 3000;
const sleep = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

export function dataActionsOn({ slot, engine, store, pir, endIdentity }: DataPorts): DataActions {
  let inspected: Belongings | undefined;

  async function gather(retire: boolean): Promise<Uint8Array> {
    const identity = await engine.snapshot(retire);
    const records = await store.records({ attachments: true });
    const mail = await MailStore.using(slot, (mailStore) => mailStore.portable());
    return packExport({ ...identity, records, ...(mail.size > 0 && { mail }), exportedAtMs: Date.now() });
  }

  /** Stretching a passphrase holds up the thread that codes speech. */
  function refuseInCall(): void {
    if (engine.call.phase !== 'idle') throw new Refusal('Finish your call first.');
  }

  /** An import goes by this device's time, and one in the future would keep the identity silent until then. */
  function refuseUncheckedClock(): void {
    const { connection } = engine.view;
    if (connection.status === 'halted' && connection.halt.reason === 'clock')
      throw new Refusal('This device’s clock is wrong. Set its date and time, reload, and import again.');
    if (connection.status === 'offline' || connection.status === 'connecting')
      throw new Refusal('Go online first, so that Sotto can check this device’s clock.');
  }

  return {
    async exportAll(passphrase, moving) {
      refuseInCall();
      checkPassphrase(passphrase);
      // Whatever can be refused is tried before this device is retired.
      const packed = await gather(false);
      const file = await sealExport(moving ? await gather(true) : packed, passphrase);
      return transfer(file, [file.buffer]);
    },
    async inspectImport(file, passphrase) {
      inspected = undefined;
      refuseInCall();
      checkExportSize(file.size);
      const bytes = await file.arrayBuffer().catch(() => {
        throw new Refusal('That file can’t be read. Choose it again.');
      });
      const belongings = await openExport(new Uint8Array(bytes), passphrase);
      tryOut(belongings, pir);
      if (belongings.mail) checkPortableMail(belongings.mail);
      const { vault: present } = await store.load(Date.now());
      const { name, contacts, seed, serverKey } = belongings.vault;
      inspected = belongings;
      return {
        name,
        contacts: contacts.filter(({ echo }) => !echo).length,
        exportedAtMs: belongings.exportedAtMs,
        sameIdentity: equalBytes(seed, present.seed),
        otherServer: !!serverKey && !!present.serverKey && !equalBytes(serverKey, present.serverKey),
      };
    },
    async confirmImport() {
      if (!inspected) throw new Refusal('Choose the file again.');
      refuseUncheckedClock();
      const { vault, records, reservedUntilMs, mail: exported } = inspected;
      const mail = equalBytes(vault.seed, (await store.load(Date.now())).vault.seed)
        ? await MailStore.using(slot, (mailStore) => mailStore.keptWith(exported)).catch(() => exported)
        : exported;
      // The identity that the first screen made has a slot on the server, which nobody could free later.
      if (!engine.view.name)
        await Promise.race([engine.deleteAccount().catch(() => undefined), sleep(FAREWELL_MS)]);
      await endIdentity(async () => {
        // This device may have run the same identity since the file was made.
        const own = await store.load(Date.now());
        takeOver(records, Date.now(), await store.read(HEAD_KEY));
        await store.replace(vault, Math.max(reservedUntilMs, own.reservedUntilMs, Date.now()), records);
      });
      if (mail) await MailStore.using(slot, (mailStore) => mailStore.write(mail));
    },
    async cancelImport() {
      inspected = undefined;
    },
    async deleteAccount() {
      await engine.deleteAccount();
      await endIdentity(() => store.erase());
    },
  };
}

/** Starts an engine on a copy, so that no import leaves a page that can't start. */
function tryOut({ vault, reservedUntilMs, records }: Belongings, pir: Pir): void {
  const ignore = async (): Promise<undefined> => undefined;
  try {
    const copy = structuredClone(new Map([...records].filter(([key]) => !key.startsWith(FILE_PREFIX))));
    takeOver(copy, Date.now());
    const store = { save: ignore, saveReservation: ignore, read: ignore, write: ignore };
    const messaging = { store, records: copy, command: ignore, pause: ignore, arrived: ignore };
    const ports = { command: ignore, changed: ignore, heard: ignore, failed: ignore };
    void new Engine(vault, reservedUntilMs, { ...ports, pir, store, messaging, wallMs: Date.now }).view;
  } catch (error) {
    throw error instanceof Refusal
      ? error
      : new Refusal('What is in this file is damaged. Make a new export.');
  }
}
