/** `sotto demo`: a throwaway server on this machine, with something to try on every screen. */
import { spawn } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { encodeModel } from '@sotto/shared/mail/filter/model-file';
import type { Command } from 'commander';
import { withExamples } from '../commands/examples.ts';
import { wholeFlag } from '../commands/options.ts';
import { readConfig } from '../config.ts';
import { modelPath } from '../mail/filter/model-files.ts';
import { serve } from '../serve.ts';
import { sampleSpamModel } from './spam-model.ts';

interface Flags {
  readonly port: number;
  readonly library?: string;
  readonly open: boolean;
}

export function addDemoCommand(program: Command): void {
  withExamples(program.command('demo'), 'sotto demo', 'sotto demo --no-open --port 8080')
    .description('Try calls, messages, films and mail alone, on a server that is erased when it stops.')
    // A browser ties its identity to the address and the server's key, and each demo has a new key.
    .option('--port <number>', 'port to listen on, or 0 for any free one', wholeFlag([0, 65_535]), 0)
    .option('--library <dir>', 'show these films instead of the samples')
    .option('--no-open', "don't open a browser")
    .action(demo);
}

/** It reads no variables and no settings file, so it can't touch a real server's data. */
async function demo({ port, library, open }: Flags): Promise<void> {
  const data = mkdtempSync(join(tmpdir(), 'sotto-demo-'));
  process.on('exit', () => rmSync(data, { recursive: true, force: true, maxRetries: 5 }));
  // Until the server takes them over, these signals would end the process without that event.
  const giveUp = (): void => process.exit(1);
  process.on('SIGINT', giveUp).on('SIGTERM', giveUp).on('SIGHUP', giveUp);

  const model = modelPath(data, 'spam');
  mkdirSync(dirname(model));
  writeFileSync(model, encodeModel(sampleSpamModel()));
  // OpenPGP is slow to load, and no other command needs it on this thread.
  const { sampleMails } = await import('./mails.ts');

  await serve(readConfig({ data, port, library, echo: true, videoDemo: true }), ({ url, mail }) => {
    process.off('SIGINT', giveUp).off('SIGTERM', giveUp);
    mail.welcomeWith(sampleMails);
    if (open) openBrowser(url);
    return tour(url, data);
  });
}

function tour(url: string, data: string): string[] {
  return [
    `The Sotto demo is ready at ${url}`,
    '',
    'Choose a name, and then:',
    '  Contacts   "Try a call with Echo", and hear yourself. Use headphones.',
    '  Messages   Write to Echo, who writes it back.',
    '  Films      Watch one. Both film servers are on this machine, so here that is not private.',
    '  Mail       Choose an address, and three mails arrive. A tiny sample model files one as spam.',
    '  What the server sees   The traffic stays the same, whether or not you are in a call.',
    '',
    `For a second person, open the address in a private window. Ctrl-C stops the demo, and erases ${data}`,
  ];
}

/** Without a desktop, or without the program, the printed address has to do. */
function openBrowser(url: string): void {
  const mac = process.platform === 'darwin';
  if (!mac && !process.env.DISPLAY && !process.env.WAYLAND_DISPLAY) return;
  spawn(mac ? 'open' : 'xdg-open', [url], { stdio: 'ignore', detached: true })
    .on('error', () => undefined)
    .unref();
}
