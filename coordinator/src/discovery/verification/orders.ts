/** What the operator can order of the directory. A running server carries it out, or else the command does. */
import { z } from 'zod';
import type { Directory, Outcome } from '../directory.ts';

export const MAX_ENTRIES_PER_ORDER = 8192;

const entry = z.object({
  identifier: z.string(),
  account: z
    .string()
    .regex(/^[0-9a-f]{64}$/)
    .optional(),
});

export const directoryOrderSchema = z.object({
  type: z.literal('directory'),
  action: z.enum(['import', 'withdraw', 'rotate']),
  entries: z.array(entry).max(MAX_ENTRIES_PER_ORDER),
});

export type DirectoryOrder = z.output<typeof directoryOrderSchema>;

export interface DirectoryAnswer {
  /** For each entry that was to be imported. */
  readonly outcomes?: Outcome[];
  readonly withdrawn?: number;
}

export async function changeDirectory(
  directory: Directory,
  { action, entries }: DirectoryOrder,
): Promise<DirectoryAnswer> {
  switch (action) {
    case 'import': {
      const keyed = entries.map(({ identifier, account }) => ({
        identifier,
        account: account === undefined ? undefined : Buffer.from(account, 'hex'),
      }));
      return { outcomes: await directory.import(keyed) };
    }
    case 'withdraw':
      return { withdrawn: await directory.withdraw(entries.map(({ identifier }) => identifier)) };
    case 'rotate':
      await directory.rotate();
      return {};
  }
}
