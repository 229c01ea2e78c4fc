/** Asks the server for codes, gives them back, and opts out. */
import {
  type Confirmation,
  VERIFICATION_PATHS,
  VERIFICATION_PROBLEMS,
  VERIFICATION_VERSION,
  type VerificationState,
} from '@sotto/shared/discovery/verification';
import { Refusal } from '@sotto/shared/errors';

const TIMEOUT_MS = 90_000;
const MAX_LISTED = 64;
const IDENTIFIER = /^(?:\+\d{4,20}|[^\s\p{C}@]{1,64}@[^\s\p{C}@]{1,253})$/u;

const UNREACHABLE = 'The server didn’t answer. Check your connection, and try again.';
/** For refusals that name no problem. The server's own words are never shown, since they would pass for Sotto's. */
const BY_STATUS: Readonly<Record<number, string>> = {
  401: 'The server didn’t accept this device. Check its clock, and try again.',
  403: 'The server doesn’t know you yet. Go online, and try again.',
  404: 'This server doesn’t offer contact discovery.',
  429: 'That was too many tries. Wait a minute, and try again.',
};

/** No new code was sent for certain, but the user may well have one that works. */
export class CodeMayBeThere extends Refusal {}

function stateIn(answer: Partial<VerificationState> | undefined): VerificationState {
  const { version, kinds, listed } = answer ?? {};
  if (version !== VERIFICATION_VERSION || !Array.isArray(kinds) || !Array.isArray(listed))
    throw new Refusal('This page and the server are different versions. Reload the page.');
  return {
    version,
    kinds: (['phone', 'mail'] as const).filter((kind) => kinds.includes(kind)),
    listed: listed
      .slice(0, MAX_LISTED)
      .filter((each) => typeof each?.identifier === 'string' && IDENTIFIER.test(each.identifier)),
  };
}

/** Resolves with the state after the request, or rejects with a sentence for the user. */
export async function askVerifier(
  ticket: string,
  route: keyof typeof VERIFICATION_PATHS,
  body?: Partial<Confirmation>,
): Promise<VerificationState> {
  const response = await fetch(VERIFICATION_PATHS[route], {
    method: body ? 'POST' : 'GET',
    headers: { authorization: `Bearer ${ticket}`, ...(body && { 'content-type': 'application/json' }) },
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch(() => {
    throw new Refusal(UNREACHABLE);
  });
  const answer = await response.json().catch(() => undefined);
  if (response.ok) return stateIn(answer);
  const known = Object.entries(VERIFICATION_PROBLEMS).find(([problem]) => problem === answer?.problem);
  if (known?.[0] === 'unsure' || known?.[0] === 'too-soon') throw new CodeMayBeThere(known[1][1]);
  throw new Refusal(known?.[1][1] ?? BY_STATUS[response.status] ?? UNREACHABLE);
}
