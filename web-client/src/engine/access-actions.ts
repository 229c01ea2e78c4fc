/** How features with Workers of their own prove the account. Its secret stays in the engine. */
import type { Engine } from '@sotto/shared/engine';
import { Refusal } from '@sotto/shared/errors';
import { type Audience, issueTicket } from '@sotto/shared/wire/ticket';

export interface AccessActions {
  /** Good for five minutes at least. It makes no request. */
  ticket(audience: Audience): Promise<string>;
}

/** The keys, once the identity has met its server. */
export function knownCredentials(engine: Engine): { accountSecret: Uint8Array; serverKey: Uint8Array } {
  const { accountSecret, serverKey } = engine.credentials;
  if (!serverKey) throw new Refusal('Go online once first, so that the server knows you.');
  return { accountSecret, serverKey };
}

export function accessActionsOn(engine: Engine): AccessActions {
  return {
    async ticket(audience) {
      const { connection } = engine.view;
      // It would go to the other server, which could use it at this identity's own.
      if (connection.status === 'halted' && connection.halt.reason === 'server-changed')
        throw new Refusal('This is not the server that your identity belongs to.');
      const { accountSecret, serverKey } = knownCredentials(engine);
      return issueTicket(accountSecret, serverKey, audience, Date.now());
    },
  };
}
