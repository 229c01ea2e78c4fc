/** What helping needs of the identity's secrets. Only tokens leave the engine, and they can do nothing but help. */

import type { Engine } from '@sotto/shared/engine';
import { Refusal } from '@sotto/shared/errors';
import { REVOKE_PATH } from '@sotto/shared/helpers/frames';
import { issueToken, revokeTokens } from '@sotto/shared/helpers/token';
import { SigningKey } from '@sotto/shared/keys';
import { knownCredentials } from './access-actions.ts';
import { postJson } from './post-json.ts';

export interface HelperActions {
  /** Names this identity among those that the browser has had. */
  identity(): Promise<string>;
  issueToken(): Promise<string>;
  /** Voids every token so far, this browser's own included. */
  revokeTokens(): Promise<void>;
}

export function helperActionsOn(engine: Engine): HelperActions {
  let lastMs = 0;
  /** Each token and revocation is later than the one before, even within a millisecond. */
  function signed(sign: (accountSecret: Uint8Array, serverKey: Uint8Array, atMs: number) => string): string {
    const { accountSecret, serverKey } = knownCredentials(engine);
    lastMs = Math.max(lastMs + 1, Date.now());
    return sign(accountSecret, serverKey, lastMs);
  }

  return {
    identity: async () => new SigningKey(engine.credentials.accountSecret).publicKey.subarray(0, 8).join('.'),
    issueToken: async () => signed(issueToken),
    async revokeTokens() {
      const response = await postJson(REVOKE_PATH, { revocation: signed(revokeTokens) });
      if (!response?.ok)
        throw new Refusal('The server didn’t confirm that, so your tokens may still work. Try again.');
    },
  };
}
