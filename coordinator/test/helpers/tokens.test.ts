import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { REVOKE_PATH } from '@sotto/shared/helpers/frames';
import { issueToken, readToken, revokeTokens } from '@sotto/shared/helpers/token';
import { SigningKey } from '@sotto/shared/keys';
import { describe, expect, onTestFinished, test } from 'vitest';
import { DESK_LIMITS } from '../../src/helpers/desk.ts';
import { scratch, testServer } from '../support.ts';
import { yard } from './yard.ts';

const CLI = fileURLToPath(new URL('../../dist/cli.js', import.meta.url));

/** Changes a token's bytes: the server's key, the secret, and then the grant. */
function altered(token, change) {
  const [prefix, code] = token.split('.');
  const bytes = Buffer.from(code, 'base64url');
  change(bytes);
  return `${prefix}.${bytes.toString('base64url')}`;
}

describe('a token', () => {
  test("holds nothing of the account's secret, and can't issue another or be moved to another name", async () => {
    const world = await yard();
    const [owner, victim] = [world.account(), world.account()];
    const token = owner.token();
    const bytes = Buffer.from(token.split('.')[1], 'base64url');
    expect(bytes.includes(owner.secret)).toBe(false);
    const statusWith = async (text) => (await world.helper({ token: text })).view.status;
    expect(await statusWith(token)).toBe('helping');

    const issuedByToken = issueToken(bytes.subarray(32, 64), world.services.serverKey.publicKey, 1);
    expect(await statusWith(altered(issuedByToken, (forged) => forged.set(owner.key, 64)))).toBe('refused');
    expect(await statusWith(altered(token, (forged) => forged.set(victim.key, 64)))).toBe('refused');
    // Its grant is no use without its secret, and its time can't be moved past a revocation.
    expect(await statusWith(altered(token, (forged) => forged.fill(1, 32, 64)))).toBe('refused');
    expect(await statusWith(altered(token, (forged) => forged[133]++))).toBe('refused');
    expect(await statusWith(issueToken(owner.secret, new SigningKey(randomBytes(32)).publicKey, 1))).toBe(
      'other-server',
    );
    expect(await statusWith(issueToken(owner.secret, world.services.serverKey.publicKey, 2 ** 47))).toBe(
      'refused',
    );
  });

  test('needs an account that exists and is not disabled, and has only so many helpers', async () => {
    const world = await yard();
    const stranger = await world.helper({
      token: issueToken(randomBytes(32), world.services.serverKey.publicKey, 1),
    });
    expect(stranger.closes[0][1]).toBe('the account is not known');

    const account = world.account();
    const helpers = [];
    while (helpers.length <= DESK_LIMITS.helpersPerAccount)
      helpers.push(await world.helper({ token: account.token() }));
    expect(helpers.pop().closes[0][1]).toBe('this account has 8 helpers already');
    await world.services.accounts.disable(account.key);
    await world.clock.pass(10);
    expect(new Set(helpers.map(({ view }) => view.status))).toEqual(new Set(['refused']));
  });

  test('that is mistyped says so', () => {
    expect(() => readToken('hello')).toThrow('not a helper token');
    expect(() => readToken(issueToken(randomBytes(32), randomBytes(32), 1).slice(0, -8))).toThrow(
      'cut short',
    );
  });
});

describe('sotto help', () => {
  function sotto(args, env = {}) {
    let child: ReturnType<typeof execFile>;
    const ended = new Promise((resolve) => {
      const options = { env: { ...process.env, SOTTO_HELPER_TOKEN: '', ...env } };
      child = execFile(process.execPath, [CLI, 'help', ...args], options, (error, stdout, stderr) =>
        resolve({ code: error?.code ?? 0, stdout, stderr }),
      );
    });
    onTestFinished(() => void child.kill('SIGKILL'));
    return { child, ended, started: once(child.stdout, 'data') };
  }

  async function serverAndAccount(settings) {
    const { url, services } = await testServer({ udp: false, ...settings });
    const [secret, serverKey] = [randomBytes(32), services.serverKey.publicKey];
    services.accounts.add(new SigningKey(secret).publicKey, Date.now());
    const post = async (revocation) => {
      const request = {
        method: 'POST',
        headers: { 'content-type': 'application/json' },
        body: JSON.stringify({ revocation }),
      };
      return (await fetch(new URL(REVOKE_PATH, url), request)).status;
    };
    return {
      url,
      post,
      token: (atMs = 1000) => issueToken(secret, serverKey, atMs),
      revocation: (atMs) => revokeTokens(secret, serverKey, atMs),
    };
  }

  test('helps with a token from a flag, a file or the environment, until that is revoked', async () => {
    const { url, post, token, revocation } = await serverAndAccount();
    const file = join(scratch(), 'token');
    writeFileSync(file, `${token()}\n`);
    const [byFlag, byFile, later] = [
      sotto([url, '--token', token()]),
      sotto([url, '--token-file', file]),
      sotto([url], { SOTTO_HELPER_TOKEN: token(3000) }),
    ];
    for (const { started } of [byFlag, byFile, later]) expect(await started).toEqual(['Helping.\n']);

    expect(await post('AAAA')).toBe(400);
    expect(await post(altered(`.${revocation(2000)}`, (bytes) => bytes[36]++).slice(1))).toBe(401);
    expect(await post(revocation(2000))).toBe(204);
    for (const { ended } of [byFlag, byFile])
      expect(await ended).toMatchObject({ code: 1, stderr: expect.stringContaining('revoked') });
    later.child.kill('SIGINT');
    expect(await later.ended).toMatchObject({ code: 0, stdout: expect.stringContaining('0 results used') });
  });

  test.each([
    [{ pir: 'fastpir' }, 'uses FastPIR'],
    [{ helpers: false }, 'helping turned off'],
  ])('says why a server with %o lends nothing', async (settings, words) => {
    const { url, token } = await serverAndAccount(settings);
    expect(await sotto([url, '--token', token()]).ended).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(words),
    });
  });

  test.each([
    [[], 0, 'Usage: sotto [options] [command]'],
    [['serve'], 0, 'Usage: sotto serve'],
    [['nonsense'], 2, 'neither a command nor an http or https URL'],
    [['--token', 'T'], 2, "give the server's URL"],
    [['--mbit', '0'], 2, 'from 0.5 to 1000'],
  ])('with %o it ends with %i', async (args, code, words) => {
    const result = await sotto(args).ended;
    expect([result.code, result.stdout + result.stderr]).toEqual([code, expect.stringContaining(words)]);
  });

  test('needs a token', async () => {
    const { url } = await serverAndAccount();
    expect(await sotto([url]).ended).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('needs a token'),
    });
  });
});
