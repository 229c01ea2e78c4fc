/**
 * The routes by which a user proves an identifier, and opts out again. Until a code is proved they read nothing of
 * the directory but the asker's own entries, so no answer, nor its timing, tells whether an identifier is registered.
 */
import { isIdentifier, kindOf } from '@sotto/shared/discovery/books/identifier';
import {
  type Confirmation,
  VERIFICATION_PATHS,
  VERIFICATION_PROBLEMS,
  VERIFICATION_VERSION,
  type VerificationProblem,
  type VerificationState,
} from '@sotto/shared/discovery/verification';
import type { FastifyInstance } from 'fastify';
import { Counter } from 'prom-client';
import { accountOf } from '../../operations/tickets.ts';
import type { Services } from '../../services.ts';
import { type Directory, MAX_IDENTIFIERS_PER_ACCOUNT } from '../directory.ts';
import { couriersOf } from './couriers.ts';
import { SentCodes } from './sent-codes.ts';

/** To each route, from one address. */
const REQUESTS_PER_MINUTE = 30;
const PRUNE_EVERY_MS = 3_600_000;

const FIELDS = {
  identifier: { type: 'string', maxLength: 254 },
  code: { type: 'string', maxLength: 32 },
  findable: { type: 'boolean' },
};

type Handler = (account: Uint8Array, body: Confirmation) => Promise<VerificationProblem | undefined>;

export async function verificationRoutes(
  app: FastifyInstance,
  { services, directory }: { readonly services: Services; readonly directory: Directory },
): Promise<void> {
  const { config, database, journal, log, metrics } = services;
  const codes = new SentCodes(database, journal);
  const couriers = couriersOf(config, log);
  const sent = new Counter({
    name: 'sotto_verification_codes_total',
    help: 'Verification codes, by what became of them.',
    labelNames: ['kind', 'outcome'],
    registers: [metrics],
  });
  const pruning = setInterval(
    () => codes.prune(services.now()).catch(services.crashed),
    PRUNE_EVERY_MS,
  ).unref();
  app.addHook('onClose', async () => clearInterval(pruning));

  const stateOf = (account: Uint8Array): VerificationState => ({
    version: VERIFICATION_VERSION,
    kinds: (['phone', 'mail'] as const).filter((kind) => couriers[kind]),
    listed: directory.listedFor(account),
  });

  const send: Handler = async (account, { identifier }) => {
    if (!isIdentifier(identifier)) return 'malformed';
    const kind = kindOf(identifier);
    const courier = couriers[kind];
    if (!courier) return kind === 'phone' ? 'no-texts' : 'no-mail';
    if (!courier.accepts(identifier)) return 'not-accepted';
    const others = directory.listedFor(account).filter((own) => own.identifier !== identifier);
    if (others.length >= MAX_IDENTIFIERS_PER_ACCOUNT) return 'too-many-listed';

    const issued = await codes.issue(account, identifier, services.now(), config.verification.codesPerDay);
    if (typeof issued === 'string') {
      sent.inc({ kind, outcome: issued });
      return issued === 'server-limit' ? 'too-many-codes' : issued;
    }
    const outcome = await courier.deliver(identifier, issued.code);
    sent.inc({ kind, outcome });
    if (outcome === 'not-sent') await codes.refund(account, identifier, issued.code);
    return outcome === 'sent' ? undefined : outcome;
  };

  const confirm: Handler = async (account, { identifier, code, findable }) => {
    const verdict = await codes.guess(account, identifier, code, services.now());
    if (verdict !== 'right') return verdict;
    const outcome = await directory.register(account, identifier, findable);
    if (outcome === 'too many') return 'too-many-listed';
    if (outcome === 'full') return 'full';
    await codes.spend(identifier);
    return outcome === 'no account' ? 'no-code' : undefined;
  };

  const remove: Handler = async (account, { identifier }) => {
    if (directory.listedFor(account).some((own) => own.identifier === identifier))
      await directory.remove(account, identifier);
    return undefined;
  };

  const post = (path: string, required: readonly (keyof typeof FIELDS)[], handle: Handler): void => {
    app.post<{ Body: Confirmation }>(
      path,
      {
        bodyLimit: 2048,
        config: { rateLimit: { max: REQUESTS_PER_MINUTE, timeWindow: 60_000 } },
        schema: { body: { type: 'object', required, properties: FIELDS } },
      },
      async (request, reply) => {
        const account = accountOf(services, request, 'discovery');
        const problem = await handle(account, request.body);
        return problem ? reply.code(VERIFICATION_PROBLEMS[problem][0]).send({ problem }) : stateOf(account);
      },
    );
  };
  post(VERIFICATION_PATHS.send, ['identifier'], send);
  post(VERIFICATION_PATHS.confirm, ['identifier', 'code', 'findable'], confirm);
  post(VERIFICATION_PATHS.remove, ['identifier'], remove);
  app.get(VERIFICATION_PATHS.state, async (request, reply) =>
    reply.header('cache-control', 'no-store').send(stateOf(accountOf(services, request, 'discovery'))),
  );
}
