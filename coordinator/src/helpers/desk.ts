/** Where helpers sign in, and are sent away. It does no IO and keeps no time of its own, so tests run it too. */

import { randomBytes } from 'node:crypto';
import {
  fromHelper,
  HEARTBEAT_MS,
  HELPER_CLOSE,
  HELPER_VERSION,
  type Hello,
  helperProof,
  toHelper,
} from '@sotto/shared/helpers/frames';
import type { Timers } from '@sotto/shared/helpers/outbox';
import { checkOffer } from '@sotto/shared/helpers/terms';
import { grantMessage, type Revocation, revocationMessage } from '@sotto/shared/helpers/token';
import { CLOSE } from '@sotto/shared/wire/frames';
import { isSignedBy } from '../connections/signatures.ts';
import {
  Rejection,
  rejectionFor,
  type ServerTransport,
  type ServerTransportListener,
} from '../connections/transport.ts';
import { toHex } from '../hex.ts';
import type { Services } from '../services.ts';
import { Latecomers } from './latecomers.ts';
import { LendingMetrics } from './metrics.ts';
import { Records } from './records.ts';
import { type Line, Volunteer } from './volunteer.ts';

export const EPOCH_MS = 120_000;
export const DESK_LIMITS = {
  helpers: 4096,
  helpersPerAccount: 8,
  /** Connections that have yet to prove a token. Past this the oldest goes. */
  opening: 1024,
  backlogMs: 120_000,
  /** Unsent bytes, whatever rates are claimed. Past either limit, the furthest behind go. */
  queuedBytesEach: 192 * 2 ** 20,
  queuedBytes: 512 * 2 ** 20,
} as const;
/** Unsent bytes are added up in each round, and whenever this many more have been queued. */
const RECOUNT_BYTES = 16 * 2 ** 20;
const REPORT_MS = 2000;
const SAVE_MS = 30_000;
/** How far ahead of the server's a device's clock may be. A token from further on would outlive its revocation. */
const CLOCK_SLACK_MS = 300_000;

export type DeskServices = Pick<
  Services,
  'database' | 'journal' | 'serverKey' | 'accounts' | 'metrics' | 'log' | 'now' | 'crashed'
>;

interface Visit extends Line {
  volunteer?: Volunteer;
  heardAtMs: number;
}

export class Desk {
  readonly volunteers: Set<Volunteer> = new Set();
  readonly records: Records;
  readonly metrics: LendingMetrics;
  readonly latecomers: Latecomers = new Latecomers();
  readonly #visits = new Set<Visit>();
  /** Oldest first. */
  readonly #opening = new Set<Visit>();
  #uncountedBytes = 0;
  readonly #traffic = { sent: 0, received: 0 };
  #cancelRound: () => void;
  #savedAtMs: number;

  constructor(
    readonly services: DeskServices,
    readonly timers: Timers,
  ) {
    this.metrics = new LendingMetrics(services.metrics);
    this.records = new Records(services, (account) => this.#review(account));
    services.accounts.onDisabled((key) => this.#review(toHex(key)));
    services.accounts.onRemoved((key) => {
      this.#review(toHex(key));
      this.records.forget(toHex(key));
    });
    this.#cancelRound = timers.setTimer(REPORT_MS, () => this.#goRound());
    this.#savedAtMs = timers.nowMs();
  }

  get epoch(): number {
    return Math.floor(this.services.now() / EPOCH_MS);
  }

  get endOfNextEpochMs(): number {
    return (this.epoch + 2) * EPOCH_MS;
  }

  accept(transport: ServerTransport): ServerTransportListener {
    const { serverKey, crashed } = this.services;
    const hello: Hello = {
      type: 'hello',
      version: HELPER_VERSION,
      serverKey: serverKey.publicKey,
      challenge: randomBytes(32),
    };
    const visit: Visit = {
      heardAtMs: this.timers.nowMs(),
      get queuedBytes() {
        return transport.queuedBytes;
      },
      send: (bytes) => {
        this.#traffic.sent += bytes.length;
        transport.send(bytes, 'reliable');
      },
      close: (code, reason) => this.#forget(visit) && transport.close(code, reason),
    };
    const guarded = (handle: () => void): void => {
      try {
        if (this.#visits.has(visit)) handle();
      } catch (error) {
        const { code, message } = rejectionFor(error, crashed);
        visit.close(code, message);
      }
    };
    this.#visits.add(visit);
    this.#opening.add(visit);
    for (const oldest of this.#opening) {
      if (this.#opening.size <= DESK_LIMITS.opening) break;
      oldest.close(CLOSE.full, 'too many connections are opening');
    }
    visit.send(toHelper.encode(hello));
    return {
      frame: (bytes) =>
        guarded(() => {
          this.#traffic.received += bytes.length;
          visit.heardAtMs = this.timers.nowMs();
          if (visit.volunteer) visit.volunteer.receive(bytes);
          else this.#signIn(visit, hello, bytes);
        }),
      overhead: () =>
        guarded(() => {
          if (!visit.volunteer) throw new Rejection(CLOSE.unauthorized, 'expected auth');
          visit.volunteer.overhead();
        }),
      violation: (reason) => visit.close(CLOSE.badFrame, reason),
      closed: () => void this.#forget(visit),
    };
  }

  /** For a wrong result. All of the account's helpers go, on every node. */
  bar({ account }: Volunteer): void {
    this.metrics.evictions.inc({ cause: 'wrong' });
    this.records.bar(account, this.endOfNextEpochMs);
    this.#review(account);
  }

  /** Resolves with false unless an account of this server signed it. */
  async revoke(revocation: Revocation): Promise<boolean> {
    const { accounts, serverKey, now } = this.services;
    const { accountKey, untilMs, signature } = revocation;
    if (accounts.find(accountKey) === undefined) return false;
    if (!isSignedBy(accountKey, revocationMessage(serverKey.publicKey, revocation), signature)) return false;
    if (untilMs > now() + CLOCK_SLACK_MS) return false;
    if (untilMs > this.records.of(toHex(accountKey)).revokedUntilMs)
      await this.records.revoke(toHex(accountKey), untilMs);
    return true;
  }

  shutDown(): void {
    for (const visit of this.#visits) visit.close(CLOSE.shutdown, 'the server is restarting');
  }

  close(): Promise<void> {
    this.#cancelRound();
    this.shutDown();
    return this.records.save();
  }

  #signIn(visit: Visit, hello: Hello, bytes: Uint8Array): void {
    const { serverKey, now } = this.services;
    // The version comes first, since another may lay out the rest differently.
    const version = Buffer.from(bytes.subarray(1, 3));
    if (bytes[0] === 1 && version.length === 2 && version.readUInt16BE() !== HELPER_VERSION) {
      throw new Rejection(
        CLOSE.version,
        `expected helper version ${HELPER_VERSION}, got ${version.readUInt16BE()}`,
      );
    }
    const auth = fromHelper.decode(bytes);
    if (auth.type !== 'auth') throw new Rejection(CLOSE.unauthorized, `expected auth, got ${auth.type}`);
    const { grant, offer } = auth;
    checkOffer(offer);
    if (
      !isSignedBy(grant.helperKey, helperProof('helper', hello, auth), auth.signature) ||
      !isSignedBy(grant.accountKey, grantMessage(serverKey.publicKey, grant), grant.signature)
    ) {
      throw new Rejection(CLOSE.unauthorized, 'the signatures do not prove a token for this server');
    }
    if (grant.issuedAtMs > now() + CLOCK_SLACK_MS)
      throw new Rejection(CLOSE.unauthorized, 'the token is from the future');
    const account = toHex(grant.accountKey);
    const refusal = this.#refusalOf(account, grant.issuedAtMs);
    if (refusal) throw refusal;
    const { helpers, helpersPerAccount } = DESK_LIMITS;
    if (this.volunteers.size >= helpers) throw new Rejection(CLOSE.full, 'the server has enough helpers');
    if (this.#helpersOf(account).length >= helpersPerAccount) {
      throw new Rejection(CLOSE.full, `this account has ${helpersPerAccount} helpers already`);
    }

    const volunteer: Volunteer = new Volunteer(
      account,
      grant.issuedAtMs,
      offer,
      visit,
      this.timers,
      () => this.bar(volunteer),
      (count) => {
        this.#uncountedBytes += count;
        if (this.#uncountedBytes >= RECOUNT_BYTES) this.#shed();
      },
    );
    this.latecomers.passOn(volunteer);
    this.#opening.delete(visit);
    visit.volunteer = volunteer;
    this.volunteers.add(volunteer);
    this.metrics.helpers.set(this.volunteers.size);
    volunteer.send({ type: 'welcome', signature: serverKey.sign(helperProof('server', hello, auth)) });
    volunteer.report(this.records.of(account).credit, now());
  }

  #refusalOf(account: string, issuedAtMs: number): Rejection | undefined {
    const { accounts, now } = this.services;
    const { barredUntilMs, revokedUntilMs } = this.records.of(account);
    if (accounts.isDisabled(Buffer.from(account, 'hex')))
      return new Rejection(CLOSE.disabled, 'this account has been disabled');
    if (issuedAtMs <= revokedUntilMs)
      return new Rejection(HELPER_CLOSE.revoked, 'the token has been revoked');
    if (now() < barredUntilMs) return new Rejection(HELPER_CLOSE.barred, 'a result in this name was wrong');
    // A new account may still be on its way through the journal, so this is worth trying again.
    if (accounts.find(Buffer.from(account, 'hex')) === undefined)
      return new Rejection(CLOSE.closed, 'the account is not known');
    return undefined;
  }

  #helpersOf(account: string): Volunteer[] {
    return [...this.volunteers].filter((volunteer) => volunteer.account === account);
  }

  #review(account: string): void {
    for (const { line, issuedAtMs } of this.#helpersOf(account)) {
      const refusal = this.#refusalOf(account, issuedAtMs);
      if (refusal) line.close(refusal.code, refusal.message);
    }
  }

  #shed(): void {
    this.#uncountedBytes = 0;
    const behind = [...this.volunteers].map(({ line, backlogBytes }) => ({ line, backlogBytes }));
    let total = behind.reduce((sum, { backlogBytes }) => sum + backlogBytes, 0);
    for (const { line, backlogBytes } of behind.sort((a, b) => b.backlogBytes - a.backlogBytes)) {
      if (backlogBytes <= DESK_LIMITS.queuedBytesEach && total <= DESK_LIMITS.queuedBytes) return;
      total -= backlogBytes;
      line.close(CLOSE.tooSlow, 'too much is waiting to be sent to the helper');
    }
  }

  #forget(visit: Visit): boolean {
    this.#opening.delete(visit);
    if (visit.volunteer) this.volunteers.delete(visit.volunteer);
    visit.volunteer?.leave();
    this.metrics.helpers.set(this.volunteers.size);
    return this.#visits.delete(visit);
  }

  #goRound(): void {
    this.#cancelRound = this.timers.setTimer(REPORT_MS, () => this.#goRound());
    const nowMs = this.timers.nowMs();
    this.latecomers.expire(this.services.now());
    this.#shed();
    for (const visit of this.#visits) {
      const { volunteer, heardAtMs } = visit;
      const silenceMs = (volunteer ? 3 : 1) * HEARTBEAT_MS;
      if (nowMs - heardAtMs > silenceMs) visit.close(CLOSE.tooSlow, `nothing came for ${silenceMs / 1000} s`);
      else if (volunteer && volunteer.backlogMs > DESK_LIMITS.backlogMs)
        visit.close(CLOSE.tooSlow, 'the helper does not read what it is sent');
      else volunteer?.report(this.records.of(volunteer.account).credit, this.services.now());
    }
    for (const direction of ['sent', 'received'] as const) {
      this.metrics.bytes.inc({ direction }, this.#traffic[direction]);
      this.#traffic[direction] = 0;
    }
    if (nowMs - this.#savedAtMs < SAVE_MS) return;
    this.#savedAtMs = nowMs;
    void this.records.save();
  }
}
