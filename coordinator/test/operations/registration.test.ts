/** Who gets an account, and who is kept out. */
import { MESSAGES_PATH } from '@sotto/shared/messages/frames';
import { CLOSE } from '@sotto/shared/wire/frames';
import { newCode, parseCode, redemption } from '@sotto/shared/wire/registration';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Accounts } from '../../src/storage/accounts.ts';
import { hashOf } from '../../src/storage/codes.ts';
import { openDatabase } from '../../src/storage/database.ts';
import { run, runServer } from '../command.ts';
import { Client, newAccount } from '../connections/client.ts';
import { scratch, testServer } from '../support.ts';
import { post, redeem } from './requests.ts';

const hex = ({ publicKey }) => Buffer.from(publicKey).toString('hex');

/** Signs in on the message socket. The path that the client adds becomes a query, which is ignored. */
async function messagesOf({ url }, account) {
  const client = await Client.open({ url: `${url}${MESSAGES_PATH}?` }, account);
  client.send(client.auth);
  return client;
}

function commandsOn(data) {
  const sotto = (...args) => run(...args, '--data', data).ended;
  return { sotto, json: async (...args) => JSON.parse((await sotto(...args, '--json')).stdout) };
}

test('a code is read however it is typed', () => {
  expect(parseCode(' oi234 56789–abcde\tFGHJl\n')).toBe('01234-56789-ABCDE-FGHJ1');
  for (const typed of ['', '01234-56789-ABCDE-FGHJ', '01234-56789-ABCDE-FGHJU'])
    expect(parseCode(typed)).toBeUndefined();
});

test('a code lets in as many as it was made for, until it is revoked or old', async () => {
  const data = scratch();
  const server = await testServer({ data, registration: 'code' });
  const { sotto, json } = commandsOn(data);
  const [ada, bo, cy] = [newAccount(), newAccount(), newAccount()];
  await expect(Client.join(server, ada)).rejects.toThrow(`${CLOSE.needsCode}`);
  expect(await (await messagesOf(server, ada)).closed).toMatchObject({ code: CLOSE.needsCode });

  const [first, revoked, old] = await json('codes', 'create', '--count', '3', '--uses', '2', '--days', '1');
  expect(await redeem(server, ada, newCode())).toBe(404);
  expect((await post(server, { ...redemption(bo, first.code), accountKey: hex(cy) })).status).toBe(401);
  for (const account of [ada, ada, bo]) expect(await redeem(server, account, first.code)).toBe(204);
  expect(await redeem(server, cy, first.code)).toBe(404);
  await Client.join(server, ada);

  expect(await sotto('codes', 'revoke', revoked.code.toLowerCase())).toMatchObject({ code: 0 });
  expect(await sotto('codes', 'revoke', revoked.id)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('no code'),
  });
  expect(await redeem(server, cy, revoked.code)).toBe(404);
  expect(await server.services.accounts.redeem(cy.publicKey, old.code, Date.now() + 86_400_000)).toBe(
    'bad code',
  );
  expect(await json('accounts', 'list')).toMatchObject(
    [ada, bo].map((account) => ({ key: hex(account), code: first.id })),
  );
  expect(await json('codes', 'list')).toContainEqual(
    expect.objectContaining({ id: first.id, status: 'used' }),
  );
});

test('a closed server lets in those that it knows, and its echo', async () => {
  const data = scratch();
  const open = await testServer({ data });
  const { account } = await Client.join(open);
  await open.app.close();
  const server = await testServer({ data, registration: 'closed', echo: true });
  await Client.join(server, account);
  await expect(Client.join(server)).rejects.toThrow(`${CLOSE.closed}`);
  const code = newCode();
  await server.services.accounts.codes.create({ hashes: [hashOf(code)], uses: 1, expiresMs: 2 * Date.now() });
  expect(await redeem(server, newAccount(), code)).toBe(409);
  const stored = server.services.database.prepare('SELECT count(*) FROM accounts').pluck();
  await vi.waitUntil(() => stored.get() === 2, { timeout: 30_000 });
});

test('disabling cuts off one account at once, and also works on a server that was killed', async () => {
  // Too long for a socket's address.
  const data = `${scratch()}/${'long'.repeat(30)}`;
  const { sotto, json } = commandsOn(data);
  const server = await runServer('--data', data);
  expect(await sotto('serve', '--port', '0')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('another server is using'),
  });
  expect(await sotto('accounts', 'disable', '00000000')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('no account'),
  });

  const [ada, bo] = [await Client.join(server), await Client.join(server)];
  const messages = await messagesOf(server, ada.account);
  await sotto('accounts', 'disable', hex(ada.account).slice(0, 8));
  for (const client of [ada, messages]) expect(await client.closed).toMatchObject({ code: CLOSE.disabled });
  await expect(Client.join(server, ada.account)).rejects.toThrow(`${CLOSE.disabled}`);
  await Client.join(server, bo.account);
  expect((await json('accounts', 'list')).map(({ status }) => status)).toEqual(['disabled', 'active']);

  server.child.kill('SIGKILL');
  await server.ended;
  expect(await sotto('accounts', 'enable', hex(ada.account))).toMatchObject({ code: 0 });
  await Client.join(await testServer({ data }), ada.account);
});

test("two nodes that apply one journal agree, on a code's last use and on a ban that outlives its account", async () => {
  const appliers = [new Map(), new Map()];
  const nodes = appliers.map((own, node) => {
    const database = openDatabase(scratch());
    onTestFinished(() => void database.close());
    const register = (kind, apply) => {
      own.set(kind, apply);
      return (change) => Promise.resolve().then(() => appliers.map((all) => all.get(kind)(change))[node]);
    };
    return new Accounts(database, { journal: { register }, registration: 'code' });
  });
  const [code, keys, cutOff] = [newCode(), [newAccount().publicKey, newAccount().publicKey], vi.fn()];
  await nodes[0].codes.create({ hashes: [hashOf(code)], uses: 1, expiresMs: 10 });
  expect(await Promise.all(nodes.map((node, i) => node.redeem(keys[i], code, 0)))).toEqual([
    'registered',
    'bad code',
  ]);
  nodes[1].admit(keys[0]);

  nodes[1].onDisabled(cutOff);
  await nodes[0].disable(keys[0]);
  await nodes[0].remove(keys[0]);
  expect(cutOff).toHaveBeenCalledExactlyOnceWith(keys[0]);
  expect(nodes[1].find(keys[0])).toBeUndefined();
  expect(() => nodes[1].admit(keys[0])).toThrow('disabled');
});
