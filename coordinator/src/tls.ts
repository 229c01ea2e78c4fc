/** The certificate: read from the operator's files, or self-signed for a local network. */
import { createPrivateKey, X509Certificate } from 'node:crypto';
import { readFile, rename, writeFile } from 'node:fs/promises';
import { isIP } from 'node:net';
import { join } from 'node:path';
import { createSecureContext } from 'node:tls';
import { lanHosts } from './addresses.ts';
import type { Config } from './config.ts';
import { messageOf, OperatorError } from './errors.ts';

export interface Certificate {
  readonly cert: string;
  readonly key: string;
}

const DAY_MS = 86_400_000;
/** Apple's devices refuse certificates that last much longer. */
const LIFETIME_MS = 365 * DAY_MS;
const RENEW_BEFORE_MS = 30 * DAY_MS;

const WATCH_MS = 2000;

export async function loadCertificate({ tls, dataDir, host }: Config): Promise<Certificate | undefined> {
  if (tls.kind === 'none') return undefined;
  if (tls.kind === 'self-signed') return selfSigned(dataDir, ['localhost', '127.0.0.1', ...lanHosts(host)]);
  const read = (flag: string, path: string): Promise<string> =>
    readFile(path, 'utf8').catch((error: unknown) => {
      throw new OperatorError(`can't read ${flag}: ${messageOf(error)}`);
    });
  const certificate = {
    cert: await read('--tls-cert', tls.certPath),
    key: await read('--tls-key', tls.keyPath),
  };
  try {
    createSecureContext(certificate);
    // The context takes an empty key, or one of another kind, and then fails every handshake.
    if (!new X509Certificate(certificate.cert).checkPrivateKey(createPrivateKey(certificate.key))) {
      throw new Error('the key belongs to another certificate');
    }
  } catch (error) {
    throw new OperatorError(
      `--tls-cert and --tls-key are not a PEM certificate and its key: ${messageOf(error)}`,
    );
  }
  return certificate;
}

export const expiryOf = ({ cert }: Certificate): number => Date.parse(new X509Certificate(cert).validTo);

export interface RenewalListener {
  renewed(certificate: Certificate): void;
  /** The files can't be used, so the last good certificate stays. Told once for each fault. */
  refused(reason: string): void;
}

/**
 * Follows the operator's files, and returns the function that stops. It reads them again and again, since they are
 * often behind links that are swapped, which no notification reports.
 */
export function watchCertificate(config: Config, first: Certificate, listener: RenewalListener): () => void {
  let current = first;
  let fault = { reason: '', seen: 0 };
  const look = async (): Promise<void> => {
    try {
      const found = await loadCertificate(config);
      if (found && (found.cert !== current.cert || found.key !== current.key)) {
        listener.renewed(found);
        current = found;
      }
      fault = { reason: '', seen: 0 };
    } catch (error) {
      const reason = messageOf(error);
      fault = { reason, seen: reason === fault.reason ? fault.seen + 1 : 1 };
      // Seen once, it may be a renewal that has written only one of its two files.
      if (fault.seen === 2) listener.refused(reason);
    }
  };
  const timer = setInterval(look, WATCH_MS).unref();
  return () => clearInterval(timer);
}

/** It holds both the certificate and its key. */
export const selfSignedPath = (dataDir: string): string => join(dataDir, 'lan.pem');

/** It is kept for as long as it fits, so that each device has to accept it only once. */
export async function selfSigned(dataDir: string, hosts: readonly string[]): Promise<Certificate> {
  const path = selfSignedPath(dataDir);
  const kept = await readFile(path, 'utf8').catch(() => '');
  if (fits(kept, hosts)) return { cert: kept, key: kept };

  const { generate } = await import('selfsigned');
  const altNames = hosts.map((host) =>
    isIP(host) ? { type: 7 as const, ip: host } : { type: 2 as const, value: host },
  );
  const made = await generate([{ name: 'commonName', value: 'Sotto on the local network' }], {
    keyType: 'ec',
    algorithm: 'sha256',
    notAfterDate: new Date(Date.now() + LIFETIME_MS),
    extensions: [
      { name: 'basicConstraints', cA: false },
      { name: 'extKeyUsage', serverAuth: true },
      { name: 'subjectAltName', altNames },
    ],
  });
  const pem = `${made.cert}\n${made.private}\n`;
  await writeFile(`${path}.new`, pem, { mode: 0o600 });
  await rename(`${path}.new`, path);
  return { cert: pem, key: pem };
}

function fits(pem: string, hosts: readonly string[]): boolean {
  try {
    const certificate = new X509Certificate(pem);
    const names = (host: string): unknown =>
      isIP(host) ? certificate.checkIP(host) : certificate.checkHost(host);
    return Date.parse(certificate.validTo) > Date.now() + RENEW_BEFORE_MS && hosts.every(names);
  } catch {
    return false;
  }
}
