/** The life of a tab: whether it can run, which identity it runs, and where a link that it opened should go. */
import { type Signal, signal } from '@preact/signals';
import type { Session } from '../session/types.ts';
import type { Link } from './address-bar.ts';
import { Handover, type Verdict } from './handover.ts';
import { Slots, type TabStorage } from './slots.ts';
import type { Obstacle } from './support.ts';

export type Stage =
  | { readonly name: 'starting' }
  | { readonly name: 'blocked'; readonly obstacle: Obstacle }
  | { readonly name: 'failed'; readonly message: string }
  /** Another tab runs this identity. This one makes no connection until that one closes. */
  | { readonly name: 'standby'; readonly slot: number }
  | { readonly name: 'active'; readonly slot: number; readonly session: Session };

export type Delivery = { readonly kind: Link['kind']; readonly verdict: Verdict | 'pending' };

export interface ShellOptions {
  readonly findObstacle: () => Promise<Obstacle | undefined>;
  readonly startSession: (slot: number) => Promise<Session>;
  readonly locks: LockManager;
  readonly tabStorage: () => TabStorage;
}

const STORAGE_BLOCKED =
  'This browser won’t let Sotto save anything. Allow cookies and site data for this page.';

export class Shell {
  readonly stage: Signal<Stage> = signal({ name: 'starting' });
  /** The link that waits for the user's decision in this tab. It is kept in memory only. */
  readonly link: Signal<Link | undefined> = signal(undefined);
  /** How the last attempt to pass a link to another tab went. */
  readonly delivery: Signal<Delivery | undefined> = signal(undefined);

  readonly #options: ShellOptions;
  readonly #slots: Slots;
  readonly #waiting = new AbortController();
  #channel: Handover | undefined;

  constructor(options: ShellOptions) {
    this.#options = options;
    this.#slots = new Slots(options.locks, options.tabStorage);
  }

  async start(): Promise<void> {
    const obstacle = await this.#options.findObstacle();
    if (obstacle) {
      this.stage.value = { name: 'blocked', obstacle };
      return;
    }
    try {
      const slot = this.#slots.remembered();
      if (!(await this.#slots.take(slot))) {
        this.#enter({ name: 'standby', slot });
        if (!(await this.#slots.takeWhenFree(slot, this.#waiting.signal))) return;
      }
      await this.#activate(slot);
    } catch {
      this.stage.value = { name: 'failed', message: STORAGE_BLOCKED };
    }
  }

  /** Takes a link from the address bar, a paste or the camera. */
  openLink(link: Link): void {
    this.delivery.value = undefined;
    this.link.value = link;
    void this.#routeReply();
  }

  /** On standby: gives an invite to this identity's tab, or a reply to the tab that holds its invite. */
  async handOver(): Promise<void> {
    const link = this.link.value;
    const stage = this.stage.value;
    if (!link || stage.name !== 'standby') return;
    this.delivery.value = { kind: link.kind, verdict: 'pending' };
    const to = link.kind === 'invite' ? { slot: stage.slot } : { anyOf: await this.#slots.countTaken() };
    this.#delivered(link, await this.#handover.offer(link, to));
  }

  /** On standby: stops waiting for the other tab, and runs another identity here. */
  async becomeSeparate(): Promise<void> {
    const stage = this.stage.value;
    if (stage.name !== 'standby') return;
    this.#waiting.abort();
    this.stage.value = { name: 'starting' };
    await this.#activate(await this.#slots.takeAnother(stage.slot));
  }

  /** Made on first use, since a browser without BroadcastChannel must get as far as being told so. */
  get #handover(): Handover {
    this.#channel ??= new Handover();
    return this.#channel;
  }

  async #activate(slot: number): Promise<void> {
    this.stage.value = { name: 'starting' };
    this.delivery.value = undefined;
    try {
      const session = await this.#options.startSession(slot);
      this.#handover.serve(slot, async (link) => {
        await session.inspectLink(link.code);
        this.link.value = link;
      });
      this.#enter({ name: 'active', slot, session });
    } catch (error) {
      this.stage.value = { name: 'failed', message: error instanceof Error ? error.message : String(error) };
    }
  }

  #enter(stage: Stage): void {
    this.stage.value = stage;
    void this.#routeReply();
  }

  /** Only the identity that made the invite can use a reply, so there is no need to ask where it should go. */
  async #routeReply(): Promise<void> {
    const link = this.link.value;
    const stage = this.stage.value;
    if (link?.kind !== 'reply') return;
    if (stage.name !== 'active') return this.handOver();
    try {
      await stage.session.inspectLink(link.code);
    } catch {
      const verdict = await this.#handover.offer(link, { anyOf: (await this.#slots.countTaken()) - 1 });
      if (verdict.taken) this.#delivered(link, verdict);
    }
  }

  #delivered(link: Link, verdict: Verdict): void {
    if (this.link.value !== link) return;
    this.delivery.value = { kind: link.kind, verdict };
    if (verdict.taken) this.link.value = undefined;
  }
}
