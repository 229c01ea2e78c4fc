/** The changes that an operator can order. A running server carries them out, or else the command does. */
import { z } from 'zod';
import { directoryOrderSchema } from '../discovery/verification/orders.ts';
import { OperatorError } from '../errors.ts';
import type { Services } from '../services.ts';

export const MAX_CODES_AT_ONCE = 1000;

const hex32 = z.string().regex(/^[0-9a-f]{64}$/);

export const orderSchema = z.discriminatedUnion('type', [
  z.object({ type: z.enum(['disable', 'enable']), key: hex32 }),
  z.object({
    type: z.literal('create codes'),
    hashes: z.array(hex32).max(MAX_CODES_AT_ONCE),
    uses: z.int().positive(),
    expiresMs: z.int(),
  }),
  z.object({ type: z.literal('decide viewer'), key: hex32, entitled: z.boolean() }),
  z.object({ type: z.literal('revoke code'), id: z.string() }),
  directoryOrderSchema,
]);

export type Order = z.output<typeof orderSchema>;

export async function carryOut(
  { accounts, viewers }: Pick<Services, 'accounts' | 'viewers'>,
  order: Order,
): Promise<void> {
  switch (order.type) {
    case 'disable':
    case 'enable':
      return accounts[order.type](Buffer.from(order.key, 'hex'));
    case 'decide viewer':
      return viewers.decide({ key: order.key, entitled: order.entitled });
    case 'create codes':
      return accounts.codes.create(order);
    case 'revoke code':
      if (!(await accounts.codes.revoke(order.id)))
        throw new OperatorError(`there is no code with the id ${order.id}`);
  }
}
