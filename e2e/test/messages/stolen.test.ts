/**
 * A thief has a device's storage, and all that the server has ever seen.
 *
 * Every key derivation of the run is noted. A token or label is exposed if any secret that led to it is anywhere in the
 * storage, under whatever name, or in a knock that something there opens.
 */
import { DAY_MS } from '@sotto/shared/contacts/chain';
import { openKnock } from '@sotto/shared/messages/knocks';
import { PROFILES } from '@sotto/shared/plan';
import { expect, test, vi } from 'vitest';
import { allAre, conversation, framesOf, recordOf, say, scene } from './scene.ts';

const { derivations, hex } = vi.hoisted(() => ({
  /** By output. */
  derivations: new Map(),
  hex: (bytes) => Buffer.from(bytes).toString('hex'),
}));

vi.mock('@sotto/shared/keys', async (original) => {
  const keys = await original();
  function derive(secret, purpose, context, length) {
    const output = keys.derive(secret, purpose, context, length);
    derivations.set(hex(output), { secret: hex(secret), purpose });
    return output;
  }
  return { ...keys, derive };
});

/** Every byte string in `value`, also those written as text. */
function stringsIn(value) {
  if (value instanceof Uint8Array) return [value];
  if (typeof value === 'string')
    return (value.match(/[\w-]{43,}/g) ?? []).map((text) => Buffer.from(text, 'base64url'));
  if (value instanceof Map || value instanceof Set) return stringsIn([...value]);
  return value && typeof value === 'object' ? Object.entries(value).flat().flatMap(stringsIn) : [];
}

function lineage(output) {
  const step = derivations.get(output);
  return step ? [step, ...lineage(step.secret)] : [];
}

function kindOf(steps) {
  const purposes = steps.map(({ purpose }) => purpose);
  if (purposes[0] !== 'tuple') return purposes[0];
  if (purposes.includes('door chain')) return 'door label';
  return purposes.includes('message root') ? 'pair label' : 'group label';
}

/** Each token and label that the server has seen, with its time and the secrets that it came from. */
function onTheWire(people) {
  const outputs = new Map();
  for (const [output, { purpose }] of derivations) {
    if (/token/.test(purpose)) for (const token of output.match(/.{16}/g)) outputs.set(token, output);
    else if (purpose === 'tuple' || purpose === 'cover label') outputs.set(output.slice(0, 8), output);
  }
  return people
    .flatMap(({ link, post }) => [...link.seen, ...post.seen])
    .flatMap(({ atMs, frame }) => {
      const seen = frame?.token ?? frame?.tuple?.subarray(0, 4);
      const steps = seen ? lineage(outputs.get(hex(seen))) : [];
      return steps.length > 0 ? [{ atMs, steps, kind: kindOf(steps) }] : [];
    });
}

/** The kinds of token and label that this device exposes from after their retention time, and from within it. */
function exposed(storage, people, knocks, nowMs) {
  const strings = stringsIn(storage);
  const loot = strings.map(hex).join(' ');
  const secrets = [...derivations.values()].filter(({ purpose }) => purpose === 'knock key');
  const latchkeys = [
    ...strings.filter(({ length }) => length === 32).map((secretKey) => ({ secretKey })),
    ...[...new Set(secrets.map(({ secret }) => secret))]
      .filter((secret) => loot.includes(secret))
      .map((secret) => ({ inviteSecret: Buffer.from(secret, 'hex') })),
  ];
  const passes = knocks.flatMap(({ knock, slot }) =>
    latchkeys.flatMap((key) => openKnock(key, knock, slot) ?? []),
  );
  const known = [loot, ...passes.map(hex)].join(' ');
  const found = onTheWire(people).filter(({ steps }) => steps.some(({ secret }) => known.includes(secret)));
  const expired = ({ kind, atMs }) => nowMs - atMs > (kind.endsWith('label') ? 31 : 1) * DAY_MS;
  const kinds = (some) => [...new Set(some.map(({ kind }) => kind))].sort();
  return { old: kinds(found.filter(expired)), recent: kinds(found.filter((one) => !expired(one))) };
}

const TOKENS = ['cover token', 'dial tokens', 'group tokens'];
const LABELS = ['cover label', 'door label', 'group label', 'pair label'];

/**
 * Ada calls and writes on the first day, and again on the 33rd. Cy never comes for the key of her group. Di starts to
 * knock at Eve's handle, and Eve hears it four weeks later.
 */
async function month() {
  const profile = { ...PROFILES.talk, tickMs: 240, roundTicks: 8 };
  const stage = await scene(['Ada', 'Bo', 'Cy', 'Di', 'Eve'], { strangers: true, profile });
  const { people, rounds, until, skip, time } = stage;
  const [ada, bo, cy, di, eve] = people;
  const knocks = [];
  const keepKnock = (person) =>
    knocks.push({ knock: framesOf(person, 'knock').at(-1).knock, slot: person.stored.vault.slot });

  await eve.engine.messages.setHandle('eve');
  for (const friend of [bo, cy]) await ada.befriend(friend);
  await rounds(2);
  for (const person of [cy, eve]) person.vanish();
  di.reload();
  await Promise.all([di.engine.messages.findHandle('eve'), rounds(2)]);
  await di.engine.messages.knock('eve', '');
  const invite = await di.engine.contacts.createInvite();
  await rounds(2);
  keepKnock(di);
  di.vanish();
  const ids = [ada.idOf(bo), ada.idOf(cy)];
  const room = await ada.engine.messages.createRoom('Three', ids);
  const party = await ada.engine.contacts.createGroup('Three', ids);
  await until('the group', () => conversation(bo, room)?.room.status === 'open');

  async function live(code) {
    await ada.engine.contacts.acceptLink(code);
    await ada.engine.setMode('calls');
    await Promise.all([say(ada, bo, 'to you'), say(bo, room, 'to all')]);
    await rounds(2);
    for (const id of [ids[0], party]) {
      ada.engine.dial(id);
      await rounds(1);
      ada.engine.hangUp();
      await rounds(1);
    }
    await ada.engine.setMode('messages');
    await until('delivery', async () => (await allAre('delivered', ada, bo)) && ada.arrivals.length > 0);
    keepKnock(ada);
  }
  async function returnAfter(days, ...some) {
    skip(days * DAY_MS);
    for (const person of some) person.reload();
    await rounds(3);
  }

  await live(invite.code);
  expect(new Set(onTheWire(people).map(({ kind }) => kind))).toEqual(new Set([...TOKENS, ...LABELS]));
  const leftovers = {
    vault: ada.stored.vault,
    outbox: recordOf(ada, `pair/${ids[1]}`).outbox,
    handle: recordOf(eve, 'handle'),
  };
  await returnAfter(27, eve);
  await returnAfter(5, ada, bo, eve, di);
  const { code } = await di.engine.contacts.createInvite();
  di.vanish();
  await live(code);
  const theft = ({ stored }, ...extra) =>
    exposed([stored.vault, stored.records, extra], people, knocks, time.nowMs);
  return { people, theft, leftovers };
}

test('a stolen device gives away no token or label from before its retention time, but does give recent ones', async () => {
  const { people, theft, leftovers } = await month();
  const [ada, bo, , di, eve] = people;
  expect([ada, bo, di, eve].map((person) => theft(person).old)).toEqual([[], [], [], []]);
  expect(theft(ada).recent).toEqual(expect.arrayContaining([...TOKENS, ...LABELS.slice(1)]));
  expect(theft(eve).recent).toEqual(['cover label']);

  // The same search catches a client that keeps something of the first day.
  expect(theft(ada, leftovers.vault).old).toEqual(expect.arrayContaining([...TOKENS, 'cover label']));
  expect(theft(ada, leftovers.outbox).old).toEqual(['group label']);
  expect(theft(eve, leftovers.handle).old).toEqual(['door label']);
});
