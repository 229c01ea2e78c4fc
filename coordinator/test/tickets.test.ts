import { randomBytes } from '@sotto/shared/bytes';
import { SigningKey } from '@sotto/shared/keys';
import { issueTicket, TICKET_LIFE_MS } from '@sotto/shared/wire/ticket';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { accountOf, holderOf } from '../src/operations/tickets.ts';

const NOW = 1_800_000_000_000;
const [secret, serverKey] = [randomBytes(32), randomBytes(32)];
const ticket = issueTicket(secret, serverKey, 'mail', NOW);

const server = ({ now = NOW, key = serverKey, known = true, disabled = false } = {}) =>
  ({
    now: () => now,
    serverKey: { publicKey: key },
    accounts: { find: () => (known ? 1 : undefined), isDisabled: () => disabled },
  }) as never;
const refusal = (statusCode) => expect.objectContaining({ statusCode });

describe('a ticket', () => {
  it('proves its account', () => {
    const request = { headers: { authorization: `Bearer ${ticket}` } };
    expect(accountOf(server(), request, 'mail')).toEqual(new SigningKey(secret).publicKey);
  });

  it('is good for one feature of one server, for a while', () => {
    expect(() => holderOf(server(), ticket, 'video')).toThrow(refusal(401));
    expect(() => holderOf(server({ key: randomBytes(32) }), ticket, 'mail')).toThrow(refusal(401));
    for (const sign of [-1, 1]) {
      expect(holderOf(server({ now: NOW + sign * TICKET_LIFE_MS }), ticket, 'mail')).toHaveLength(32);
      const late = server({ now: NOW + sign * (TICKET_LIFE_MS + 1) });
      expect(() => holderOf(late, ticket, 'mail')).toThrow(refusal(401));
    }
  });

  it('needs an account that may use the server', () => {
    expect(() => holderOf(server({ known: false }), ticket, 'mail')).toThrow(refusal(403));
    expect(() => holderOf(server({ disabled: true }), ticket, 'mail')).toThrow(refusal(403));
  });

  it('is refused when it is missing, or any character is changed', () => {
    expect(() => accountOf(server(), { headers: {} }, 'mail')).toThrow(refusal(401));
    const change = fc.tuple(fc.nat(ticket.length - 1), fc.string({ minLength: 1, maxLength: 1 }));
    const property = fc.property(change, ([at, character]) => {
      fc.pre(ticket[at] !== character);
      const changed = ticket.slice(0, at) + character + ticket.slice(at + 1);
      expect(() => holderOf(server(), changed, 'mail')).toThrow(refusal(401));
    });
    fc.assert(property, { seed: 1, numRuns: 60 });
  });
});
