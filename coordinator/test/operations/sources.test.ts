/** Settings from a file and from variables, and errors that say which. */
import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Command } from 'commander';
import { expect, test } from 'vitest';
import { withSettings } from '../../src/commands/options.ts';
import { gather } from '../../src/commands/sources.ts';
import { readConfig } from '../../src/config.ts';
import { scratch } from '../support.ts';

function fileWith(content) {
  const path = join(scratch(), 'sotto.toml');
  writeFileSync(path, content);
  return path;
}

function configFrom(path, variables = {}, flags = []) {
  const command = withSettings(new Command()).parse(['--config', path, ...flags], { from: 'user' });
  const { settings, labels } = gather(command.opts(), variables);
  return readConfig(settings, labels);
}

test('a switch that no flag names keeps its value, and a flag can turn it either way', () => {
  const path = fileWith('udp = false\nhelpers = false\necho = false\nlan = true');
  expect(configFrom(path)).toMatchObject({ udp: undefined, helpers: false, echo: false, lan: true });
  expect(configFrom(path, { SOTTO_ECHO: 'yes', SOTTO_HELPERS: '' }, ['--udp', '--no-lan'])).toMatchObject({
    udp: { port: 8080 },
    helpers: false,
    echo: true,
    lan: false,
  });
});

test('repeated flags add up to a list, which replaces the one in the file', () => {
  const flags = ['--nats', 'nats://b,nats://c', '--nats', 'nats://d'];
  expect(configFrom(fileWith('nats = ["nats://a"]'), {}, flags).nats.servers).toEqual([
    'nats://b',
    'nats://c',
    'nats://d',
  ]);
});

test('a file saved on Windows is read, and its paths start at its own folder', () => {
  const path = fileWith('\uFEFFport = 99\r\ndata = "kept" # here\r\n');
  expect(configFrom(path)).toMatchObject({ port: 99, dataDir: join(dirname(path), 'kept') });
});

test('the example for operators is valid', () => {
  const path = fileURLToPath(new URL('../../../deploy/sotto.toml', import.meta.url));
  expect(configFrom(path)).toMatchObject({ port: 443, tls: { kind: 'files' }, registration: 'code' });
});

test.each([
  ['port = 1.5', {}, /^port in .*sotto.toml must be a whole number .* but is "1.5"/],
  ['port = 1', { SOTTO_PORT: 'x' }, /^SOTTO_PORT must be a whole number/],
  ['lan = "perhaps"', {}, /^lan in .* must be true or false/],
  ['data = 5', {}, /^data in .* must be text/],
  ['nats = [1]', {}, /^nats in .* must be a list/],
  ['lan = true', { SOTTO_HOST: '::1' }, /^lan in .* can't be reached on SOTTO_HOST ::1/],
  ['tls_cert = "a"', {}, /^tls_cert in .* is not a setting. Write tls-cert/],
  ['no-udp = true', {}, /Write udp = false/],
  ['[server]\nport = 1', {}, /has no sections/],
  ['port = 1\nport = 2', {}, /^line 2 of .*sotto.toml/],
  ['nats = nats://me:secret@host', {}, /^line 1 of (?![\s\S]*secret)/],
  [Buffer.from('\uFEFFport = 1', 'utf16le'), {}, /is not UTF-8/],
])('refuses %j with %j', (content, variables, message) => {
  expect(() => configFrom(fileWith(content), variables)).toThrow(message);
});

test('a missing file is not passed over', () => {
  expect(() => gather({}, { SOTTO_CONFIG: join(scratch(), 'none') })).toThrow("can't read SOTTO_CONFIG");
});
