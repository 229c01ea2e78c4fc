/** Joining a server that takes new accounts only with an invitation code. */

import type { Engine } from '@sotto/shared/engine';
import { Refusal } from '@sotto/shared/errors';
import { SigningKey } from '@sotto/shared/keys';
import { parseCode, REGISTRATION_PATH, redemption } from '@sotto/shared/wire/registration';
import { postJson } from './post-json.ts';

export interface RegistrationActions {
  /** Registers this identity with the code, and goes online. */
  redeem(code: string): Promise<void>;
}

/** By HTTP status. The server's own words are never shown, since they would pass for Sotto's. */
const REFUSALS: Readonly<Record<number, string>> = {
  404: 'That code is wrong, used up or out of date. Check it, or ask for another.',
  409: 'This server won’t take this identity, even with a code. Ask whoever runs it.',
  429: 'That was too many tries. Wait a minute, and try again.',
};
const UNREACHABLE = 'The server didn’t take the code just now. Check your connection, and try again.';

export function registrationActionsOn(engine: Engine): RegistrationActions {
  return {
    async redeem(typed) {
      const code = parseCode(typed);
      if (!code) throw new Refusal('A code has 20 letters and digits, in four groups. Check what you typed.');
      const account = new SigningKey(engine.credentials.accountSecret);
      const status = (await postJson(REGISTRATION_PATH, redemption(account, code)))?.status ?? 0;
      if (status !== 204) throw new Refusal(REFUSALS[status] ?? UNREACHABLE);
      engine.setOnline(true);
    },
  };
}
