/** How commands read the server's data and change it, whether or not the server runs. */
import { isClusterData } from '../cluster/index.ts';
import { OperatorError } from '../errors.ts';
import { sendOrder } from '../operations/control.ts';
import { carryOut, type Order } from '../operations/orders.ts';
import { Accounts } from '../storage/accounts.ts';
import { type Database, MIGRATIONS, openDatabase, readDatabase, schemaOf } from '../storage/database.ts';
import { Viewers } from '../video/keys/viewers.ts';

export function reading<Result>(dataDir: string, read: (database: Database) => Result): Result {
  const database = readDatabase(dataDir);
  try {
    const schema = schemaOf(database);
    if (schema > MIGRATIONS.length) throw new OperatorError(`${dataDir} is from a newer Sotto`);
    if (schema < MIGRATIONS.length)
      throw new OperatorError(
        `${dataDir} is from an older Sotto. Start this one's server once, to upgrade it`,
      );
    return read(database);
  } finally {
    database.close();
  }
}

/** Opens for writing the data of a server that is not running. */
export function openIdle(dataDir: string): Database {
  if (reading(dataDir, isClusterData)) {
    throw new OperatorError(
      `${dataDir} belongs to a node of a cluster, which is not running. Use a node that is`,
    );
  }
  return openDatabase(dataDir);
}

export async function order(dataDir: string, what: Order): Promise<void> {
  if (await sendOrder(dataDir, what)) return;
  const database = openIdle(dataDir);
  try {
    await carryOut({ accounts: new Accounts(database), viewers: new Viewers(database) }, what);
  } finally {
    database.close();
  }
}
