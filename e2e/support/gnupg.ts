/** Somebody who uses the real GnuPG, with a keyring of their own, and who puts their MIME together by hand. */
import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, isAbsolute, join } from 'node:path';

const GPG = process.env.SOTTO_GPG || 'gpg';
const GPGCONF = isAbsolute(GPG) ? join(dirname(GPG), 'gpgconf') : 'gpgconf';
const UNATTENDED =
  '--batch --yes --no-tty --disable-dirmngr --trust-model always --pinentry-mode loopback --status-fd 2';

type Bytes = string | Uint8Array;

/** Strings are taken as UTF-8. */
export const joined = (...pieces: Bytes[]): Buffer =>
  Buffer.concat(pieces.map((piece) => Buffer.from(piece)));
export const crlf = (bytes: Bytes): Buffer =>
  Buffer.from(Buffer.from(bytes).toString('latin1').replace(/\r?\n/g, '\r\n'), 'latin1');

export function multipart(type: string, parts: readonly Bytes[], boundary = type.split(';')[0]): Buffer {
  const body = parts.flatMap((part) => [`--${boundary}\r\n`, part, '\r\n']);
  return joined(
    `Content-Type: multipart/${type};\r\n boundary="${boundary}"\r\n\r\n`,
    ...body,
    `--${boundary}--\r\n`,
  );
}

export function encryptedPart(armored: Bytes): Buffer {
  return multipart('encrypted; protocol="application/pgp-encrypted"', [
    'Content-Type: application/pgp-encrypted\r\n\r\nVersion: 1\r\n',
    joined('Content-Type: application/octet-stream\r\n\r\n', crlf(armored)),
  ]);
}

export class GnuPG {
  readonly address: string;
  readonly #home: string = mkdtempSync(join(tmpdir(), 'gpg-'));

  /** `kind` is an algorithm for `--quick-generate-key`. */
  constructor(name: string, address: string, kind = 'future-default', usage = 'default') {
    this.address = address;
    // Passphrases are otherwise stretched for as long as the agent has measured, and measuring takes seconds.
    writeFileSync(join(this.#home, 'gpg-agent.conf'), 's2k-count 65536\n');
    this.run(['--passphrase', '', '--quick-generate-key', `${name} <${address}>`, kind, usage, 'never']);
  }

  /** `status` has GnuPG's lines for programs, such as `GOODSIG`. */
  attempt(args: readonly string[], input?: Bytes): { ok: boolean; output: Buffer; status: string } {
    const all = ['--homedir', this.#home, ...UNATTENDED.split(' '), ...args];
    const { error, status, stdout, stderr } = spawnSync(GPG, all, { input, maxBuffer: 2 ** 27 });
    if (error) throw error;
    return { ok: status === 0, output: stdout, status: stderr.toString() };
  }

  run(args: readonly string[], input?: Bytes): Buffer {
    const { ok, output, status } = this.attempt(args, input);
    if (!ok) throw new Error(`gpg ${args.join(' ')}:\n${status}`);
    return output;
  }

  get publicKey(): string {
    return this.run(['--armor', '--export', this.address]).toString();
  }

  get fingerprint(): string {
    return (
      /^fpr:+(\w+)/m.exec(this.run(['--with-colons', '--list-keys', this.address]).toString())?.[1] ?? ''
    );
  }

  encrypt(content: Bytes, to: string, ...flags: string[]): Buffer {
    return this.run(['--armor', '--encrypt', '--recipient', to, ...flags], content);
  }

  /** A `multipart/signed` entity around the exact bytes. */
  signedPart(content: Bytes, ...flags: string[]): Buffer {
    const signature = this.run(['--armor', '--detach-sign', ...flags], content);
    return multipart('signed; protocol="application/pgp-signature"', [
      content,
      joined('Content-Type: application/pgp-signature\r\n\r\n', crlf(signature)),
    ]);
  }

  /** Gives the status lines. */
  verify(content: Bytes, signature: Bytes): string {
    const path = join(this.#home, 'signature');
    writeFileSync(path, signature);
    return this.attempt(['--verify', path, '-'], content).status;
  }

  /** Decrypts the armored block in a mail. */
  decrypt(mail: Uint8Array): { text: string; status: string } {
    const block = /-----BEGIN PGP MESSAGE-----[\s\S]*END PGP MESSAGE-----\s/.exec(
      Buffer.from(mail).toString(),
    );
    const { output, status } = this.attempt(['--decrypt'], block?.[0] ?? '');
    return { text: output.toString(), status };
  }

  close(): void {
    spawnSync(GPGCONF, ['--homedir', this.#home, '--kill', 'gpg-agent']);
    rmSync(this.#home, { recursive: true, force: true, maxRetries: 5 });
  }
}
