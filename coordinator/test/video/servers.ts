/** Libraries of random bytes, which need no ffmpeg, and the servers and accounts that read them. */
import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { SigningKey } from '@sotto/shared/keys';
import { decodeCatalogue, LEAD_COLUMNS } from '@sotto/shared/video/catalogue';
import { cataloguePath } from '@sotto/shared/video/layout';
import { issueTicket } from '@sotto/shared/wire/ticket';
import { onTestFinished } from 'vitest';
import { readConfig } from '../../src/config.ts';
import { makeCurrent, writeGeneration } from '../../src/video/library/generation.ts';
import { startObjectServer } from '../../src/video/objects/server.ts';

/** Publishes titles of these lengths in seconds. Each has 1,000 bytes of stream a second. */
export async function publishNoise(library, seconds, { sequence = 1, chunkBytes = 4096 } = {}) {
  const streams = seconds.map((length) => randomBytes(1000 * length));
  const titles = seconds.map((length, index) => ({
    id: randomBytes(4).toString('hex'),
    name: `Title ${index}`,
    description: '',
    poster: new Uint8Array(),
    subtitles: [],
    key: new Uint8Array(randomBytes(16)),
    parts: [{ durationMs: 1000 * length, pieces: () => [{ start: 0, bytes: streams[index] }] }],
  }));
  const columns = Math.max(1, ...seconds) + LEAD_COLUMNS;
  const qualities = [{ name: 'low', chunkBytes }];
  const generation = await writeGeneration(library, {
    sequence,
    publishedAtMs: 0,
    columns,
    qualities,
    titles,
  });
  await makeCurrent(library, generation);
  const catalogue = decodeCatalogue(readFileSync(join(library, 'objects', cataloguePath(generation))));
  return { generation, catalogue, streams, keys: titles.map(({ key }) => key) };
}

export async function testObjectServer(library, { replyMemoryMib = 64, ...settings } = {}) {
  const config = readConfig({ port: 0, threads: 1, logLevel: 'silent', ...settings });
  const server = await startObjectServer(config, { library, replyMemoryMib });
  onTestFinished(() => server.app.close());
  const figure = async (name) =>
    (await server.metrics.getSingleMetric(`sotto_video_${name}`).get()).values[0].value;
  return { ...server, figure };
}

/** An account on each of the servers, which are nodes of one cluster if there are several. */
export function testAccount(...servers) {
  const secret = randomBytes(32);
  const { publicKey } = new SigningKey(secret);
  for (const { services } of servers) services.accounts.add(publicKey, Date.now());
  const { services } = servers[0];
  const ticket = (audience = 'video') =>
    issueTicket(secret, services.serverKey.publicKey, audience, services.now());
  return { publicKey, hex: Buffer.from(publicKey).toString('hex'), ticket };
}
