/**
 * The build's last step, on the files as they were written: adds integrity attributes to the page, makes the service
 * worker, and lists every file's hash in `bundle.json`. The same sources give the same bytes in any folder.
 */
import { createHash } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { type Plugin, transformWithOxc } from 'vite';

const PAGE = 'index.html';
const SERVICE_WORKER = fileURLToPath(new URL('../src/shell/service-worker.ts', import.meta.url));

const integrityOf = (content: string | Uint8Array): string =>
  `sha256-${createHash('sha256').update(content).digest('base64')}`;

function withIntegrity(page: string, assets: Readonly<Record<string, string>>): string {
  const loadsCode =
    /(<script[^>]* src|<link rel="(?:stylesheet|modulepreload)"[^>]* href)="(?:\.\/)?([^"]*)"/g;
  return page.replace(loadsCode, (tag, _start, name: string) => {
    if (!assets[name]) throw new Error(`${PAGE} loads ${name}, which is not in the bundle`);
    return `${tag} integrity="${assets[name]}"`;
  });
}

/** Its bytes change whenever those of any other file do. */
async function serviceWorker(page: string, assets: Readonly<Record<string, string>>): Promise<string> {
  const { code } = await transformWithOxc(readFileSync(SERVICE_WORKER, 'utf8'), SERVICE_WORKER);
  const hash = createHash('sha256').update(JSON.stringify([code, page, assets]));
  const build = { id: hash.digest('hex').slice(0, 16), assets };
  return `const BUILD = ${JSON.stringify(build)};\n${code.replace(/^export \{\};$/m, '')}`;
}

export function sealBundle(): Plugin {
  return {
    name: 'sotto:seal-bundle',
    apply: 'build',
    async writeBundle({ dir = '' }, bundle): Promise<void> {
      const read = (name: string): Buffer => readFileSync(join(dir, name));
      const names = Object.keys(bundle).filter((name) => name !== PAGE);
      const assets = Object.fromEntries(names.sort().map((name) => [name, integrityOf(read(name))]));
      const page = withIntegrity(read(PAGE).toString(), assets);
      const worker = await serviceWorker(page, assets);
      const files = { [PAGE]: integrityOf(page), 'sw.js': integrityOf(worker), ...assets };
      writeFileSync(join(dir, PAGE), page);
      writeFileSync(join(dir, 'sw.js'), worker);
      writeFileSync(join(dir, 'bundle.json'), `${JSON.stringify({ version: 1, files }, undefined, 2)}\n`);
    },
  };
}
