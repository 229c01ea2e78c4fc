/** The key server: an account's terms, the catalogue, and private reads of content keys within a daily quota. */
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { FormatError } from '@sotto/shared/bytes';
import { DAY_MS, dayOf } from '@sotto/shared/contacts/chain';
import {
  CATALOGUE_PATH,
  decodeKeyRequest,
  KEY_PATH,
  KEY_PROTOCOL_VERSION,
  type KeyRequest,
  TERMS_PATH,
  type VideoTerms,
} from '@sotto/shared/video/key-read';
import { cataloguePath, OBJECTS_FOLDER } from '@sotto/shared/video/layout';
import type { FastifyInstance, FastifyReply } from 'fastify';
import { Counter } from 'prom-client';
import { accountOf } from '../../operations/tickets.ts';
import type { Services } from '../../services.ts';
import type { VideoConfig } from '../config.ts';
import { faultLogger } from '../faults.ts';
import { currentGeneration } from '../generations.ts';
import { BadKeyRequest, KeyTables } from './key-tables.ts';

/** Above the largest query of either scheme. */
export const MAX_KEY_REQUEST_BYTES = 2 ** 20;
/** From one address. */
export const KEY_READS_PER_MINUTE = 60;
export const CATALOGUES_PER_MINUTE = 60;
export const MAX_OPEN_KEY_READS = 256;
/** How long a read waits for a large library's keys to be made ready, before it is told to try again. */
const PREPARE_PATIENCE_MS = 20_000;

const BINARY = 'application/octet-stream';

export interface KeyRoutesOptions {
  readonly services: Services;
  readonly video: VideoConfig;
}

const perMinute = (max: number) => ({ config: { rateLimit: { max, timeWindow: 60_000 } } });
const refuse = (reply: FastifyReply, status: number, message: string): FastifyReply =>
  reply.code(status).send({ message });

export async function keyRoutes(app: FastifyInstance, { services, video }: KeyRoutesOptions): Promise<void> {
  const { config, viewers, log, metrics, now } = services;
  const { library, keyReadsPerDay } = video;
  const { scheme } = config.profile;
  const objectsDir = join(library, OBJECTS_FOLDER);
  const tables = new KeyTables(library, scheme, log);
  const fault = faultLogger(log);
  const answered = new Counter({
    name: 'sotto_video_key_reads_total',
    help: 'Reads of content keys that were answered.',
    registers: [metrics],
  });
  let openReads = 0;

  const isEntitled = (account: Uint8Array): boolean => viewers.decisionOn(account) ?? video.viewers === 'all';
  const readsLeft = (account: Uint8Array): number =>
    Math.max(0, keyReadsPerDay - viewers.readsOn(dayOf(now()), account));

  /** Also starts on its keys, so that they are ready by the time that a title is chosen. */
  async function current(): Promise<string | undefined> {
    const generation = await currentGeneration(objectsDir);
    if (generation)
      tables.prepare(generation).catch((error) => fault("can't read the library's keys", error));
    return generation;
  }

  async function answer(request: KeyRequest): Promise<Buffer | 'gone' | 'busy'> {
    if (openReads >= MAX_OPEN_KEY_READS) return 'busy';
    openReads++;
    const answering = tables.answer(request).finally(() => openReads--);
    try {
      const late = sleep(PREPARE_PATIENCE_MS, 'busy' as const, { ref: false });
      return (await Promise.race([answering, late])) ?? 'gone';
    } catch (error) {
      if (error instanceof BadKeyRequest) throw error;
      return fault("can't answer a read of a key", error) ?? 'busy';
    }
  }

  app.addHook(
    'onReady',
    async () => void (await current().catch((error) => fault("can't read the library", error))),
  );
  app.addHook('onClose', () => tables.close());
  app.addContentTypeParser(BINARY, { parseAs: 'buffer' }, (_request, body, done) => done(null, body));

  app.get(TERMS_PATH, async (request, reply): Promise<VideoTerms> => {
    const account = accountOf(services, request, 'video');
    void reply.header('cache-control', 'no-store');
    return {
      version: KEY_PROTOCOL_VERSION,
      scheme,
      generation: (await current()) ?? null,
      nowMs: now(),
      entitled: isEntitled(account),
      keyReadsPerDay,
      keyReadsLeft: readsLeft(account),
    };
  });

  app.get(CATALOGUE_PATH, perMinute(CATALOGUES_PER_MINUTE), async (request, reply) => {
    accountOf(services, request, 'video');
    const generation = await current();
    if (!generation) return refuse(reply, 404, 'No films are published yet.');
    const etag = `"${generation}"`;
    const headers = { etag, 'cache-control': 'private, no-cache' };
    if (request.headers['if-none-match']?.includes(etag)) return reply.code(304).headers(headers).send();
    const file = await open(join(objectsDir, cataloguePath(generation)));
    return reply.headers(headers).type(BINARY).send(file.createReadStream());
  });

  app.post(
    KEY_PATH,
    { bodyLimit: MAX_KEY_REQUEST_BYTES, ...perMinute(KEY_READS_PER_MINUTE) },
    async (request, reply) => {
      const account = accountOf(services, request, 'video');
      if (!isEntitled(account)) return refuse(reply, 403, 'This account is not entitled to films.');
      if (!Buffer.isBuffer(request.body)) return refuse(reply, 415, `The body must be ${BINARY}.`);
      const spent = (): FastifyReply => {
        void reply.header('retry-after', Math.ceil((DAY_MS - (now() % DAY_MS)) / 1000));
        return refuse(reply, 429, `An account may read ${keyReadsPerDay} keys a day.`);
      };
      if (readsLeft(account) === 0) return spent();

      let outcome: Awaited<ReturnType<typeof answer>>;
      try {
        outcome = await answer(decodeKeyRequest(request.body));
      } catch (error) {
        if (!(error instanceof FormatError || error instanceof BadKeyRequest)) throw error;
        return refuse(reply, 400, `Bad request: ${error.message}.`);
      }
      if (outcome === 'gone') return refuse(reply, 410, 'The library no longer has that generation.');
      if (outcome === 'busy') return refuse(reply, 503, "The server can't read keys just now.");
      // Counted last, so that a failure costs the viewer nothing. The answer leaves only once the count is durable.
      if (!(await viewers.spend(account, dayOf(now()), keyReadsPerDay))) return spent();
      answered.inc();
      return reply.header('cache-control', 'no-store').type(BINARY).send(outcome);
    },
  );
}
