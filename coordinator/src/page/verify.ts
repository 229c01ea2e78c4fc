/** Compares the web client that a server delivers with the local build, byte for byte. */
import { messageOf, OperatorError } from '../errors.ts';
import { type Bundle, PAGE_FILE } from './bundle.ts';

const FILE_TIMEOUT_MS = 60_000;
/** The one addition that is allowed: the comment in which a server names its object servers to the service worker. */
const POLICY_COMMENT = /^\n\/\/ connect-src [ -~]*\n$/;
const MAX_COMMENT_BYTES = 1024;

export interface Difference {
  /** As it is requested. */
  readonly path: string;
  readonly problem: string;
}

/** Reads no more than it takes to know. */
async function hasBody({ body, url }: Response, expected: Buffer): Promise<boolean> {
  const pieces: Uint8Array[] = [];
  let length = 0;
  for await (const piece of body ?? []) {
    length += piece.length;
    if (length > expected.length + MAX_COMMENT_BYTES) return false;
    pieces.push(piece);
  }
  const got = Buffer.concat(pieces);
  const added = got.toString('latin1', expected.length);
  const isAllowed = added === '' || (url.endsWith('/sw.js') && POLICY_COMMENT.test(added));
  return isAllowed && expected.equals(got.subarray(0, expected.length));
}

async function problemWith(url: URL, expected: Buffer): Promise<string | undefined> {
  const response = await fetch(url, { redirect: 'manual', signal: AbortSignal.timeout(FILE_TIMEOUT_MS) });
  if (response.status === 200) return (await hasBody(response, expected)) ? undefined : 'differs';
  await response.body?.cancel();
  return response.status === 404 ? 'is missing' : `got HTTP status ${response.status}`;
}

export async function compareWith(server: URL, { files }: Bundle): Promise<Difference[]> {
  const differences: Difference[] = [];
  for (const [name, content] of files) {
    // People open the folder, and a server could answer that otherwise than the file.
    for (const path of name === PAGE_FILE ? ['/', `/${name}`] : [`/${name}`]) {
      const problem = await problemWith(new URL(path, server), content).catch((error: Error) => {
        throw new OperatorError(
          `can't fetch ${path} from ${server.origin}: ${messageOf(error.cause ?? error)}`,
        );
      });
      if (problem) differences.push({ path, problem });
    }
  }
  return differences;
}
