/**
 * The Unix socket in the data folder, by which commands reach a running server. Only the server's user can open it.
 * It also shows whether the folder is in use.
 */
import { once } from 'node:events';
import { chmodSync, closeSync, existsSync, mkdirSync, openSync, rmSync } from 'node:fs';
import { createServer, type IncomingMessage, request } from 'node:http';
import { connect, type Socket } from 'node:net';
import { join } from 'node:path';
import { json, text } from 'node:stream/consumers';
import { messageOf, OperatorError } from '../errors.ts';
import { type Order, orderSchema } from './orders.ts';

const NAME = 'control.sock';
/** A socket's address holds 104 bytes on some systems, and more is cut off without a word. */
const MAX_PATH_BYTES = 103;
const ANSWER_TIMEOUT_MS = 30_000;

/** A path to the socket that is short enough, until `release`. */
interface Address {
  readonly path: string;
  release(): void;
}

function addressIn(dataDir: string): Address {
  const path = join(dataDir, NAME);
  if (Buffer.byteLength(path) <= MAX_PATH_BYTES) return { path, release: () => undefined };
  if (process.platform !== 'linux')
    throw new OperatorError(`the path ${path} is too long for a socket. Choose a shorter --data`);
  const folder = openSync(dataDir, 'r');
  return { path: `/proc/self/fd/${folder}/${NAME}`, release: () => closeSync(folder) };
}

/** Resolves to nothing if no server runs there. One that was killed leaves a socket that refuses. */
async function reach(dataDir: string): Promise<Socket | undefined> {
  if (!existsSync(dataDir)) return undefined;
  const { path, release } = addressIn(dataDir);
  const socket = connect(path);
  try {
    await once(socket, 'connect');
    return socket;
  } catch (error) {
    if (['ENOENT', 'ECONNREFUSED'].includes((error as NodeJS.ErrnoException).code ?? '')) return undefined;
    throw new OperatorError(`can't tell whether a server uses ${dataDir}: ${messageOf(error)}`);
  } finally {
    release();
  }
}

export async function isInUse(dataDir: string): Promise<boolean> {
  return (await reach(dataDir))?.destroy() !== undefined;
}

/** Resolves with false if no server runs there, and with true once one has carried out the order. */
export async function sendOrder(dataDir: string, order: Order): Promise<boolean> {
  return (await askServer(dataDir, order)) !== undefined;
}

/** The same, with the server's answer in JSON, which is empty for most orders. */
export async function askServer(
  dataDir: string,
  order: Order,
  timeoutMs = ANSWER_TIMEOUT_MS,
): Promise<string | undefined> {
  const socket = await reach(dataDir);
  if (!socket) return undefined;
  const signal = AbortSignal.timeout(timeoutMs);
  const sent = request({ method: 'POST', createConnection: () => socket, signal }).end(JSON.stringify(order));
  const [response] = (await once(sent, 'response').catch((error: unknown) => {
    throw new OperatorError(
      `the server didn't answer, so the change may or may not hold: ${messageOf(error)}`,
    );
  })) as [IncomingMessage];
  const answer = await text(response);
  if (response.statusCode !== 200 && response.statusCode !== 204) throw new OperatorError(answer);
  return answer;
}

/** Resolves with the function that stops listening. */
export async function listenForOrders(
  dataDir: string,
  obey: (order: Order) => Promise<unknown>,
): Promise<() => Promise<void>> {
  const server = createServer(async (request, response) => {
    try {
      const order = orderSchema.safeParse(await json(request));
      if (!order.success) throw new Error("the server doesn't know this order. Is it another version?");
      const answer = await obey(order.data);
      response.writeHead(answer === undefined ? 204 : 200).end(JSON.stringify(answer));
    } catch (error) {
      response.writeHead(400).end(messageOf(error));
    }
  });
  if (await isInUse(dataDir)) {
    throw new OperatorError(
      `another server is using ${dataDir}. Stop it, or choose another folder with --data`,
    );
  }
  let address: Address | undefined;
  try {
    mkdirSync(dataDir, { recursive: true, mode: 0o700 });
    address = addressIn(dataDir);
    rmSync(address.path, { force: true });
    await once(server.listen(address.path), 'listening');
    chmodSync(address.path, 0o600);
  } catch (error) {
    server.close();
    address?.release();
    throw new OperatorError(`can't make ${join(dataDir, NAME)}: ${messageOf(error)}`);
  }
  return async () => {
    server.close().closeAllConnections();
    await once(server, 'close');
    address.release();
  };
}
