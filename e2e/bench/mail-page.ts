/** The part of the mail benchmark that runs in the browser: the real client, against the real server. */
import { FilterClient } from '@sotto/shared/mail/filter/client';
import { socketLine } from '@sotto/shared/mail/filter/line';
import { type Features, NO_FEATURES } from '@sotto/shared/mail/filter/model';
import { loadMailCrypto } from '@sotto/wasm';
import { syntheticMail } from './mail-synthetic.ts';

export interface PageInput {
  readonly url: string;
  readonly ticket: string;
  readonly mails: number;
}

/** Each list has a time for each mail. */
export interface PageResult {
  readonly verdicts: string[];
  readonly spamMs: number[];
  readonly emptyMs: number[];
  readonly topicMs: number[];
}

export async function measure({ url, ticket, mails }: PageInput): Promise<PageResult> {
  const entries = new Map<string, Uint8Array>();
  const client = new FilterClient({
    crypto: await loadMailCrypto(),
    ticket: () => ticket,
    connect: () => socketLine(new WebSocket(url)),
    storage: {
      get: async (name) => entries.get(name),
      put: async (name, value) => void entries.set(name, value),
      delete: async (name) => void entries.delete(name),
    },
  });
  async function timed<Result>(
    times: number[],
    run: (mail: Features) => Promise<Result>,
    mail: Features,
  ): Promise<Result> {
    const startMs = performance.now();
    const outcome = await run.call(client, mail);
    times.push(performance.now() - startMs);
    return outcome;
  }

  // These fetch the models, and make the base transfers.
  await client.spam(NO_FEATURES);
  await client.topic(NO_FEATURES);
  const result: PageResult = { verdicts: [], spamMs: [], emptyMs: [], topicMs: [] };
  for (let seed = 0; seed < mails; seed++) {
    const mail = syntheticMail(seed);
    // Whichever follows a topic run finds the caches cold, so they take turns at that.
    if (seed % 2 === 0) await timed(result.emptyMs, client.spam, NO_FEATURES);
    result.verdicts.push(await timed(result.spamMs, client.spam, mail));
    if (seed % 2 === 1) await timed(result.emptyMs, client.spam, NO_FEATURES);
    await timed(result.topicMs, client.topic, mail);
  }
  client.close();
  return result;
}
