/** Launches Chromium. A fake microphone belongs to a whole process, so each voice needs a launch of its own. */
import { type Browser, chromium } from '@playwright/test';

export interface BrowserOptions {
  /** A WAV file, which plays from its start each time the microphone is opened. */
  readonly microphone?: string;
  /** Whether to grant the microphone without asking. Headless Chromium otherwise denies it. */
  readonly permit?: boolean;
  readonly args?: readonly string[];
}

export function launchBrowser({
  microphone,
  permit = true,
  args = [],
}: BrowserOptions = {}): Promise<Browser> {
  const executablePath = process.env.SOTTO_CHROMIUM;
  if (!executablePath)
    throw new Error('SOTTO_CHROMIUM is not set. Run this through `npm test` or `npm run bench`.');
  return chromium.launch({
    executablePath,
    args: [
      '--use-fake-device-for-media-stream',
      ...(permit ? ['--use-fake-ui-for-media-stream'] : []),
      ...(microphone ? [`--use-file-for-fake-audio-capture=${microphone}%noloop`] : []),
      '--disable-quic',
      '--allow-loopback-in-peer-connection',
      ...args,
    ],
  });
}
