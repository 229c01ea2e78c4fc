// Steps are skipped, redone, resumed and locked, in real processes that are really killed.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, rmSync, utimesSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { describe, expect, it, vi } from 'vitest';
import { scratch } from './scratch.ts';

const MAKE = 'echo made >> output';
/** Starts its work, then waits until it is let go or its folder is removed. */
const HELD = `${MAKE}; touch held; while [ -e held ]; do sleep 0.05; done`;

interface SetUp {
  printed: { stdout: string; stderr: string };
  exited: Promise<number | null>;
  kill(signal: NodeJS.Signals): void;
}

function setUp(folder: string, key: string, command: string): SetUp {
  const child = spawn(process.execPath, [join(import.meta.dirname, 'one-step.mjs'), folder, key, command]);
  const printed = { stdout: '', stderr: '' };
  for (const stream of ['stdout', 'stderr'] as const) {
    child[stream].on('data', (text) => {
      printed[stream] += text;
    });
  }
  return {
    printed,
    exited: once(child, 'close').then(([code]) => code),
    kill: (signal) => child.kill(signal),
  };
}

const timesMade = (folder: string): number =>
  readFileSync(join(folder, 'output'), 'utf8').split('\n').length - 1;
const until = (condition: () => boolean): Promise<unknown> => vi.waitUntil(condition, { timeout: 100_000 });

describe('a step', () => {
  it('runs again only when its key changes or its output is gone', async () => {
    const folder = scratch();
    await setUp(folder, 'one', MAKE).exited;
    const second = setUp(folder, 'one', MAKE);
    expect(await second.exited).toBe(0);
    expect([timesMade(folder), second.printed.stderr]).toEqual([1, '']);

    await setUp(folder, 'two', MAKE).exited;
    expect(timesMade(folder)).toBe(2);

    rmSync(join(folder, 'output'));
    await setUp(folder, 'two', MAKE).exited;
    expect(timesMade(folder)).toBe(1);
  });

  it("that fails shows its log's tail on stderr, and is tried again", async () => {
    const folder = scratch();
    const failed = setUp(folder, 'one', `${MAKE}; seq 1000; exit 3`);
    expect(await failed.exited).toBe(1);
    expect(failed.printed.stdout).toBe('');
    expect(failed.printed.stderr).toContain('\n999\n1000\n\nMaking it failed: sh exited with 3');
    expect(failed.printed.stderr).not.toContain('\n500\n');

    await setUp(folder, 'one', MAKE).exited;
    expect(timesMade(folder)).toBe(2);
  });

  it('fails if it succeeds without its output', async () => {
    const empty = setUp(scratch(), 'one', 'true');
    expect(await empty.exited).toBe(1);
    expect(empty.printed.stderr).toContain('did not produce');
  });

  it.each([
    ['SIGINT', 130],
    ['SIGKILL', null],
  ] as const)(
    'that %s cut short leaves no work running, and no stamp or lock that counts',
    async (signal, code) => {
      const folder = scratch();
      await setUp(folder, 'old', MAKE).exited;
      const interrupted = setUp(folder, 'new', `trap 'touch stopped; exit 1' INT TERM; ${HELD}`);
      await until(() => existsSync(join(folder, 'held')));
      interrupted.kill(signal);
      expect(await interrupted.exited).toBe(code);
      await until(() => existsSync(join(folder, 'stopped')));

      const resumed = setUp(folder, 'old', MAKE);
      expect(await resumed.exited).toBe(0);
      expect(resumed.printed.stderr).not.toContain('waiting');
      expect(timesMade(folder)).toBe(3);
    },
  );

  it('is done once when several set-ups want it', async () => {
    const folder = scratch();
    const all = [1, 2, 3].map(() => setUp(folder, 'one', HELD));
    const waiting = (): number =>
      all.filter(({ printed }) => /waiting/.test(printed.stderr) && !printed.stderr.includes('it...')).length;
    await until(() => existsSync(join(folder, 'held')) && waiting() === 2);
    rmSync(join(folder, 'held'));
    expect(await Promise.all(all.map(({ exited }) => exited))).toEqual([0, 0, 0]);
    expect(timesMade(folder)).toBe(1);
  });

  it('takes over from an owner that fell silent, though its process id is in use', async () => {
    const claim = `step.lock/${process.pid}@${hostname()}@earlier`;
    const folder = scratch({ [claim]: '' });
    const waiter = setUp(folder, 'one', MAKE);
    await until(() => waiter.printed.stderr.includes('waiting'));
    expect(existsSync(join(folder, 'output'))).toBe(false);
    utimesSync(join(folder, claim), 0, 0);
    expect(await waiter.exited).toBe(0);
    expect(timesMade(folder)).toBe(1);
  });
});
