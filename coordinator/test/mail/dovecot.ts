/** Runs the real Dovecot on a loopback port, with one account and all its files in a scratch folder. */
import { type ChildProcess, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir, userInfo } from 'node:os';
import { join } from 'node:path';
import { ImapFlow } from 'imapflow';
import { expect, onTestFinished } from 'vitest';

const PROGRAM = process.env.SOTTO_DOVECOT ?? '/usr/sbin/dovecot';
export const HAS_DOVECOT: boolean = existsSync(PROGRAM);
export const AUTH = { user: 'sotto', pass: 'only-for-this-test' };

async function freePort(): Promise<number> {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), 'close');
  return port;
}

interface DovecotTls {
  readonly pem: string;
  readonly port: number;
}

/** For Dovecot 2.3, which refuses to keep mail as root. */
function settingsOf(dir: string, port: number, tls: DovecotTls | undefined): string {
  const user = process.getuid?.() === 0 ? 'nobody' : userInfo().username;
  const group = execFileSync('id', ['-gn', user], { encoding: 'utf8' }).trim();
  return `
    base_dir = ${dir}/run
    state_dir = ${dir}/run
    log_path = ${dir}/log
    protocols = imap
    listen = 127.0.0.1
    ${tls ? `ssl = yes\nssl_cert = <${tls.pem}\nssl_key = <${tls.pem}` : 'ssl = no'}
    auth_failure_delay = 0
    default_internal_user = ${user}
    default_internal_group = ${group}
    default_login_user = ${user}
    first_valid_uid = 1
    mail_location = mdbox:${dir}/mail/box
    mail_fsync = never
    passdb {
      driver = static
      args = password=${AUTH.pass}
    }
    userdb {
      driver = static
      args = uid=${user} gid=${group} home=${dir}/mail
    }
    service anvil {
      chroot =
    }
    service imap-login {
      chroot =
      inet_listener imap {
        port = ${port}
      }
      inet_listener imaps {
        port = ${tls?.port ?? 0}
      }
    }
  `;
}

/** With a certificate and its key in the file `pem`, it offers STARTTLS, and TLS from the start on `tlsPort`. */
export async function testDovecot(pem?: string) {
  const dir = mkdtempSync(join(tmpdir(), 'sotto-imap-'));
  const [port, tlsPort] = await Promise.all([freePort(), freePort()]);
  mkdirSync(join(dir, 'mail'));
  chmodSync(dir, 0o711);
  chmodSync(join(dir, 'mail'), 0o777);
  writeFileSync(join(dir, 'dovecot.conf'), settingsOf(dir, port, pem ? { pem, port: tlsPort } : undefined));
  writeFileSync(join(dir, 'creds'), `${AUTH.user}\n${AUTH.pass}\n`);
  writeFileSync(join(dir, 'log'), '');

  let child: ChildProcess | undefined;
  const starts = () => readFileSync(join(dir, 'log'), 'utf8').split('starting up').length;
  const start = async () => {
    const before = starts();
    const started = spawn(PROGRAM, ['-F', '-c', join(dir, 'dovecot.conf')], {
      stdio: 'inherit',
      detached: true,
    });
    child = started;
    await expect.poll(() => starts() > before || started.exitCode !== null, { timeout: 60_000 }).toBe(true);
    expect(started.exitCode, 'Dovecot has ended').toBeNull();
  };
  const stop = async () => {
    // Its whole group, since its sessions would outlive it by half a minute.
    if (child?.pid && child.exitCode === null && process.kill(-child.pid, 'SIGKILL'))
      await once(child, 'exit');
    child = undefined;
  };
  onTestFinished(async ({ task }) => {
    await stop();
    if (task.result?.state === 'fail') console.error(readFileSync(join(dir, 'log'), 'utf8'));
    rmSync(dir, { recursive: true, force: true, maxRetries: 5 });
  });
  await start();

  /** Looks at the account as another IMAP client would. */
  async function visit<Result>(look: (client: ImapFlow) => Promise<Result>): Promise<Result> {
    const client = new ImapFlow({
      host: '127.0.0.1',
      port,
      secure: false,
      doSTARTTLS: false,
      auth: AUTH,
      logger: false,
    });
    await client.connect();
    return look(client).finally(() => client.logout());
  }
  return {
    settings: { mailImap: `imap://127.0.0.1:${port}`, mailImapCreds: join(dir, 'creds') },
    port,
    tlsPort,
    start,
    stop,
    visit,
  };
}
