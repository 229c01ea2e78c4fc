/** Numbers, times and names as the screens write them. */

/** Keeps a right-to-left name from reordering the plain text around it. In markup, use `<bdi>`. */
export function isolate(name: string): string {
  return `\u2068${name}\u2069`;
}

/** The first character of a name as a reader would count it, so that an emoji or an accent stays whole. */
export function initial(name: string): string {
  const [first] = new Intl.Segmenter().segment(name.trim());
  return first?.segment.toLocaleUpperCase() ?? '';
}

export { formatTimer } from '@sotto/shared/timer';

const UNITS = [
  ['day', 86_400_000],
  ['hour', 3_600_000],
  ['minute', 60_000],
] as const;

/** A rough length of time, whatever its sign: `7 minutes`, `1 hour`, `3 days`. */
export function formatSpan(ms: number): string {
  const size = Math.abs(ms);
  const [unit, unitMs] = UNITS.find(([, each]) => size >= each * 0.99) ?? ['second', 1000];
  const count = Math.round(size / unitMs);
  return `${count} ${unit}${count === 1 ? '' : 's'}`;
}

/** A date and time in the user's own format. It never says "today", so it can't go stale in an open tab. */
export function formatMoment(ms: number): string {
  return new Date(ms).toLocaleString([], {
    month: 'short',
    day: 'numeric',
    hour: 'numeric',
    minute: '2-digit',
  });
}

export function formatTime(ms: number): string {
  return new Date(ms).toLocaleTimeString([], { hour: 'numeric', minute: '2-digit' });
}

export function formatDay(ms: number): string {
  return new Date(ms).toLocaleDateString([], { dateStyle: 'full' });
}

/** `900 bytes`, `64 KB`, `1.5 MB`. It rounds up, so that what is over a limit never looks equal to it. */
export function formatSize(bytes: number): string {
  if (bytes < 1024) return `${bytes} ${bytes === 1 ? 'byte' : 'bytes'}`;
  if (bytes < 2 ** 20) return `${Math.ceil(bytes / 1024)} KB`;
  if (bytes < 2 ** 30) return `${Math.ceil((bytes / 2 ** 20) * 10) / 10} MB`;
  return `${Math.ceil((bytes / 2 ** 30) * 10) / 10} GB`;
}

/** `1 contact`, `2 contacts`. */
export function counted(count: number, noun: string): string {
  return `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;
}

const COUNT = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });

export function formatCount(value: number): string {
  return COUNT.format(value);
}
