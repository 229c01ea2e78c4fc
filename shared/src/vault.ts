/** All that an identity keeps on its device, as one record that is replaced whole. */
import { randomBytes } from './bytes.ts';
import { type Chain, dayOf } from './contacts/chain.ts';
import { Refusal } from './errors.ts';
import type { CallRecord } from './view.ts';

const VAULT_VERSION = 1;

/** What one exchange of links leaves. */
export interface Pair {
  /** Which side of the exchange we were. It tells the two directions' keys apart. */
  readonly role: 'inviter' | 'replier';
  readonly chain: Chain;
}

/** What an exchange leaves for messages. It is erased once their channel has been made from it. */
export interface Handover {
  readonly secret: Uint8Array;
  readonly day: number;
  /** Their row in the backlog, and what they call themselves. */
  readonly slot: number;
  readonly name: string;
  /** If we replied, the invite's secret, with which the reply travels by itself. */
  readonly inviteSecret?: Uint8Array | undefined;
}

export interface Contact extends Pair {
  /** Their identity key, in base64url. */
  readonly id: string;
  readonly name: string;
  /** The invite that made this contact, so that opening it again changes nothing. */
  readonly inviteId: Uint8Array;
  /**
   * The exchange before, which is still listened to until they are heard on the newest. Two people who invite
   * each other at once finish the two exchanges in opposite orders.
   */
  readonly former?: Pair;
  readonly safetyNumber: string;
  readonly verified: boolean;
  readonly echo: boolean;
  readonly reply?: string;
  readonly handover?: Handover;
}

export interface Group {
  readonly id: string;
  /** With the members, it gives the id. */
  readonly salt: Uint8Array;
  readonly name: string;
  /** By seat, the start of each member's contact id. */
  readonly members: readonly string[];
  /** Our own. */
  readonly seat: number;
  /** The seats of those who may not have the group's key yet. */
  readonly unseen: readonly number[];
  readonly chain: Chain;
}

export interface PendingInvite {
  readonly id: string;
  readonly code: string;
  readonly createdAtMs: number;
  /** The one-time secret key. It is erased with the invite. */
  readonly secret: Uint8Array;
  /** It was sent with a knock, and only this person's reply is taken. */
  readonly knock?: {
    readonly handle: string;
    readonly identityId: string;
    readonly name: string;
    /** They were found by contact discovery, and `handle` is what the user knows them by. */
    readonly match?: true;
  };
}

export interface Vault {
  readonly version: typeof VAULT_VERSION;
  /** The account key and the identity key come from this. No key that protects the past does. */
  readonly seed: Uint8Array;
  /** The server that this identity belongs to, from its first connection on. */
  readonly serverKey?: Uint8Array;
  /** Its row in that server's backlog. A client without messages has none. */
  readonly slot?: number;
  readonly name: string;
  /** Cover tokens come from a chain too, or a stolen device would tell which past tokens were real. */
  readonly cover: Chain;
  readonly contacts: readonly Contact[];
  readonly groups: readonly Group[];
  readonly invites: readonly PendingInvite[];
  /** Newest first. */
  readonly history: readonly CallRecord[];
  readonly unseenMissed: number;
}

/** Where a vault lasts. A promise resolves once the write would survive a crash. */
export interface VaultStore {
  save(vault: Vault): Promise<void>;
  /** See `RoundGuard`. This is written every round, so it is kept apart from the vault. */
  saveReservation(untilMs: number): Promise<void>;
}

export function newVault(nowMs: number): Vault {
  return {
    version: VAULT_VERSION,
    seed: randomBytes(32),
    name: '',
    cover: { day: dayOf(nowMs) - 1, key: randomBytes(32) },
    contacts: [],
    groups: [],
    invites: [],
    history: [],
    unseenMissed: 0,
  };
}

/** Checks the version of a stored record. Migrations from older versions belong here. */
export function openVault(stored: unknown): Vault {
  const version = (stored as { version?: unknown } | null)?.version;
  if (version === VAULT_VERSION && isWhole(stored as Partial<Vault>)) return stored as Vault;
  throw new Refusal(
    typeof version === 'number' && version > VAULT_VERSION
      ? 'This identity was saved by a newer version of Sotto. Update Sotto to open it; nothing was changed.'
      : 'The saved identity is damaged, and was left as it is.',
  );
}

function isWhole({ seed, name, cover, contacts, groups, invites, history }: Partial<Vault>): boolean {
  const keys = [seed, cover?.key].every((key) => key?.length === 32);
  return keys && typeof name === 'string' && [contacts, groups, invites, history].every(Array.isArray);
}
