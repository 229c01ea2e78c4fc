/** The route by which a new account redeems an invitation code. */
import { verify } from '@sotto/shared/keys';
import {
  parseCode,
  REGISTRATION_PATH,
  type Redemption,
  redemptionMessage,
} from '@sotto/shared/wire/registration';
import type { FastifyInstance } from 'fastify';
import type { Services } from '../services.ts';

const hexOf = (bytes: number): object => ({ type: 'string', pattern: `^[0-9a-f]{${2 * bytes}}$` });

const body = {
  type: 'object',
  required: ['code', 'accountKey', 'signature'],
  properties: { code: { type: 'string', maxLength: 64 }, accountKey: hexOf(32), signature: hexOf(64) },
};

export async function registrationRoute(
  app: FastifyInstance,
  { accounts, now }: Pick<Services, 'accounts' | 'now'>,
): Promise<void> {
  app.post<{ Body: Redemption }>(
    REGISTRATION_PATH,
    { bodyLimit: 1024, config: { rateLimit: { max: 10, timeWindow: 60_000 } }, schema: { body } },
    async (request, reply) => {
      const accountKey = Buffer.from(request.body.accountKey, 'hex');
      const signature = Buffer.from(request.body.signature, 'hex');
      if (!verify(accountKey, redemptionMessage(accountKey, request.body.code), signature)) {
        return reply.code(401).send({ message: 'The signature does not prove the account key.' });
      }
      const code = parseCode(request.body.code);
      switch (code ? await accounts.redeem(accountKey, code, now()) : 'bad code') {
        case 'registered':
          return reply.code(204).send();
        case 'bad code':
          return reply.code(404).send({ message: 'The code is wrong, used up or out of date.' });
        case 'refused':
          return reply.code(409).send({ message: 'Registration is closed, or this account is disabled.' });
      }
    },
  );
}
