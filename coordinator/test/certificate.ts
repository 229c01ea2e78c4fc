/** A self-signed certificate, which this process can be made to trust for the rest of a test. */
import { join } from 'node:path';
import tls from 'node:tls';
import { onTestFinished, vi } from 'vitest';
import { selfSigned } from '../src/tls.ts';
import { scratch } from './support.ts';

/** `cert`, and the file `pem`, hold the key too. */
export async function testCertificate(host: string) {
  const dir = scratch();
  const { cert } = await selfSigned(dir, [host]);
  /** As `NODE_EXTRA_CA_CERTS` would, which is read only at the start. Every check is still made. */
  const trust = (): void => {
    const create = tls.createSecureContext;
    const spy = vi.spyOn(tls, 'createSecureContext');
    spy.mockImplementation((options) => create({ ...options, ca: cert }));
    onTestFinished(() => spy.mockRestore());
  };
  return { cert, pem: join(dir, 'lan.pem'), trust };
}
