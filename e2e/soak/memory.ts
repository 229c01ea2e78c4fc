/** How much memory the server's and a browser's processes hold. It reads Linux's /proc. */
import { readdirSync, readFileSync } from 'node:fs';
import type { Browser, CDPSession, Page } from '@playwright/test';
import { descendantsOf } from '../support/processes.ts';
import type { Server } from '../support/server.ts';
import { waitFor } from '../support/wait.ts';

const MIB = 2 ** 20;
/** As heap-probe.mjs prints it. */
const MARK = 'live bytes ';

export const HEAP_PROBE: readonly string[] = [
  '--expose-gc',
  '--import',
  new URL('heap-probe.mjs', import.meta.url).href,
];

/** Their own pages, resident or swapped. Mapped files are left out, since the kernel can drop those. */
function ownMib(pids: readonly number[]): number {
  const kibOf = (pid: number): number[] => {
    try {
      const status = readFileSync(`/proc/${pid}/status`, 'utf8');
      return [...status.matchAll(/^(?:RssAnon|RssShmem|VmSwap):\s+(\d+)/gm)].map(([, kib]) => Number(kib));
    } catch {
      return []; // It has ended since it was listed.
    }
  };
  return pids.flatMap(kibOf).reduce((sum, kib) => sum + kib, 0) / 1024;
}

export interface ServerMemory {
  readonly coordinatorMib: number;
  readonly coordinatorLiveMib: number;
  readonly workersMib: number;
  readonly servicesMib: number;
  readonly coordinatorFiles: number;
}

/** The server must run with `HEAP_PROBE`. */
export async function serverMemory({ pid, output }: Server): Promise<ServerMemory> {
  const printed = output.length;
  const line = (): string | undefined => output.slice(printed).find((each) => each.startsWith(MARK));
  process.kill(pid, 'SIGUSR2');
  await waitFor("word of the server's heap", () => line() !== undefined, 30_000);
  const started = descendantsOf(pid);
  const ofKind = (isNative: boolean): number[] =>
    started.filter(({ name }) => name.startsWith('sotto-') === isNative).map((each) => each.pid);
  return {
    coordinatorMib: ownMib([pid]),
    coordinatorLiveMib: Number(line()?.slice(MARK.length)) / MIB,
    workersMib: ownMib(ofKind(true)),
    servicesMib: ownMib(ofKind(false)),
    coordinatorFiles: readdirSync(`/proc/${pid}/fd`).length,
  };
}

export interface BrowserMemory {
  readonly browserMib: number;
  readonly browserLiveMib: number;
  readonly pageNodes: number;
}

type Session = Pick<CDPSession, 'send'>;

interface Internals {
  readonly _connection: {
    toImpl(page: Page): { delegate: { _networkManager: { _sessions: Map<Session, unknown> } } };
  };
}

/** Playwright's own DevTools sessions with the page and each of its Workers. It offers no other way to them. */
const sessionsOf = (page: Page): Session[] => [
  ...(page as unknown as Internals)._connection.toImpl(page).delegate._networkManager._sessions.keys(),
];

async function liveBytes(session: Session): Promise<number> {
  // For a debugger, Chromium keeps up to 200 MB of the replies that it has fetched. This drops them.
  await session.send('Network.enable', { maxTotalBufferSize: 1, maxResourceBufferSize: 1 });
  await session.send('HeapProfiler.collectGarbage');
  const { usedSize, backingStorageSize } = await session.send('Runtime.getHeapUsage');
  return usedSize + backingStorageSize;
}

/** `page` must be the browser's only one. */
export async function browserMemory(browser: Browser, page: Page): Promise<BrowserMemory> {
  const sessions = sessionsOf(page);
  const live = await Promise.all(sessions.map(liveBytes));
  const { nodes } = await (sessions[0] as Session).send('Memory.getDOMCounters');
  const whole = await browser.newBrowserCDPSession();
  const { processInfo } = await whole.send('SystemInfo.getProcessInfo');
  await whole.detach();
  return {
    browserMib: ownMib(processInfo.map(({ id }) => id)),
    browserLiveMib: live.reduce((sum, bytes) => sum + bytes) / MIB,
    pageNodes: nodes,
  };
}
