import { expect, test, vi } from 'vitest';
import { Engine } from '../src/engine.ts';
import { Refusal } from '../src/errors.ts';
import { PROFILES } from '../src/plan.ts';
import { newVault } from '../src/vault.ts';

test('a save that no action waits for is reported when the store refuses it', async () => {
  const refusal = new Refusal('Sotto could not save to this browser.');
  const failed = vi.fn();
  const store = { save: () => Promise.reject(refusal) };
  const engine = new Engine(newVault(0), 0, { store, failed, wallMs: () => 0, changed: () => undefined });
  const plan = { ...PROFILES.talk, rows: 8, queryRows: 8 };
  engine.handle({ type: 'welcome', serverKey: new Uint8Array(32), echo: false, plan });
  await vi.waitFor(() => expect(failed).toHaveBeenCalledWith(refusal));
  expect(engine.view.bound).toBe(false);
});
