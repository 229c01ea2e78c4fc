/** Reads a response's body without letting its server decide how much memory that takes. */

/** Gives nothing, and hangs up, once the body passes `mostBytes`. */
export async function readAtMost(
  response: Response,
  mostBytes: number,
): Promise<Uint8Array<ArrayBuffer> | undefined> {
  const reader = response.body?.getReader();
  const pieces: Uint8Array[] = [];
  let length = 0;
  for (let next = await reader?.read(); next && !next.done; next = await reader?.read()) {
    length += next.value.length;
    if (length > mostBytes) return void (await reader?.cancel());
    pieces.push(next.value);
  }
  const body = new Uint8Array(length);
  pieces.reduce((at, piece) => {
    body.set(piece, at);
    return at + piece.length;
  }, 0);
  return body;
}
