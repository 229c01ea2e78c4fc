/** How much memory the server's and a browser's processes hold. It reads Linux's /proc. */
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import type { Browser, CDPSession, Page } from '@playwright/test';
import { waitFor } from '../bench/messages-chats.ts';
import type { Server } from '../support/server.ts';

const MIB = 2 ** 20;
const MARK = 'live bytes ';

/** For a server's Node: on SIGUSR2 it collects its garbage, and prints what is left in objects and buffers. */
export const HEAP_PROBE: readonly string[] = [
  '--expose-gc',
  '--import',
  `data:text/javascript,${encodeURIComponent(`
    process.on('SIGUSR2', () => {
      gc();
      gc();
      const { heapUsed, external } = process.memoryUsage();
      console.log('${MARK}' + (heapUsed + external));
    });`)}`,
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

/** The processes that `root` has started, and theirs. */
function descendantsOf(root: number): { native: number[]; node: number[] } {
  const all = execFileSync('ps', ['-A', '-o', 'pid=,ppid=,comm='], { encoding: 'utf8' })
    .split('\n')
    .map((line) => line.trim().split(/\s+/));
  const found = { native: [] as number[], node: [] as number[] };
  const parents = [root];
  for (const parent of parents) {
    for (const [pid, , name] of all.filter(([, of]) => Number(of) === parent)) {
      parents.push(Number(pid));
      found[name?.startsWith('sotto-') ? 'native' : 'node'].push(Number(pid));
    }
  }
  return found;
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
  const { native, node } = descendantsOf(pid);
  return {
    coordinatorMib: ownMib([pid]),
    coordinatorLiveMib: Number(line()?.slice(MARK.length)) / MIB,
    workersMib: ownMib(native),
    servicesMib: ownMib(node),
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
