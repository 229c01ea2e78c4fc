/** Fills the directory for contact discovery, as an operator would. */
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { CLI } from './server.ts';

/** The mail address under which the directory lists the account at that place. */
export const listedAs = (place: number): string => `listed${place}@example.org`;

/** Lists every account, which lets their users look for others. */
export async function listAccounts(dataDir: string): Promise<void> {
  const sotto = (...args: string[]) =>
    promisify(execFile)(process.execPath, [CLI, ...args, '--data', dataDir]);
  const accounts: { key: string }[] = JSON.parse((await sotto('accounts', 'list', '--json')).stdout);
  const importing = sotto('directory', 'import', '-');
  const rows = accounts.map(({ key }, place) => `${listedAs(place)},${key}`);
  importing.child.stdin?.end(['Email,Account', ...rows].join('\n'));
  await importing;
}
