/** Runs ffmpeg, ffprobe and Shaka Packager, and turns their failures into errors. */
import { spawn } from 'node:child_process';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { tidyName } from '@sotto/shared/contacts/names';
import { OperatorError } from '../../errors.ts';

const KEPT_COMPLAINTS = 3;
const MAX_COMPLAINT_LENGTH = 200;
const PACKAGER_SYSTEMS: Partial<Record<NodeJS.Platform, string>> = { linux: 'linux', darwin: 'osx' };

export type Program = 'ffmpeg' | 'ffprobe' | 'packager';

/** The program ran, and gave up. The message is what it said. */
export class ProgramFailure extends Error {
  override readonly name = 'ProgramFailure';
}

export interface RunOptions {
  readonly cwd?: string;
  readonly input?: Uint8Array;
  /** Takes each line of the standard output, which otherwise is collected and returned. */
  readonly onLine?: (line: string) => void;
  readonly signal?: AbortSignal;
}

export interface Ran {
  readonly output: Buffer;
  /** How many lines it wrote to its standard error. */
  readonly complaints: number;
}

function pathOf(program: Program): string {
  if (program === 'packager') {
    // The package's own launcher would hide the exit code.
    const folder = dirname(createRequire(import.meta.url).resolve('shaka-packager/package.json'));
    return join(folder, 'bin', `packager-${PACKAGER_SYSTEMS[process.platform]}-${process.arch}`);
  }
  const ffmpeg = process.env.SOTTO_FFMPEG;
  if (!ffmpeg) return program;
  return program === 'ffmpeg' ? ffmpeg : join(dirname(ffmpeg), program);
}

/** It settles only once the program has ended, so its files can then be removed. */
export async function run(program: Program, args: readonly string[], options: RunOptions = {}): Promise<Ran> {
  const { cwd, input, onLine, signal } = options;
  signal?.throwIfAborted();
  const path = pathOf(program);
  // In a group of its own, Ctrl+C reaches it only through `signal`, and so never looks like a broken film.
  const child = spawn(path, args, { cwd, signal, killSignal: 'SIGKILL', detached: signal !== undefined });
  // A program may rightly stop reading early.
  child.stdin.on('error', () => {}).end(input);

  const output: Buffer[] = [];
  if (onLine) createInterface(child.stdout).on('line', onLine);
  else child.stdout.on('data', (data: Buffer) => output.push(data));
  let complaints = 0;
  let last: string[] = [];
  createInterface(child.stderr).on('line', (line) => {
    complaints++;
    const words = tidyName(line.replace(/\[[^\]]* @ [^\]]*\] /g, '')).slice(0, MAX_COMPLAINT_LENGTH);
    if (words) last = [...last, words].slice(-KEPT_COMPLAINTS);
  });

  let failure: NodeJS.ErrnoException | undefined;
  child.on('error', (error) => {
    failure = error;
  });
  const ending = await new Promise<number | string | null>((resolve) =>
    child.on('close', (code, killer) => resolve(code ?? killer)),
  );
  signal?.throwIfAborted();
  if (failure) {
    const cure =
      program === 'packager'
        ? 'Install the npm packages again.'
        : 'Install ffmpeg 5.1 or later with libx264, or set SOTTO_FFMPEG to it.';
    throw new OperatorError(`Could not run ${path} (${failure.code}). ${cure}`);
  }
  if (ending !== 0) throw new ProgramFailure(last.join('; ') || `${program} ended with ${ending}`);
  return { output: Buffer.concat(output), complaints };
}

/** For every run of ffmpeg: it asks nothing, and says only what is wrong. */
export const QUIETLY = ['-nostdin', '-hide_banner', '-v', 'error', '-y'] as const;

/** Rethrows a `ProgramFailure` as a message for the operator, which begins with `what`. */
export const blame =
  (what: string) =>
  (error: unknown): never => {
    throw error instanceof ProgramFailure ? new OperatorError(`${what} (${error.message})`) : error;
  };
