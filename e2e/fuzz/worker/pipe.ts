/** One run of a worker. Each request must get exactly one final reply, and the sanitizers must stay silent. */
import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { once } from 'node:events';
import { frame, type Reply, ReplyParser, ReplyType } from '@sotto/coordinator/pir/worker-protocol';
import { mutateBytes, mutateNumber } from '../mutate.ts';
import type { Random } from '../random.ts';
import { Finding, inTime, type Trial } from '../trial.ts';

const SANITIZER_STATUS = 99;
const OPTIONS = `exitcode=${SANITIZER_STATUS}:print_stacktrace=1`;

export interface Request {
  readonly name: string;
  readonly type: number;
  readonly words: readonly number[];
  /** Comes before the tail, and is never mutated. */
  readonly fixed?: Uint8Array;
  readonly tail?: Uint8Array;
}

function encode({ type, words, fixed, tail }: Request): Buffer {
  return Buffer.concat(frame(type, words, fixed ?? Buffer.alloc(0), tail ?? Buffer.alloc(0)));
}

function mutantOf(random: Random, request: Request): Request {
  const { type, words, tail } = request;
  const at = random.below(words.length);
  if (random.chance(0.03)) return { ...request, type: (type + random.size(255)) % 256 };
  if (random.chance(0.03)) return { name: request.name, type, words: words.slice(0, at) };
  if (random.chance(tail ? 0.6 : 0.1))
    return { ...request, tail: mutateBytes(random, tail ?? Buffer.alloc(0)) };
  return { ...request, words: words.with(at, mutateNumber(random, words[at] ?? 0) % 2 ** 32) };
}

export class Pipe {
  /** All that was written, which replays the run exactly. */
  readonly input: Buffer[] = [];
  readonly #trial: Trial;
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #ended: Promise<unknown>;
  readonly #finals: Reply[] = [];
  #stderr = '';
  #wake: (() => void) | undefined;

  constructor(program: string, cwd: string, trial: Trial) {
    this.#trial = trial;
    this.#child = spawn(program, { cwd, env: { ASAN_OPTIONS: OPTIONS, UBSAN_OPTIONS: OPTIONS } });
    this.#ended = once(this.#child, 'close');
    const parser = new ReplyParser();
    // Its exit says more than a broken pipe does.
    this.#child.stdin.on('error', () => undefined);
    this.#child.stderr.on('data', (text) => {
      this.#stderr += text;
    });
    this.#child.stdout.on('data', (chunk: Buffer) => {
      for (const reply of parser.push(chunk)) if (reply.type !== ReplyType.part) this.#finals.push(reply);
      if (this.#finals.length > 0) this.#wake?.();
    });
  }

  /** Sends a request, perhaps after a mutant of it. Gives the body of its `done`, if it got one. */
  async ask(request: Request): Promise<Buffer | undefined> {
    if (this.#trial.mutates()) await this.#exchange(mutantOf(this.#trial.random, request), true);
    return this.#exchange(request, false);
  }

  /** Closes its input, at times inside a frame or after a length that is too great. */
  async finish(): Promise<void> {
    const { random } = this.#trial;
    const broken = this.#trial.mutates();
    const cut = encode({ name: '', type: 1, words: [1, 1, 64] }).subarray(0, random.size(16));
    if (broken) this.#write(random.pick([cut, Buffer.alloc(5, 0xff)]));
    this.#child.stdin.end();
    await inTime('ending', this.#ended);
    if (this.#child.exitCode !== Number(broken) || (this.#stderr !== '') !== broken) throw this.#death();
    this.#expectSilence();
  }

  kill(): void {
    this.#child.kill('SIGKILL');
  }

  async #exchange(request: Request, mutated: boolean): Promise<Buffer | undefined> {
    this.#expectSilence();
    const replied = new Promise<void>((resolve) => {
      this.#wake = resolve;
    });
    this.#write(encode(request));
    await inTime(request.name, Promise.race([replied, this.#ended]));
    const reply = this.#finals.shift();
    if (!reply) throw this.#death();
    const done = reply.type === ReplyType.done;
    if (!done && reply.type !== ReplyType.error && reply.type !== ReplyType.full)
      throw new Finding(`${request.name} got a reply of type ${reply.type}`);
    this.#trial.record(request.name, mutated, done ? undefined : `${reply.body}`);
    return done ? reply.body : undefined;
  }

  #write(bytes: Buffer): void {
    this.input.push(bytes);
    this.#child.stdin.write(bytes);
  }

  #expectSilence(): void {
    if (this.#finals.length > 0) throw new Finding('a request got a second final reply');
  }

  #death(): Finding {
    const { exitCode, signalCode } = this.#child;
    return new Finding(`the worker ended with ${exitCode ?? signalCode}:\n${this.#stderr}`);
  }
}
