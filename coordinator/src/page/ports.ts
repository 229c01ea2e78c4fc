/** A browser keeps an identity under the page's port, so each port belongs to one server for good. */
import { createHash } from 'node:crypto';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { messageOf, OperatorError } from '../errors.ts';

export const portFor = ({ origin }: URL): number =>
  20_000 + (createHash('sha256').update(origin).digest().readUInt32BE() % 10_000);

/** Throws if the port has served another. A server can choose a name that gives another's port, to be sent its tickets. */
export function bindPort(port: number, { origin }: URL): void {
  const folder = join(process.env.XDG_STATE_HOME || join(homedir(), '.local/state'), 'sotto/client-ports');
  const path = join(folder, `${port}`);
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    writeFileSync(path, origin, { flag: 'wx' });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST')
      throw new OperatorError(`can't record which server port ${port} is for: ${messageOf(error)}`);
  }
  const owner = readFileSync(path, 'utf8');
  if (owner !== origin) {
    throw new OperatorError(
      `your browser keeps your identity for ${owner} under port ${port}. Choose another with --port, or, if that server has only moved, delete ${path}`,
    );
  }
}
