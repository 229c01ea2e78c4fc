/** Joining a server that takes new accounts only with an invitation code. */
import type { Engine } from '@sotto/shared/engine';
import { Refusal } from '@sotto/shared/errors';
import { SigningKey } from '@sotto/shared/keys';
import { parseCode, REGISTRATION_PATH, redemption } from '@sotto/shared/wire/registration';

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
      const status = await fetch(REGISTRATION_PATH, {
        method: 'POST',
        headers: { 'content-type': 'application/json' },
        body: JSON.stringify(redemption(new SigningKey(engine.credentials.accountSecret), code)),
      }).then(
        (response) => response.status,
        () => 0,
      );
      if (status !== 204) throw new Refusal(REFUSALS[status] ?? UNREACHABLE);
      engine.setOnline(true);
    },
  };
}
