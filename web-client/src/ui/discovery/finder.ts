/**
 * What the screen knows, apart from its components, so that a check goes on and a code can still be typed after the user
 * has looked elsewhere. The address book and the matches are only ever in memory.
 */
import { batch, signal } from '@preact/signals';
import type { Book } from '@sotto/shared/discovery/books/book';
import type { Region } from '@sotto/shared/discovery/books/identifier';
import { checkBookSize } from '@sotto/shared/discovery/books/limits';
import type { Confirmation, VerificationState } from '@sotto/shared/discovery/verification';
import type { CheckProgress, CheckResult, DiscoveryStatus } from '@sotto/shared/discovery/view';
import { keep, readKept } from '../../discovery/storage.ts';
import type { Session } from '../../session/types.ts';
import { useSession } from '../context.ts';
import { messageOf } from '../kit/action.ts';
import { withReader } from './reader.ts';
import { guessRegion } from './regions.ts';
import { askVerifier, CodeMayBeThere } from './verifier.ts';

export interface OpenBook extends Book {
  readonly file: File;
  /** The first name given for each identifier. */
  readonly names: ReadonlyMap<string, string>;
}

export interface Findings extends CheckResult {
  readonly names: ReadonlyMap<string, string>;
}

export type Work = { readonly step: 'reading' | 'starting' } | CheckProgress;

export class Finder {
  readonly regions = signal<readonly Region[]>([]);
  readonly region = signal<Region | undefined>(undefined);
  readonly status = signal<DiscoveryStatus | undefined>(undefined);
  readonly verification = signal<VerificationState | undefined>(undefined);
  /** Where the code went that the user has yet to type. */
  readonly awaited = signal<string | undefined>(undefined);
  readonly book = signal<OpenBook | undefined>(undefined);
  readonly work = signal<Work | undefined>(undefined);
  readonly failure = signal<string | undefined>(undefined);
  readonly findings = signal<Findings | undefined>(undefined);
  readonly #session: Session;

  constructor(session: Session) {
    this.#session = session;
  }

  async open(): Promise<void> {
    if (this.regions.peek().length === 0) {
      const regions = await withReader((reader) => reader.allRegions());
      const chosen = await readKept(this.#session.slot, 'region').catch(() => undefined);
      const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
      this.region.value =
        regions.find((region) => region === chosen) ?? guessRegion(regions, timeZone, navigator.languages);
      this.regions.value = regions;
    }
    await Promise.all([this.#verify('state'), this.#askStatus()]);
  }

  async chooseRegion(region: Region): Promise<void> {
    this.region.value = region;
    const file = this.book.peek()?.file;
    // If it can't be kept, it is guessed again next time.
    await Promise.all([
      keep(this.#session.slot, 'region', region).catch(() => undefined),
      file && this.read(file),
    ]);
  }

  /** It sends nothing, so the user can correct the region before any lookup is spent. */
  read(file: File): Promise<void> {
    if (this.work.peek()) this.failure.value = 'Wait for this to finish, and then choose the file again.';
    return this.#working('reading', async () => {
      this.book.value = undefined;
      checkBookSize(file.size);
      const book = await withReader((reader) => reader.read(file, this.region.peek()));
      const names = new Map<string, string>();
      for (const { identifier, name } of book.entries)
        if (!names.get(identifier)) names.set(identifier, name);
      this.book.value = { ...book, file, names };
    });
  }

  checkBook({ names }: OpenBook): Promise<void> {
    return this.#working('starting', () => this.#check(names));
  }

  checkTyped(typed: string): Promise<void> {
    return this.#working('starting', async () => {
      const identifier = await this.#identify(typed);
      await this.#check(new Map([[identifier, this.book.peek()?.names.get(identifier) ?? '']]));
    });
  }

  async forget(): Promise<void> {
    await this.#session.discovery.forget();
    this.book.value = undefined;
    this.findings.value = undefined;
  }

  /** What the check has spent so far shows afterwards. */
  async stop(): Promise<void> {
    await this.#session.discovery.cancel();
    await this.#askStatus();
  }

  /** Resolves with a sentence for the user if a code can be typed, but no new one has left for certain. */
  async sendCode(typed: string): Promise<string | undefined> {
    const identifier = await this.#identify(typed);
    const doubt = await this.#verify('send', { identifier }).then(
      () => undefined,
      (error: unknown) => {
        if (error instanceof CodeMayBeThere) return error.message;
        throw error;
      },
    );
    this.awaited.value = identifier;
    return doubt;
  }

  async confirm(confirmation: Confirmation): Promise<void> {
    const { listed } = await this.#verify('confirm', confirmation);
    if (confirmation.findable || listed.length === 0)
      await this.#session.messages.setFindable(confirmation.findable);
    await this.#askStatus();
    this.awaited.value = undefined;
  }

  async optOut(identifier: string): Promise<void> {
    const { listed } = await this.#verify('remove', { identifier });
    if (listed.length === 0) await this.#session.messages.setFindable(false);
  }

  #identify(typed: string): Promise<string> {
    return withReader((reader) => reader.checkedIdentifier(typed, this.region.peek()));
  }

  async #verify(
    route: Parameters<typeof askVerifier>[1],
    body?: Partial<Confirmation>,
  ): Promise<VerificationState> {
    const state = await askVerifier(await this.#session.access.ticket('discovery'), route, body);
    this.verification.value = state;
    return state;
  }

  async #askStatus(): Promise<void> {
    this.status.value = await this.#session.discovery.status();
  }

  async #check(names: ReadonlyMap<string, string>): Promise<void> {
    this.findings.value = undefined;
    let running = true;
    const result = await this.#session.discovery
      .check([...names.keys()], (progress) => {
        if (running) this.work.value = progress;
      })
      .finally(() => {
        running = false;
      });
    batch(() => {
      this.findings.value = { ...result, names };
      const status = this.status.peek();
      this.status.value = status && { ...status, quota: result.quota };
    });
  }

  async #working(step: 'reading' | 'starting', work: () => Promise<void>): Promise<void> {
    if (this.work.peek()) return;
    this.work.value = { step };
    this.failure.value = undefined;
    try {
      await work();
    } catch (error) {
      this.failure.value = messageOf(error);
    } finally {
      this.work.value = undefined;
    }
  }
}

const finders = new WeakMap<Session, Finder>();

export function useFinder(): Finder {
  const session = useSession();
  const finder = finders.get(session) ?? new Finder(session);
  finders.set(session, finder);
  return finder;
}
