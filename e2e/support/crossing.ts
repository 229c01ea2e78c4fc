/** Pairs of people on different nodes of a cluster, who talk and write to each other all the time. */
import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { openDatabase } from '@sotto/coordinator/storage/database';
import { loadPir } from '@sotto/wasm';
import type { Cluster, ClusterNode } from './cluster.ts';
import { LivePerson } from './live-person.ts';

/** A longer silence is a break in the call. */
const BREAK_MS = 500;
/** This only catches a hang. */
const PATIENCE_MS = 100_000;

/** Resolves with whether `holds` came true in time. */
export async function within(ms: number, holds: () => boolean | Promise<boolean>): Promise<boolean> {
  for (const endMs = Date.now() + ms; Date.now() < endMs; await sleep(50)) if (await holds()) return true;
  return false;
}

export async function until(what: string, holds: () => boolean | Promise<boolean>): Promise<void> {
  if (!(await within(PATIENCE_MS, holds))) throw new Error(`gave up waiting for ${what}`);
}

/** One direction of one pair. */
interface Way {
  readonly from: LivePerson;
  readonly to: LivePerson;
  readonly sent: { readonly text: string; readonly atMs: number }[];
}

export class Crossing {
  readonly ways: Way[] = [];
  #writer: NodeJS.Timeout | undefined;

  get people(): LivePerson[] {
    return this.ways.map(({ from }) => from);
  }

  /** Pair `i` is on nodes `i` and `i + 1`, counted round. Resolves once all hear each other. */
  async connect(cluster: Cluster, pairs: number): Promise<void> {
    const pir = await loadPir();
    const entrances = await Promise.all(cluster.nodes.map((_, index) => cluster.entrance(index)));
    const person = (name: string, node: number): LivePerson =>
      new LivePerson(name, entrances[node % entrances.length] ?? '', pir);
    const calls = Array.from({ length: pairs }, async (_, index) => {
      const [a, b] = [person(`a${index}`, index), person(`b${index}`, index + 1)];
      this.ways.push({ from: a, to: b, sent: [] }, { from: b, to: a, sent: [] });
      await until('a pair to be online', () => a.online && b.online);
      await a.befriend(b);
      a.engine.dial(a.idOf(b));
      await until('a ring', () => b.engine.call.phase === 'incoming');
      b.engine.answer(b.idOf(a));
    });
    await Promise.all(calls);
    await this.recovery(Date.now(), BREAK_MS);
  }

  /** Everyone writes their partner one message. */
  write(): void {
    for (const { from, to, sent } of this.ways) {
      const text = `message ${sent.length} from ${from.name}`;
      sent.push({ text, atMs: Date.now() });
      from.engine.messages.sendText(from.idOf(to), text).catch((error: unknown) => from.failures.push(error));
    }
  }

  keepWriting(everyMs: number): void {
    this.#writer = setInterval(() => this.write(), everyMs);
  }

  stopWriting(): void {
    clearInterval(this.#writer);
  }

  /** Waits until everyone has heard `steadyMs` of speech without a break. Says how long after `sinceMs` the last began to. */
  async recovery(sinceMs: number, steadyMs: number): Promise<number> {
    const starts = new Map<LivePerson, number>();
    await until('all calls to be heard', () => {
      for (const person of this.people) {
        const startMs = Math.max(sinceMs, unbrokenSince(person));
        if (Date.now() - startMs >= steadyMs + BREAK_MS) starts.set(person, startMs);
        else starts.delete(person);
      }
      return starts.size === this.ways.length;
    });
    return Math.max(...starts.values()) - sinceMs;
  }

  get undelivered(): number {
    return this.ways.flatMap(({ to, sent }) =>
      sent.filter(({ text }) => !to.received.some((message) => message.text === text)),
    ).length;
  }

  /** Throws if a client has failed, a call has ended, or anyone got something twice or from the wrong person. */
  check(): void {
    for (const { from, to, sent } of this.ways) {
      const texts = to.received.map(({ text }) => text);
      if (to.failures.length > 0) throw to.failures[0];
      if (to.engine.view.history.length > 0) throw new Error(`${to.name}'s call has ended`);
      if (to.heard.some(({ speaker }) => speaker !== from.name))
        throw new Error(`${to.name} heard a stranger`);
      if (
        new Set(texts).size < texts.length ||
        !texts.every((text) => sent.some((own) => own.text === text))
      ) {
        throw new Error(`${to.name} got the wrong messages: ${texts.join(', ')}`);
      }
    }
  }

  leave(): void {
    this.stopWriting();
    for (const person of this.people) person.leave();
  }
}

function unbrokenSince({ heard }: LivePerson): number {
  let startMs = Date.now();
  for (let index = heard.length - 1; index >= 0; index--) {
    const atMs = heard[index]?.atMs ?? 0;
    if (startMs - atMs > BREAK_MS) break;
    startMs = atMs;
  }
  return startMs;
}

/** Waits until the nodes' databases are the same, row for row. Nobody may be online. */
export function untilAlike(nodes: readonly ClusterNode[]): Promise<void> {
  return until("the nodes' data to be alike", () => new Set(nodes.map(digestOf)).size === 1);
}

function digestOf({ server }: ClusterNode): string {
  const database = openDatabase(server.dataDir);
  const hash = createHash('sha256');
  for (const table of database
    .prepare("SELECT name FROM sqlite_schema WHERE type = 'table' ORDER BY 1")
    .pluck()
    .all()) {
    const rows = database.prepare(`SELECT * FROM ${table}`).raw().all();
    hash.update(`${table} ${rows.map((row) => JSON.stringify(row)).sort()}`);
  }
  database.close();
  return hash.digest('hex');
}
