/** Compares the web client that a server delivers with the local build, byte for byte. */
import { messageOf, OperatorError } from '../errors.ts';
import { type Bundle, PAGE_FILE } from './bundle.ts';

const FILE_TIMEOUT_MS = 60_000;

export interface Difference {
  /** As it is requested. */
  readonly path: string;
  readonly problem: string;
}

/** Reads no more than it takes to know. */
async function hasBody({ body }: Response, expected: Buffer): Promise<boolean> {
  let length = 0;
  for await (const piece of body ?? []) {
    if (!expected.subarray(length, length + piece.length).equals(piece)) return false;
    length += piece.length;
  }
  return length === expected.length;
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
