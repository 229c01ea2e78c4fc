/** The network and clock for a download, in a Worker or in Node. */
import { type DownloadHost, REPLY_TIMEOUT_MS } from '@sotto/shared/video/download';
import { readAtMost } from './bounded.ts';

/** `clockOffsetMs` comes with the coordinator's terms. */
export function downloadHost(clockOffsetMs: number): DownloadHost {
  return {
    now: () => Date.now() + clockOffsetMs,
    setTimer(delayMs, fire) {
      const timer = setTimeout(fire, delayMs);
      return () => clearTimeout(timer);
    },
    async post(url, body, replyBytes) {
      try {
        // With no header of its own, it needs no preflight. A redirect could send both shares to one server.
        const response = await fetch(url, {
          method: 'POST',
          body,
          credentials: 'omit',
          redirect: 'error',
          referrerPolicy: 'no-referrer',
          signal: AbortSignal.timeout(REPLY_TIMEOUT_MS),
        });
        const reply = await readAtMost(response, replyBytes);
        return response.ok && reply?.length === replyBytes ? reply : undefined;
      } catch {
        return undefined;
      }
    },
  };
}
