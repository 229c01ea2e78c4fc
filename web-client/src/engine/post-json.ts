/** The one kind of request that the engine makes itself. */

/** Resolves with nothing if the server can't be reached. */
export function postJson(path: string, body: unknown): Promise<Response | undefined> {
  const headers = { 'content-type': 'application/json' };
  return fetch(path, { method: 'POST', headers, body: JSON.stringify(body) }).catch(() => undefined);
}
