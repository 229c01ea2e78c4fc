/** Small changes to valid inputs. Most keep the shape, so that they get past the first checks. */
import type { Random } from './random.ts';

const EDGES = [0, 1, 2, 8, 15, 16, 31, 32, 48].flatMap((bits) => [2 ** bits - 1, 2 ** bits]);
const WORDS = [
  ...[
    '',
    ' ',
    '\0',
    '\r\n',
    '\r\n.\r\n',
    '"',
    "'",
    '\\',
    '<',
    '>',
    '@',
    ';',
    '=',
    '--',
    '../',
    '%',
    '%00',
    '%ff',
  ],
  ...['__proto__', 'constructor', '-1', '1e999', '=?utf-8?B?', 'xn--', 'é', 'İ', '\u202e', '\ud800', '😀'],
];
const STRANGERS = [null, true, -1, 0.5, 1e300, '', 'text', [], [[]], ['a', 'b'], {}, { length: 2 ** 32 }];

export function mutateNumber(random: Random, value: number): number {
  return random.pick([
    () => random.pick(EDGES),
    () => value + random.size(64),
    () => Math.max(0, value - random.size(64)),
    () => 2 * value,
  ])();
}

export function mutateBytes(random: Random, input: Uint8Array): Buffer {
  const bytes = Buffer.from(input);
  if (bytes.length === 0) return random.bytes(random.size(64));
  // Headers are at the start, and lengths often show at the end.
  const near = random.size(bytes.length) - 1;
  const at = random.pick([near, bytes.length - 1 - near, random.below(bytes.length)]);
  const end = at + random.size(bytes.length - at);
  const replace = (...middle: Buffer[]): Buffer =>
    Buffer.concat([bytes.subarray(0, at), ...middle, bytes.subarray(end)]);
  const flip = (): Buffer => bytes.fill(bytes.readUInt8(at) ^ (1 << random.below(8)), at, at + 1);
  return random.pick([
    flip,
    flip,
    () => bytes.fill(random.pick([0, 0x80, 0xff]), at, end),
    () => bytes.fill(random.pick([0, 0xff])),
    () => replace(random.bytes(end - at)),
    () => replace(),
    () => replace(bytes.subarray(at, end), bytes.subarray(at, end)),
    () => bytes.subarray(0, at),
  ])();
}

export function mutateText(random: Random, text: string): string {
  const at = random.below(text.length + 1);
  const splice = (middle: string, dropped = 0): string =>
    text.slice(0, at) + middle + text.slice(at + dropped);
  return random.pick([
    () => random.pick(WORDS),
    () => splice(random.pick(WORDS)),
    () => splice(random.pick(WORDS), 1),
    () => splice(text.slice(at, at + random.size(64)).repeat(random.size(2048))),
    () => splice('', random.size(64)),
    () => mutateBytes(random, Buffer.from(text)).toString('latin1'),
  ])();
}

/** Changes one leaf, and keeps its type. A frame's `type` stays too. */
export function mutateField<Value>(random: Random, value: Value): Value {
  if (typeof value === 'number') return mutateNumber(random, value) as Value;
  if (typeof value === 'string') return mutateText(random, value) as Value;
  if (typeof value === 'boolean') return !value as Value;
  if (value instanceof Uint8Array) return mutateBytes(random, value) as Value;
  const keys = Object.keys(value ?? {}).filter((key) => key !== 'type') as (keyof Value)[];
  if (keys.length === 0) return value;
  const key = random.pick(keys);
  const copy = (Array.isArray(value) ? [...value] : { ...value }) as Value;
  copy[key] = mutateField(random, value[key]);
  return copy;
}

export function mutateJson(random: Random, value: object): string {
  const key = random.pick([...Object.keys(value), '__proto__', 'extra']);
  return random.pick([
    () => JSON.stringify(mutateField(random, value)),
    () => JSON.stringify(mutateField(random, value)),
    () => JSON.stringify({ ...value, [key]: random.pick([...STRANGERS, undefined]) }),
    () => JSON.stringify(random.pick(STRANGERS)),
    () => mutateText(random, JSON.stringify(value)),
  ])();
}

/** Changes a field or, less often, the encoded bytes. */
export function mutateFrame<Frame>(
  random: Random,
  frame: Frame,
  encode: (frame: Frame) => Uint8Array,
): Uint8Array {
  const honest = encode(frame);
  try {
    const mutant = random.chance(0.75) ? encode(mutateField(random, frame)) : honest;
    if (Buffer.compare(mutant, honest) !== 0) return mutant;
  } catch {
    // The new value doesn't fit its field.
  }
  return mutateBytes(random, honest);
}
