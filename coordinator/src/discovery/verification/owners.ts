/** Finds the account that a row of an organisation's list names, by its key or its handle. */
import { Refusal } from '@sotto/shared/errors';
import { addressOf, checkedHandle } from '@sotto/shared/messages/index';
import type { Database } from '../../storage/database.ts';
import { serverKeyOf } from '../../storage/server-key.ts';

/** The function gives the account's key in hex, or throws a `Refusal` that says why there is none. */
export function ownerFinder(database: Database): (named: string) => string {
  const serverKey = serverKeyOf(database).publicKey;
  const byKey = database
    .prepare<[string, string], string>(
      'SELECT lower(hex(public_key)) FROM accounts WHERE public_key BETWEEN unhex(?) AND unhex(?) LIMIT 2',
    )
    .pluck();
  const byCard = database
    .prepare<[Uint8Array], string>(
      'SELECT lower(hex(account_key)) FROM cards JOIN slots USING (slot) WHERE id = ?',
    )
    .pluck();
  return (named) => {
    if (named.startsWith('@')) {
      const key = byCard.get(addressOf(checkedHandle(named), serverKey).id);
      if (!key) throw new Refusal(`nobody has the handle ${named}`);
      return key;
    }
    if (!/^[0-9a-f]{8,64}$/i.test(named))
      throw new Refusal(`"${named}" is neither the start of an account's key nor an @handle`);
    const [key, other] = byKey.all(named.padEnd(64, '0'), named.padEnd(64, 'f'));
    if (!key) throw new Refusal(`no account's key starts with ${named}`);
    if (other) throw new Refusal(`several accounts' keys start with ${named}`);
    return key;
  };
}
