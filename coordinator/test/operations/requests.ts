/** Requests with the headers that a browser or a proxy would add. */
import { SOCKET_PATH } from '@sotto/shared/wire/frames';
import { REGISTRATION_PATH, redemption } from '@sotto/shared/wire/registration';
import { onTestFinished } from 'vitest';
import { WebSocket } from 'ws';

export const post = ({ url }, body, headers = {}) =>
  fetch(url + REGISTRATION_PATH, {
    method: 'POST',
    headers: { 'content-type': 'application/json', ...headers },
    body: typeof body === 'string' ? body : JSON.stringify(body),
  });

export const redeem = async (server, account, code, headers) =>
  (await post(server, redemption(account, code), headers)).status;

/** Resolves with 'open' if the server says hello, and otherwise with its HTTP status or its close code. */
export function knock({ url }, headers, path = SOCKET_PATH) {
  const socket = new WebSocket(url.replace('http', 'ws') + path, { headers });
  onTestFinished(() => socket.terminate());
  return new Promise((resolve) => {
    socket.on('message', () => resolve('open'));
    socket.on('unexpected-response', (_request, response) => resolve(response.statusCode));
    socket.on('close', resolve).on('error', () => undefined);
  });
}
