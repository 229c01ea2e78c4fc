/** Tells a feature's routes and sockets which account is asking. */
import { type Audience, readTicket } from '@sotto/shared/wire/ticket';
import type { FastifyRequest } from 'fastify';
import type { Services } from '../services.ts';

export type TicketServices = Pick<Services, 'accounts' | 'serverKey' | 'now'>;

/** Fastify answers with its status. */
export class TicketRefusal extends Error {
  readonly statusCode: 401 | 403;

  constructor(statusCode: 401 | 403, message: string) {
    super(message);
    this.statusCode = statusCode;
  }
}

/** The account's public key. Throws a `TicketRefusal` unless the ticket is good and its account may use the server. */
export function holderOf(
  { accounts, serverKey, now }: TicketServices,
  ticket: string,
  audience: Audience,
): Uint8Array {
  const accountKey = readTicket(ticket, serverKey.publicKey, audience, now());
  if (!accountKey) throw new TicketRefusal(401, 'The ticket is missing, wrong or out of date.');
  if (accounts.find(accountKey) === undefined || accounts.isDisabled(accountKey))
    throw new TicketRefusal(403, 'This server has no such account, or has disabled it.');
  return accountKey;
}

/** The same, for the ticket in a request's `authorization` header. */
export function accountOf(
  services: TicketServices,
  { headers }: Pick<FastifyRequest, 'headers'>,
  audience: Audience,
): Uint8Array {
  return holderOf(services, headers.authorization?.replace(/^Bearer /i, '') ?? '', audience);
}
