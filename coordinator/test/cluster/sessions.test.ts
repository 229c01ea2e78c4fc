/** What a node makes of other nodes' claims that an account has connected there, whatever their bytes. */
import { FormatError, pack, u48 } from '@sotto/shared/bytes';
import { CLOSE } from '@sotto/shared/wire/frames';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Sessions } from '../../src/cluster/sessions.ts';

const NOW = 1_800_000_000_000;
const HERE = [0, 1, 2];
const keyOf = (account: number) => new Uint8Array(32).fill(account);
const encode = (claims) => pack(claims.flatMap(([account, timeMs]) => [keyOf(account), u48(timeMs)]));

/** Node `m`, to which the accounts of `HERE` have connected at `NOW`. */
function node() {
  const [sent, closed] = [[], []];
  let hear: (node: string, bytes: Uint8Array) => void;
  const link = {
    id: 'm',
    on: () => undefined,
    publish: (_subject, bytes) => sent.push(bytes),
    subscribe(_subject, receive) {
      hear = receive;
    },
  };
  const service = new Sessions(link, 'calls').wrap({ join: (peer) => peer.supersede() ?? {} }, () => true);
  for (const account of HERE) {
    const close = (code) => closed.push([account, code]);
    service.join({ accountKey: keyOf(account), supersede: () => undefined, close });
  }
  expect(pack(sent.splice(0))).toEqual(encode(HERE.map((account) => [account, NOW])));
  return { hear, sent, closed };
}

const time = fc.oneof(fc.integer({ min: NOW - 1, max: NOW + 1 }), fc.integer({ min: 0, max: 2 ** 48 - 1 }));
const claims = fc.array(fc.tuple(fc.nat(5), time));

function atNow() {
  const now = vi.spyOn(Date, 'now').mockReturnValue(NOW);
  onTestFinished(() => now.mockRestore());
}

test('a later claim ends a connection, an earlier one is answered, and the nodes’ ids break a tie', () => {
  atNow();
  const property = fc.property(claims, fc.constantFrom('a', 'z'), (heard, sender) => {
    const { hear, sent, closed } = node();
    hear(sender, encode(heard));
    const ours = heard.filter(([account]) => HERE.includes(account));
    const wins = ([, timeMs]) => timeMs > NOW || (timeMs === NOW && sender === 'z');
    expect(closed).toEqual(ours.filter(wins).map(([account]) => [account, CLOSE.replaced]));
    expect(pack(sent)).toEqual(
      encode(ours.filter((claim) => !wins(claim)).map(([account]) => [account, NOW])),
    );
  });
  fc.assert(property, { seed: 1 });
});

test('a message that is not whole claims is refused, and ends no connection', () => {
  atNow();
  const property = fc.property(
    claims,
    fc.uint8Array({ minLength: 1, maxLength: 37, size: 'max' }),
    (heard, rest) => {
      const { hear, sent, closed } = node();
      expect(() => hear('z', pack([encode(heard), rest]))).toThrow(FormatError);
      expect([sent, closed]).toEqual([[], []]);
    },
  );
  fc.assert(property, { seed: 1 });
});
