/** Installing Dovecot must not give the machine a mail server. */
import { spawnSync } from 'node:child_process';
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { installWithoutService } from '../setup/dovecot.mjs';

test('the package may not start its service, which is then disabled, and no policy is left or replaced', async () => {
  const dir = mkdtempSync(join(tmpdir(), 'sotto-policy-'));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  const policy = join(dir, 'policy-rc.d');
  const ask = (service: string) => spawnSync(policy, [service, 'start']).status;
  const steps: string[] = [];
  await installWithoutService(async (program, args) => {
    steps.push(`${program} ${args.join(' ')}`);
    expect([ask('dovecot.service'), ask('ssh')]).toEqual([101, 0]);
  }, policy);
  expect(steps).toContain('update-rc.d dovecot disable');
  await expect(installWithoutService(() => Promise.reject(new Error('no')), policy)).rejects.toThrow('no');
  expect(existsSync(policy)).toBe(false);

  writeFileSync(policy, 'the machine’s own');
  await installWithoutService(async () => undefined, policy);
  expect(readFileSync(policy, 'utf8')).toBe('the machine’s own');
});
