/** What the player asks of the coordinator and of whoever serves the page. Every failure is a `Refusal` in our own words. */
import { FormatError } from '@sotto/shared/bytes';
import { DEPLOYMENT_PATH, type ObjectServers, readDeployment } from '@sotto/shared/deployment';
import { Refusal } from '@sotto/shared/errors';
import { PIR_SCHEMES, type Pir } from '@sotto/shared/pir';
import {
  type Catalogue,
  decodeCatalogue,
  generationOf,
  MAX_CATALOGUE_BYTES,
} from '@sotto/shared/video/catalogue';
import { VersionError } from '@sotto/shared/video/fields';
import {
  CATALOGUE_PATH,
  KEY_PATH,
  KEY_PROTOCOL_VERSION,
  KeyRead,
  type KeyWanted,
  TERMS_PATH,
  type VideoTerms,
} from '@sotto/shared/video/key-read';
import { readAtMost } from './bounded.ts';

const MAX_JSON_BYTES = 4096;
const TIMEOUT_MS = 30_000;
const CATALOGUE_TIMEOUT_MS = 30 * 60_000;

const UNREACHABLE = 'The server can’t be reached. Check your connection, and try again.';
const GARBLED = 'The server’s answer made no sense. Try again, or tell whoever runs it.';
const OUTDATED = 'The server runs another version of Sotto. Reload the page.';
const SPENT = 'You have started as many films as this server allows in a day. Try again tomorrow.';
const BY_STATUS: Readonly<Record<number, string>> = {
  400: OUTDATED,
  401: 'The server didn’t accept this device. Check that its clock is right.',
  403: 'This account may not watch films here. Ask whoever runs the server.',
  404: 'This server has no films.',
  410: 'The library has changed. Choose Refresh above the list of films.',
  429: 'The server has had too many requests from your network. Wait a minute, and try again.',
  503: 'The server is busy. Try again in a moment.',
};

export interface Terms extends VideoTerms {
  /** For `downloadHost`. */
  readonly clockOffsetMs: number;
}

export class KeyServer {
  /** `base` is for clients outside a page. */
  constructor(
    private readonly ticket: () => Promise<string> | string,
    private readonly base = '',
  ) {}

  /** Gives nothing if the page was deployed without films. */
  async objectServers(): Promise<ObjectServers | undefined> {
    const body = await this.#ask(DEPLOYMENT_PATH, MAX_JSON_BYTES, {});
    return understood(() => readDeployment(parseJson(body)).objectServers);
  }

  async terms(): Promise<Terms> {
    const headers = await this.#proof();
    const askedMs = Date.now();
    const body = await this.#ask(TERMS_PATH, MAX_JSON_BYTES, { headers });
    const terms = understood(() => (parseJson(body) ?? {}) as VideoTerms);
    if (terms.version !== KEY_PROTOCOL_VERSION) throw new Refusal(OUTDATED);
    const counts = [terms.nowMs, terms.keyReadsPerDay, terms.keyReadsLeft];
    const sound = counts.every((count) => Number.isInteger(count) && count >= 0 && count < 2 ** 48);
    if (!sound || !PIR_SCHEMES.includes(terms.scheme)) throw new Refusal(GARBLED);
    return { ...terms, clockOffsetMs: terms.nowMs - (askedMs + Date.now()) / 2 };
  }

  /** The current generation's. The browser keeps it until there is another. */
  async catalogue(): Promise<{ generation: string; catalogue: Catalogue; encoded: Uint8Array }> {
    const init = { headers: await this.#proof(), signal: AbortSignal.timeout(CATALOGUE_TIMEOUT_MS) };
    const encoded = await this.#ask(CATALOGUE_PATH, MAX_CATALOGUE_BYTES, init);
    return {
      generation: generationOf(encoded),
      catalogue: understood(() => decodeCatalogue(encoded)),
      encoded,
    };
  }

  /** Spends one of the day's reads. Whether it throws never depends on the title; whether the key is right may. */
  async key(pir: Pir, wanted: KeyWanted): Promise<Uint8Array> {
    const headers = { ...(await this.#proof()), 'content-type': 'application/octet-stream' };
    const read = new KeyRead(pir, wanted);
    try {
      const answer = await this.#ask(KEY_PATH, read.answerBytes, {
        method: 'POST',
        headers,
        body: read.request,
      });
      return understood(() => read.open(answer));
    } finally {
      read.dispose();
    }
  }

  async #proof(): Promise<Record<string, string>> {
    return { authorization: `Bearer ${await this.ticket()}` };
  }

  async #ask(path: string, mostBytes: number, init: RequestInit): Promise<Uint8Array> {
    const unreachable = (): never => {
      throw new Refusal(UNREACHABLE);
    };
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    const response = await fetch(this.base + path, { signal, redirect: 'error', ...init }).catch(unreachable);
    const body = await readAtMost(response, mostBytes).catch(unreachable);
    if (!response.ok) throw new Refusal(wordsFor(path, response));
    if (!body) throw new Refusal(GARBLED);
    return body;
  }
}

/** An address's rate and an account's quota both give 429. Only the quota can take over a minute to come back. */
function wordsFor(path: string, { status, headers }: Response): string {
  if (status === 429 && path === KEY_PATH && Number(headers.get('retry-after')) > 60) return SPENT;
  return BY_STATUS[status] ?? UNREACHABLE;
}

const parseJson = (body: Uint8Array): unknown => JSON.parse(new TextDecoder().decode(body));

function understood<Result>(read: () => Result): Result {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof FormatError || error instanceof SyntaxError)) throw error;
    throw new Refusal(error instanceof VersionError ? OUTDATED : GARBLED);
  }
}
