/** Gathers settings. A flag overrides a variable, which overrides the file, which overrides the default. */
import { readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { parse, TomlError } from 'smol-toml';
import { messageOf, OperatorError } from '../errors.ts';
import { keyOf, SETTINGS, type SettingName, type Settings, variableOf } from '../settings.ts';

export interface Gathered {
  /** Not yet checked. */
  readonly settings: Settings;
  /** What to call each setting that did not come from a flag. */
  readonly labels: Partial<Record<SettingName, string>>;
}

const NAMES = Object.keys(SETTINGS) as SettingName[];

export function gather(
  flags: Readonly<Record<string, unknown>>,
  environment: Readonly<Record<string, string | undefined>>,
): Gathered {
  const path = (flags.config as string | undefined) ?? (environment.SOTTO_CONFIG || undefined);
  const file =
    path === undefined ? {} : readFile(path, flags.config === undefined ? 'SOTTO_CONFIG' : '--config');
  const settings: Record<string, unknown> = {};
  const labels: Gathered['labels'] = {};
  for (const name of NAMES) {
    const variable = variableOf(name);
    if (flags[name] !== undefined) settings[name] = flags[name];
    else if (environment[variable]) [settings[name], labels[name]] = [environment[variable], variable];
    else if (name in file) [settings[name], labels[name]] = [file[name], `${keyOf(name)} in ${path}`];
  }
  return { settings, labels };
}

function readFile(path: string, namedBy: string): Partial<Record<SettingName, unknown>> {
  const settings: Partial<Record<SettingName, unknown>> = {};
  const unknown: string[] = [];
  for (const [key, value] of Object.entries(readToml(path, namedBy))) {
    const name = NAMES.find((known) => keyOf(known) === key);
    if (!name) unknown.push(`${key} in ${path} is not a setting. ${hint(key, value)}`);
    else if (isPath(name) && typeof value === 'string' && value)
      settings[name] = resolve(dirname(path), value);
    else settings[name] = value;
  }
  if (unknown.length > 0) throw new OperatorError(unknown.join('\n'));
  return settings;
}

const isPath = (name: SettingName): boolean => ['file', 'folder'].includes(SETTINGS[name].value ?? '');

function readToml(path: string, namedBy: string): Record<string, unknown> {
  try {
    return parse(new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(path)));
  } catch (error) {
    if (error instanceof TomlError) {
      // The rest of its message quotes the file, which may hold a password.
      throw new OperatorError(`line ${error.line} of ${path}: ${error.message.split('\n')[0]}`);
    }
    if (error instanceof TypeError) throw new OperatorError(`${path} is not UTF-8 text. Save it as UTF-8`);
    throw new OperatorError(`can't read ${namedBy}: ${messageOf(error)}`);
  }
}

function hint(key: string, value: unknown): string {
  const letters = (text: string): string => text.toLowerCase().replace(/[^a-z]/g, '');
  const alike = NAMES.find((name) => [letters(name), letters(variableOf(name))].includes(letters(key)));
  if (alike) return `Write ${keyOf(alike)}`;
  const negated = NAMES.find((name) => `no${letters(name)}` === letters(key));
  if (negated) return `Write ${keyOf(negated)} = false`;
  if (typeof value === 'object' && !Array.isArray(value)) return 'The file has no sections';
  return '`sotto serve --help` lists them';
}
