/** Turns the table of settings into a command's flags, and what the command was given into a configuration. */
import { resolve } from 'node:path';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { type Config, checkSettings, readConfig } from '../config.ts';
import { messageOf } from '../errors.ts';
import { keyOf, SETTING_GROUPS, type Setting, type SettingName, whole } from '../settings.ts';
import { gather } from './sources.ts';

function optionsOf(name: string, { value, schema, help }: Setting): Option[] {
  const key = keyOf(name);
  const fallback = schema.parse(undefined);
  if (value !== undefined) {
    const shown = typeof fallback === 'string' || typeof fallback === 'number';
    const option = new Option(`--${key} <${value}>`, shown ? `${help} (default: ${fallback})` : help);
    if (!Array.isArray(fallback)) return [option];
    return [option.argParser((next: string, earlier?: string) => (earlier ? `${earlier},${next}` : next))];
  }
  // Both forms exist, so that a flag can undo the file either way.
  return [
    new Option(`--${key}`, help).hideHelp(fallback === true),
    new Option(`--no-${key}`, fallback === true ? help : `the opposite of --${key}`).hideHelp(
      fallback === false,
    ),
  ];
}

/** Adds `--config`, and the flags of the settings named, or of all. */
export function withSettings(command: Command, only?: readonly SettingName[]): Command {
  command.option('--config <file>', 'settings in TOML, named like the flags of `sotto serve`');
  for (const [heading, settings] of Object.entries(SETTING_GROUPS)) {
    for (const [name, setting] of Object.entries(settings)) {
      if (only && !only.includes(name as SettingName)) continue;
      for (const option of optionsOf(name, setting))
        command.addOption(only ? option : option.helpGroup(`${heading}:`));
    }
  }
  return command;
}

/** Runs `read`, and reports its failure as a wrong call. */
export function orUsage<Result>(command: Command, read: () => Result): Result {
  try {
    return read();
  } catch (error) {
    return command.error(`error: ${messageOf(error)}`);
  }
}

export function configOf(command: Command): Config {
  return orUsage(command, () => {
    const { settings, labels } = gather(command.opts(), process.env);
    return readConfig(settings, labels);
  });
}

/** For commands that only need the folder, and so needn't be able to read the server's secrets. */
export function dataDirOf(command: Command): string {
  return orUsage(command, () => {
    const { settings, labels } = gather(command.opts(), process.env);
    return resolve(checkSettings(settings, labels).data);
  });
}

/** Parses a command's own flag. */
export function wholeFlag(range: readonly [number, number]): (text: string) => number {
  return (text) => {
    const parsed = whole(range).safeParse(text);
    if (!parsed.success) throw new InvalidArgumentError(`It ${parsed.error.issues[0]?.message}.`);
    return parsed.data;
  };
}
