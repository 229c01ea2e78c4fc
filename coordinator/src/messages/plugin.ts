/** Messages, as a plugin: the post office, its clock and its socket. */
import type { FastifyInstance } from 'fastify';
import type { Lending } from '../helpers/index.ts';
import type { Services } from '../services.ts';

export interface MessagesOptions {
  readonly services: Services;
  readonly lending: Lending;
}

export async function messagesPlugin(_app: FastifyInstance, _options: MessagesOptions): Promise<void> {}
