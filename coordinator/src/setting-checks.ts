/** Checks across settings, for each feature's part of the configuration. Errors name a setting as it was given. */
import { readFileSync } from 'node:fs';
import { messageOf, OperatorError } from './errors.ts';
import type { CheckedSettings, SettingName } from './settings.ts';

/** What to call a setting: its flag, its variable, or its key in a file. */
export type Label = (name: SettingName) => string;

export function needs(given: CheckedSettings, label: Label, name: SettingName, other: SettingName): void {
  if (given[name] !== undefined && given[other] === undefined)
    throw new OperatorError(`${label(name)} needs ${label(other)}`);
}

export function bothOrNeither(
  given: CheckedSettings,
  label: Label,
  one: SettingName,
  other: SettingName,
): void {
  if (Boolean(given[one]) !== Boolean(given[other]))
    throw new OperatorError(`${label(one)} and ${label(other)} must be given together`);
}

/** It is in a file, since anyone on the machine can read a command line. */
export function readSecret(path: string, setting: string): string {
  try {
    const secret = readFileSync(path, 'utf8').trim();
    if (secret) return secret;
  } catch (error) {
    throw new OperatorError(`can't read ${setting}: ${messageOf(error)}`);
  }
  throw new OperatorError(`${setting} ${path} is empty`);
}
