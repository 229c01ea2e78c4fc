/** Chi-square feature selection, and the examples as a sparse matrix over the features that it chose. */
import { type Features, rowOf } from '@sotto/shared/mail/filter/model';

/** A mail and its class, counted from zero. */
export interface Example {
  readonly features: Features;
  readonly label: number;
}

export interface Matrix {
  /** The chosen features, ascending. */
  readonly hashes: Uint32Array;
  readonly classes: number;
  readonly rows: readonly Row[];
}

export interface Row {
  /** Positions in `hashes`. */
  readonly columns: Uint32Array;
  readonly counts: Uint8Array;
  readonly label: number;
}

/** Each distinct feature, ascending, and how many of the mails have it. */
function frequencies(examples: readonly Example[]): { hashes: Uint32Array; mails: Uint32Array } {
  const all = new Uint32Array(examples.reduce((sum, { features }) => sum + features.hashes.length, 0));
  let end = 0;
  for (const { features } of examples) {
    all.set(features.hashes, end);
    end += features.hashes.length;
  }
  all.sort();
  const mails = new Uint32Array(all.length);
  let last = -1;
  for (const hash of all) {
    if (last < 0 || all[last] !== hash) all[++last] = hash;
    mails[last] = (mails[last] as number) + 1;
  }
  return { hashes: all.slice(0, last + 1), mails: mails.slice(0, last + 1) };
}

export function byLabel<Item extends { readonly label: number }>(
  items: readonly Item[],
  classes: number,
): Item[][] {
  const groups = Array.from({ length: classes }, (): Item[] => []);
  for (const item of items) groups[item.label]?.push(item);
  return groups;
}

/**
 * Pearson's statistic for each feature's table of presence against class. With n mails, of which d have the
 * feature, and d_c of class c's n_c, it is n² / (d (n - d)) × (Σ d_c² / n_c - d² / n), so empty cells cost nothing.
 */
export function chiSquare(
  examples: readonly Example[],
  classes: number,
): { hashes: Uint32Array; scores: Float64Array } {
  const { hashes, mails } = frequencies(examples);
  const sums = new Float64Array(hashes.length);
  for (const group of byLabel(examples, classes)) {
    const within = frequencies(group);
    for (const [at, hash] of within.hashes.entries()) {
      const row = rowOf(hashes, hash);
      sums[row] = (sums[row] as number) + (within.mails[at] as number) ** 2 / group.length;
    }
  }
  const n = examples.length;
  const scores = sums.map((sum, row) => {
    const d = mails[row] as number;
    return d === n ? 0 : (n ** 2 / (d * (n - d))) * (sum - d ** 2 / n);
  });
  return { hashes, scores };
}

/** Keeps the `count` most telling features, or all if there are fewer. */
export function select(examples: readonly Example[], classes: number, count: number): Matrix {
  const { hashes: all, scores } = chiSquare(examples, classes);
  const hashes = Uint32Array.from(all.keys())
    .sort((a, b) => (scores[b] as number) - (scores[a] as number) || a - b)
    .subarray(0, count)
    .map((row) => all[row] as number)
    .sort();
  const rows = examples.map(({ features, label }) => {
    const found = features.hashes.map((hash) => rowOf(hashes, hash));
    return {
      columns: found.filter((column) => column < hashes.length),
      counts: features.counts.filter((_, at) => (found[at] as number) < hashes.length),
      label,
    };
  });
  return { hashes, classes, rows };
}
