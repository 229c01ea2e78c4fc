/** One browser's tabs, in memory: real shells and channels, with stand-ins for Web Locks and for sessions. */
import type { Session } from '../../src/session/types.ts';
import { Shell, type ShellOptions } from '../../src/shell/shell.ts';

type Grant = (lock: Lock | null) => unknown;

export interface Tab {
  readonly shell: Shell;
  readonly storage: Map<string, string>;
  /** The slots for which this tab has started a session. */
  readonly started: number[];
  close(): void;
}

export class Browser {
  /** The reply codes whose invites each slot holds. */
  readonly awaitedReplies = new Map<number, string>();
  readonly #holders = new Map<string, object>();
  readonly #waiters = new Set<() => void>();

  /** Pass a closed tab's storage to reload it. */
  open(storage = new Map<string, string>(), overrides: Partial<ShellOptions> = {}): Tab {
    const started: number[] = [];
    const shell = new Shell({
      findObstacle: async () => undefined,
      locks: this.#locksOf(started),
      tabStorage: () => ({
        getItem: (key) => storage.get(key) ?? null,
        setItem: (key, value) => void storage.set(key, value),
      }),
      startSession: async (slot) => {
        started.push(slot);
        return this.#session(slot);
      },
      ...overrides,
    });
    void shell.start();
    const close = (): void => {
      for (const [name, holder] of this.#holders) if (holder === started) this.#holders.delete(name);
      for (const retry of this.#waiters) retry();
    };
    return { shell, storage, started, close };
  }

  #session(slot: number): Session {
    const inspectLink: Session['inspectLink'] = async (code) => {
      if (code.startsWith('invite.')) return { kind: 'invite', name: 'A' };
      if (code === this.awaitedReplies.get(slot)) return { kind: 'reply', name: 'B' };
      throw new Error('No such invite.');
    };
    return { inspectLink } as Session;
  }

  #locksOf(owner: object): LockManager {
    const request = (name: string, options: LockOptions, grant: Grant): Promise<unknown> =>
      new Promise((resolve, reject) => {
        const attempt = (): void => {
          if (!this.#holders.has(name)) {
            this.#waiters.delete(attempt);
            this.#holders.set(name, owner);
            resolve(grant({ name, mode: 'exclusive' }));
          } else if (options.ifAvailable) resolve(grant(null));
          else this.#waiters.add(attempt);
        };
        options.signal?.addEventListener('abort', () => {
          if (this.#waiters.delete(attempt)) reject(options.signal?.reason);
        });
        attempt();
      });
    const query = async (): Promise<LockManagerSnapshot> => ({
      held: [...this.#holders.keys()].map((name) => ({ name })),
    });
    return { request, query } as LockManager;
  }
}
