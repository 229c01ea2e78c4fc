/** The thread that holds OpenPGP and the parsers. It serves the mail Worker, and makes no request. */
import { expose } from 'comlink';
import { desk } from './desk.ts';

addEventListener('message', ({ data: port }: MessageEvent<MessagePort>) => expose(desk, port), {
  once: true,
});
