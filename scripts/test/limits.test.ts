/** docs/limits.md against the source, which is read as text since many of its modules load only in a browser. */
import { existsSync, readFileSync } from 'node:fs';
import { runInNewContext } from 'node:vm';
import { expect, test } from 'vitest';

const PAGE = new URL('../../docs/limits.md', import.meta.url);
const page = readFileSync(PAGE, 'utf8');
const UNITS = {
  KiB: 2 ** 10,
  MiB: 2 ** 20,
  GiB: 2 ** 30,
  MB: 1e6,
  s: 1000,
  minutes: 60_000,
  hours: 3_600_000,
};

/** `name` is a constant, or a constant and one of its keys. */
function constantIn(source: string, name: string): number {
  const [constant, key] = name.split('.');
  const [, whole = ''] =
    new RegExp(`^(?:export )?const ${constant}\\b[^=]*= ([^]*?);$`, 'm').exec(source) ?? [];
  const expression = key ? (new RegExp(`\\b${key}: ([^,}\\n]+)`).exec(whole)?.[1] ?? '') : whole;
  return runInNewContext(
    expression.replace(/\b(?!MIB)[A-Z]\w+/g, (other) => `${constantIn(source, other)}`),
    { MIB: UNITS.MiB },
  );
}

test('each linked figure is the value of its constant', () => {
  const links = [...page.matchAll(/\[([\d,]+)(?: (\w+))?\]\((\S+) "(\S+)"\)/g)];
  expect(links).toHaveLength(page.split('")').length - 1);
  expect(links.length).toBeGreaterThan(100);
  for (const [, digits, unit, path, name] of links) {
    const stated = Number(digits.replaceAll(',', '')) * (unit ? UNITS[unit] : 1);
    expect.soft(stated, name).toBe(constantIn(readFileSync(new URL(path, PAGE), 'utf8'), name));
  }
});

test('each test that it names exists', () => {
  const paths = [...page.matchAll(/\]\((\.\.\/\S+)\)/g)].map(([, path]) => path);
  expect(paths.filter((path) => !existsSync(new URL(path, PAGE)))).toEqual([]);
});
