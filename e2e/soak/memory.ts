/** How much memory the server's and a browser's processes hold. It reads Linux's /proc. */
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import type { Browser, Page } from '@playwright/test';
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
  };
}

export interface BrowserMemory {
  readonly browserMib: number;
  readonly pageLiveMib: number;
  readonly pageNodes: number;
}

/** `page` must be the browser's only one. */
export async function browserMemory(browser: Browser, page: Page): Promise<BrowserMemory> {
  const [whole, tab] = await Promise.all([
    browser.newBrowserCDPSession(),
    page.context().newCDPSession(page),
  ]);
  await tab.send('HeapProfiler.collectGarbage');
  const { usedSize } = await tab.send('Runtime.getHeapUsage');
  const { nodes } = await tab.send('Memory.getDOMCounters');
  const { processInfo } = await whole.send('SystemInfo.getProcessInfo');
  await Promise.all([whole.detach(), tab.detach()]);
  return {
    browserMib: ownMib(processInfo.map(({ id }) => id)),
    pageLiveMib: usedSize / MIB,
    pageNodes: nodes,
  };
}
