/** The thread that parses mail and keys, and encrypts. Its input is anyone's, and can take seconds. */
import { parentPort } from 'node:worker_threads';
import type { MailProblem } from '@sotto/shared/mail/api';
import { MailLimitError } from '@sotto/shared/mail/mime/limits';
import { parseMail } from '@sotto/shared/mail/mime/parse';
import { type Arrival, sealOnArrival } from '@sotto/shared/mail/pgp/arrival';
import { checkPublicKey } from '@sotto/shared/mail/pgp/keys';
import { PostRefusal } from './refusal.ts';
import { checkSubmission } from './submission.ts';

const JOBS = {
  checkKey: (armored: string, address: string) => checkPublicKey(armored, address),
  async checkSubmission(message: Uint8Array, address: string): Promise<void> {
    await parseMail(message);
    const problem = checkSubmission(message, address);
    if (problem) throw new PostRefusal(problem);
  },
  seal: (message: Uint8Array, publicKey: string) => sealOnArrival(message, publicKey),
};

export type Jobs = typeof JOBS;

export interface JobRequest {
  readonly job: keyof Jobs;
  readonly args: readonly unknown[];
}

export type JobReply =
  { readonly result: unknown } | { readonly problem: MailProblem; readonly message?: string };

/** Other errors' messages may quote the mail or the key. With a sound mail, it is the key that is at fault. */
function replyTo(job: keyof Jobs, error: unknown): JobReply {
  if (error instanceof PostRefusal) return { problem: error.problem };
  if (error instanceof MailLimitError)
    return { problem: error.limit === 'size' ? 'too-large' : 'too-complex', message: error.message };
  return { problem: job === 'checkSubmission' ? 'bad-mail' : 'bad-key' };
}

parentPort?.on('message', async ({ job, args }: JobRequest) => {
  const run = JOBS[job] as (...given: readonly unknown[]) => Promise<unknown>;
  const reply = await run(...args).then(
    (result): JobReply => ({ result }),
    (error: unknown) => replyTo(job, error),
  );
  // Handed over, so that the event loop needn't copy it.
  const mail = job === 'seal' && 'result' in reply ? (reply.result as Arrival).mail : undefined;
  parentPort?.postMessage(reply, mail ? [mail.buffer as ArrayBuffer] : []);
});
