/** The mail API's routes. Each checks the ticket before it reads a body. */
import { Readable } from 'node:stream';
import type { FormatError } from '@sotto/shared/bytes';
import { isMailName, parseAddress } from '@sotto/shared/mail/address';
import {
  decodeSubmission,
  MAIL_API_VERSION,
  MAIL_ID,
  MAIL_PAGE_ENTRIES,
  MAIL_PATHS,
  type MailAccount,
  type MailProblem,
  type Submission,
} from '@sotto/shared/mail/api';
import { MAX_STORED_MAIL_BYTES } from '@sotto/shared/mail/mime/limits';
import { MAX_KEY_BYTES } from '@sotto/shared/mail/pgp/limits';
import type { FastifyError, FastifyInstance, FastifyRequest } from 'fastify';
import { accountOf } from '../../operations/tickets.ts';
import type { Services } from '../../services.ts';
import type { MemoryBudget } from './budget.ts';
import { type Postman, ROLE_NAMES } from './postman.ts';
import { PostRefusal } from './refusal.ts';
import type { Sealer } from './sealer.ts';
import type { MailStore } from './store.ts';
import { Uploads } from './uploads.ts';
import type { MailUser, MailUsers } from './users.ts';

export interface RoutesOptions {
  readonly services: Services;
  readonly users: MailUsers;
  readonly store: MailStore;
  readonly sealer: Sealer;
  readonly postman: Postman;
  readonly budget: MemoryBudget;
  /** Told of a new address before its owner is. */
  joined(user: MailUser): Promise<void>;
  removed(): void;
  failed(error: unknown): void;
}

const STATUS: Partial<Record<MailProblem, number>> = {
  'name-taken': 409,
  'has-address': 409,
  'no-address': 409,
  'not-found': 404,
  'too-large': 413,
  'send-quota': 429,
  'mailbox-full': 409,
  unavailable: 503,
};

const text = { type: 'string' } as const;
const id = { type: 'string', pattern: MAIL_ID.source } as const;
const fields = (properties: Record<string, object>): object => ({
  type: 'object',
  required: Object.keys(properties),
  properties,
});

export async function mailRoutes(app: FastifyInstance, options: RoutesOptions): Promise<void> {
  const { services, users, failed } = options;
  const askers = new WeakMap<FastifyRequest, Uint8Array>();
  app.addHook('onRequest', async (request, reply) => {
    reply.header('cache-control', 'no-store');
    askers.set(request, accountOf(services, request, 'mail'));
  });
  app.setErrorHandler<FastifyError>((error, _request, reply) => {
    const status = error.statusCode ?? 500;
    if (status < 500 && status !== 413) return reply.send(error);
    if (status >= 500 && !(error instanceof PostRefusal)) failed(error);
    const { problem, message } =
      error instanceof PostRefusal ? error : new PostRefusal(status === 413 ? 'too-large' : 'unavailable');
    return reply
      .code(STATUS[problem] ?? 400)
      .type('application/json')
      .send({ problem, message });
  });

  const keyOf = (request: FastifyRequest): Uint8Array => askers.get(request) as Uint8Array;
  const userOf = (request: FastifyRequest): MailUser => {
    const user = users.of(keyOf(request));
    if (!user) throw new PostRefusal('no-address');
    return user;
  };
  addAccountRoutes(app, options, keyOf);
  addMailboxRoutes(app, options, userOf);
  await app.register(async (scope) => addSendingRoutes(scope, options, userOf));
}

function addAccountRoutes(
  app: FastifyInstance,
  { services, users, store, sealer, postman, joined, failed }: RoutesOptions,
  keyOf: (request: FastifyRequest) => Uint8Array,
): void {
  const { mail, relay } = services.config;
  const describe = async (user: MailUser | undefined): Promise<MailAccount> => ({
    version: MAIL_API_VERSION,
    domain: mail.domain,
    sendsOutside: postman.sendsOutside,
    receivesOutside: mail.smtp !== undefined,
    address: user ? postman.addressOf(user) : null,
    fingerprint: user?.fingerprint ?? null,
    usedBytes: user ? (await store.usage(user)).bytes : 0,
    quotaBytes: mail.quotaBytes,
  });

  app.get(MAIL_PATHS.account, (request) => describe(users.of(keyOf(request))));

  app.post<{ Body: { name: string; publicKey: string } }>(
    MAIL_PATHS.claim,
    {
      bodyLimit: 2 * MAX_KEY_BYTES,
      config: { rateLimit: { max: 20, timeWindow: 60_000 } },
      schema: { body: fields({ name: text, publicKey: text }) },
    },
    async (request) => {
      const { name, publicKey } = request.body;
      const address = postman.addressOf({ name });
      if (!isMailName(name) || !parseAddress(address)) throw new PostRefusal('bad-name');
      if (ROLE_NAMES.has(name) || address === relay?.sender.toLowerCase())
        throw new PostRefusal('name-taken');
      if (publicKey.length > MAX_KEY_BYTES) throw new PostRefusal('bad-key');
      const { armored, fingerprint } = await sealer.run('checkKey', publicKey, address);
      if (armored.length > MAX_KEY_BYTES) throw new PostRefusal('bad-key');
      const user = {
        accountKey: keyOf(request),
        name,
        publicKey: armored,
        fingerprint: fingerprint.toLowerCase(),
      };
      const isNew = !users.of(user.accountKey);
      const claimed = await users.claim(user);
      if (claimed !== 'claimed') throw new PostRefusal(claimed);
      if (isNew) await joined(user).catch(failed);
      return describe(user);
    },
  );

  app.post<{ Body: { address: string } }>(
    MAIL_PATHS.key,
    { bodyLimit: 1024, schema: { body: fields({ address: text }) } },
    async ({ body }) => {
      const address = parseAddress(body.address);
      if (!address) throw new PostRefusal('bad-recipient');
      return { publicKey: postman.userAt(address)?.publicKey ?? null };
    },
  );
}

function addMailboxRoutes(
  app: FastifyInstance,
  { store, removed }: RoutesOptions,
  userOf: (request: FastifyRequest) => MailUser,
): void {
  app.get<{ Querystring: { after?: string } }>(
    MAIL_PATHS.list,
    { schema: { querystring: { type: 'object', properties: { after: { ...text, maxLength: 64 } } } } },
    async (request) => store.list(userOf(request), request.query.after ?? ''),
  );

  app.get<{ Querystring: { id: string } }>(
    MAIL_PATHS.fetch,
    { exposeHeadRoute: false, schema: { querystring: fields({ id }) } },
    async (request, reply) => {
      const mail = await store.read(userOf(request), request.query.id);
      if (!mail) throw new PostRefusal('not-found');
      // Other software may have put it on the IMAP server.
      if (mail.bytes > MAX_STORED_MAIL_BYTES) throw new PostRefusal('too-large');
      return reply.type('application/octet-stream').send(Readable.from(mail.pieces, { objectMode: false }));
    },
  );

  app.post<{ Body: { ids: string[] } }>(
    MAIL_PATHS.remove,
    {
      bodyLimit: 100 * MAIL_PAGE_ENTRIES,
      schema: { body: fields({ ids: { type: 'array', maxItems: MAIL_PAGE_ENTRIES, items: id } }) },
    },
    async (request) => {
      await store.remove(userOf(request), request.body.ids);
      removed();
      return {};
    },
  );
}

function submissionOf(body: Uint8Array): Submission {
  try {
    return decodeSubmission(body);
  } catch (error) {
    const otherVersion = body.length > 0 && body[0] !== MAIL_API_VERSION;
    throw new PostRefusal(otherVersion ? 'version' : 'bad-mail', (error as FormatError).message);
  }
}

function addSendingRoutes(
  app: FastifyInstance,
  { postman, budget }: RoutesOptions,
  userOf: (request: FastifyRequest) => MailUser,
): void {
  const uploads = new Uploads(app.server);
  app.removeAllContentTypeParsers();
  app.addContentTypeParser('application/octet-stream', (_request, _unread, done) => done(null));
  const route = (path: string, handle: (user: MailUser, submission: Submission) => Promise<object>): void => {
    app.post(path, async (request) => {
      const hold = budget.open(userOf(request).name);
      try {
        const submission = submissionOf(await uploads.read(request.raw, hold));
        return await handle(userOf(request), submission);
      } finally {
        hold.release();
      }
    });
  };
  route(MAIL_PATHS.send, async (user, submission) => ({ outcomes: await postman.send(user, submission) }));
  route(MAIL_PATHS.keep, (user, { message }) => postman.file(user, message, 'sent'));
}
