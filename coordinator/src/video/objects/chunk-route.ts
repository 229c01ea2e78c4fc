/** The route that answers shares, and the bounds on what may wait for it. It knows no accounts, and logs no request. */
import { FormatError } from '@sotto/shared/bytes';
import { CHUNK_PATH, decodeChunkRequest, MAX_CHUNK_REQUEST_BYTES } from '@sotto/shared/video/chunk-request';
import { REPLY_TIMEOUT_MS } from '@sotto/shared/video/download';
import type { FastifyInstance, FastifyReply } from 'fastify';
import { Counter, type Registry } from 'prom-client';
import { Origins } from '../../connections/origins.ts';
import { addGauge } from '../../operations/metrics.ts';
import { faultLogger } from '../faults.ts';
import type { Generations } from '../generations.ts';
import { Batcher } from './batcher.ts';
import type { PassWorker } from './pass-worker.ts';
import { readOf, type Stocked } from './stock.ts';

/** From their arrival until their replies have left. */
export const MAX_OPEN_READS = 32_768;

export interface ChunkRouteOptions {
  readonly stock: Generations<Stocked>;
  readonly worker: PassWorker;
  readonly metrics: Registry;
  /** For the replies of all open reads. */
  readonly replyMemoryMib: number;
  readonly maxPerAddress: number;
}

export async function chunkRoute(app: FastifyInstance, options: ChunkRouteOptions): Promise<void> {
  const { stock, worker, metrics } = options;
  const counter = (name: string, help: string): Counter =>
    new Counter({ name: `sotto_video_${name}_total`, help, registers: [metrics] });
  const passes = counter('passes', 'Passes over a column.');
  const served = counter('reads', 'Reads that passes have served.');
  const passSeconds = counter('pass_seconds', "The worker's time in passes.");
  const refused = counter('busy_refusals', 'Reads refused for want of room.');
  const open = { reads: 0, bytes: 0 };
  addGauge(metrics, 'sotto_video_open_reads', 'Reads that wait, or are being sent.', () => open.reads);

  const fault = faultLogger(app.log);
  const origins = new Origins(options.maxPerAddress);
  const batcher = new Batcher({
    now: Date.now,
    setTimer(delayMs, fire) {
      const timer = setTimeout(fire, delayMs);
      return () => clearTimeout(timer);
    },
    async pass(place, vectors) {
      const result = await worker
        .pass(place, vectors)
        .catch((error: unknown) => fault('a pass failed', error));
      if (!result) return undefined;
      passes.inc();
      served.inc(vectors.length);
      passSeconds.inc(result.seconds);
      return result.replies;
    },
  });
  app.addHook('onClose', async () => batcher.close());

  const busy = (reply: FastifyReply, status: 429 | 503, message: string): FastifyReply => {
    refused.inc();
    return reply.code(status).send({ message });
  };

  // A browser names no type, which spares it a preflight.
  app.removeAllContentTypeParsers();
  app.addContentTypeParser('*', { parseAs: 'buffer' }, (_request, body, done) => done(null, body));

  app.post<{ Body?: Buffer }>(
    CHUNK_PATH,
    { bodyLimit: MAX_CHUNK_REQUEST_BYTES },
    async ({ body, ip }, reply) => {
      const request = decodeChunkRequest(body ?? Buffer.alloc(0));
      const stocked = await stock
        .get(request.generation)
        .catch((error: unknown) => fault("can't open a generation", error));
      if (!stocked) return reply.code(404).send({ message: 'This server has no such generation.' });
      const read = readOf(request, stocked);
      const { chunkBytes } = read.place;
      // Its `close` has passed, and would never free what is taken below.
      if (reply.raw.destroyed) return reply.hijack();

      if (open.reads >= MAX_OPEN_READS || open.bytes + chunkBytes > options.replyMemoryMib * 2 ** 20) {
        return busy(reply, 503, 'The server is busy: too many reads are open.');
      }
      const leave = origins.enter(ip);
      if (!leave) return busy(reply, 429, `An address may have ${options.maxPerAddress} reads open.`);
      const withdraw = batcher.add({
        ...read,
        answer(pieces) {
          if (reply.raw.destroyed) return;
          if (pieces) void reply.type('application/octet-stream').send(Buffer.concat(pieces));
          else void reply.code(503).send({ message: "The server can't read its library." });
        },
      });
      if (!withdraw) {
        leave();
        return busy(reply, 503, 'The server is busy: too many columns are waiting.');
      }

      open.reads++;
      open.bytes += chunkBytes;
      // By then the viewer has given up on it.
      const deadline = setTimeout(() => reply.raw.destroy(), REPLY_TIMEOUT_MS);
      reply.raw.once('close', () => {
        clearTimeout(deadline);
        withdraw();
        leave();
        open.reads--;
        open.bytes -= chunkBytes;
      });
      return reply;
    },
  );

  app.setErrorHandler((error, _request, reply) =>
    error instanceof FormatError
      ? reply.code(400).send({ message: `Bad request: ${error.message}.` })
      : reply.send(error),
  );
}
