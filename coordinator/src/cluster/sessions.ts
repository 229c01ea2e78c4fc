/**
 * One service's connections, as part of a cluster. Nodes tell each other which account has connected when, as
 * entries of `accountKey[32]` and `timeMs u48`, and each ends a connection of its own that is older.
 */

import { ByteReader, FormatError, pack, u48 } from '@sotto/shared/bytes';
import { CLOSE } from '@sotto/shared/wire/frames';
import type { Member, Peer, Service } from '../connections/service.ts';
import { Rejection } from '../connections/transport.ts';
import { toHex } from '../hex.ts';
import type { Link } from './link.ts';

const KEY_BYTES = 32;
const CLAIM_BYTES = KEY_BYTES + 6;
const CLAIMS_PER_MESSAGE = 4096;
const CUT_OFF = 'this server is cut off from its cluster';

interface Claim {
  readonly peer: Peer;
  readonly timeMs: number;
}

export class Sessions {
  readonly #link: Link;
  readonly #subject: string;
  readonly #peers = new Set<Peer>();
  /** By account. */
  readonly #claims = new Map<string, Claim>();

  constructor(link: Link, name: string) {
    this.#link = link;
    this.#subject = `sotto.claims.${name}`;
    link.subscribe(`${this.#subject}.*`, (node, bytes) => this.#hear(node, bytes));
    // Either side may have missed claims. An older one is answered, so whoever is back last settles them all.
    link.on('up', () => this.#announce([...this.#claims.values()]));
  }

  /** The same service, which takes nobody while `ready` is false. */
  wrap(service: Service, ready: () => boolean): Service {
    const join = (peer: Peer): Member => {
      if (!ready()) throw new Rejection(CLOSE.shutdown, CUT_OFF);
      return this.#join(service, peer);
    };
    return overriding(service, { join });
  }

  sendAway(): void {
    for (const peer of this.#peers) peer.close(CLOSE.shutdown, CUT_OFF);
  }

  #join(service: Service, peer: Peer): Member {
    const account = toHex(peer.accountKey);
    const supersede = (): void => {
      peer.supersede();
      if (!this.#peers.has(peer) || this.#claims.get(account)?.peer === peer) return;
      const claim = { peer, timeMs: Date.now() };
      this.#claims.set(account, claim);
      this.#announce([claim]);
    };
    const forget = (): void => {
      this.#peers.delete(peer);
      if (this.#claims.get(account)?.peer === peer) this.#claims.delete(account);
    };
    this.#peers.add(peer);
    try {
      const member = service.join(overriding(peer, { supersede }));
      const leave = (): void => {
        forget();
        member.leave();
      };
      return overriding(member, { leave });
    } catch (error) {
      forget();
      throw error;
    }
  }

  #hear(node: string, bytes: Uint8Array): void {
    if (bytes.length % CLAIM_BYTES !== 0)
      throw new FormatError(
        `claims have ${CLAIM_BYTES} bytes each, and a message of them has ${bytes.length}`,
      );
    const reader = new ByteReader(bytes);
    const newer: Claim[] = [];
    for (let left = bytes.length; left > 0; left -= CLAIM_BYTES) {
      const claim = this.#claims.get(toHex(reader.bytes(KEY_BYTES)));
      const timeMs = reader.u48();
      if (!claim) continue;
      if (claim.timeMs > timeMs || (claim.timeMs === timeMs && this.#link.id > node)) newer.push(claim);
      else claim.peer.close(CLOSE.replaced, 'this identity has connected from somewhere else');
    }
    this.#announce(newer);
  }

  #announce(claims: readonly Claim[]): void {
    for (let from = 0; from < claims.length; from += CLAIMS_PER_MESSAGE) {
      const share = claims.slice(from, from + CLAIMS_PER_MESSAGE);
      const bytes = pack(share.flatMap(({ peer, timeMs }) => [peer.accountKey, u48(timeMs)]));
      this.#link.publish(`${this.#subject}.${this.#link.id}`, bytes);
    }
  }
}

/** `base` with some members replaced. Its getters and methods still run on `base`, with its private fields. */
function overriding<T extends object>(base: T, replaced: Partial<T>): T {
  return new Proxy(base, {
    get(target, name) {
      const value = Reflect.get(Object.hasOwn(replaced, name) ? replaced : target, name);
      return typeof value === 'function' ? value.bind(target) : value;
    },
  });
}
