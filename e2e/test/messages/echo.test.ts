/** The server can write as Echo, so Echo must not be a way to time a client's reads and acknowledgements. */
import { ECHO_AWAKE_MS } from '@sotto/shared/messages/parts';
import { expect, test } from 'vitest';
import { allAre, conversation, heard, say, scene, states } from './scene.ts';

test('Echo is read and answered only for an hour after the user has written to it', async () => {
  const { people, rounds, until, skip } = await scene(['Ada', 'Echo'], { strangers: true });
  const [ada, echo] = people;
  const guest = { name: 'Guest' };
  await ada.engine.contacts.addEcho(async (invite) => (await echo.engine.contacts.acceptLink(invite)).reply);
  await say(echo, guest, 'first probe');
  await rounds(25);
  expect(await heard(ada, echo)).toEqual([]);

  await say(ada, echo, 'Hello');
  await until(
    'delivery',
    async () => (await allAre('delivered', ada, echo)) && allAre('delivered', echo, guest),
  );

  skip(ECHO_AWAKE_MS);
  for (const person of people) person.reload();
  await say(echo, guest, 'second probe');
  await rounds(25);
  expect(await heard(ada, echo)).toEqual(['first probe']);
  expect(await states(echo, guest)).toEqual(['delivered', 'sent']);
});

test('what Echo had not acknowledged in that hour is paused, and goes on with the next message', async () => {
  const { people, rounds, until, skip } = await scene(['Ada', 'Echo'], { strangers: true });
  const [ada, echo] = people;
  await ada.engine.contacts.addEcho(async (invite) => (await echo.engine.contacts.acceptLink(invite)).reply);
  echo.vanish();
  await say(ada, echo, 'Hello');
  await until('the deposit', () => allAre('sent', ada, echo));

  skip(ECHO_AWAKE_MS);
  for (const person of people) person.reload();
  await rounds(5);
  expect(await states(ada, echo)).toEqual(['paused']);
  expect(conversation(ada, echo).waiting).toBe(0);
  await say(ada, echo, 'Again');
  await until('delivery', () => allAre('delivered', ada, echo));
  expect(await heard(echo, { name: 'Guest' })).toEqual(['Hello', 'Again']);
});
