/**
 * Quantised linear models: their limits, and how they score a mail in the clear.
 * The limits keep every score within the 23 bits that the private protocol carries, so both ways always agree.
 */

export const MAX_MAIL_FEATURES = 8192;
export const MAX_FEATURE_COUNT = 3;
export const MAX_WEIGHT = 127;
export const MAX_BIAS = 1_000_000;
export const MAX_MODEL_FEATURES = 1_000_000;
export const MAX_TOPICS = 4096;
export const MAX_TOPIC_NAME_BYTES = 100;
/** Features times topics. Encrypted, each takes 5 bytes of the browser's storage and memory. */
export const MAX_MODEL_WEIGHTS = 50_000_000;
/** The same for the public model, all of which is read for every mail. */
export const MAX_PUBLIC_WEIGHTS = 4_200_000;
/** How many topics the public model passes on to the private one. */
export const CANDIDATES = 20;

/** What a mail is to a model. */
export interface Features {
  /** Ascending and distinct, and at most `MAX_MAIL_FEATURES`. */
  readonly hashes: Uint32Array;
  /** For each hash, from 1 to `MAX_FEATURE_COUNT`. */
  readonly counts: Uint8Array;
}

export const NO_FEATURES: Features = { hashes: new Uint32Array(), counts: new Uint8Array() };

/** A column's score is its bias, plus count times weight for each of the mail's features that is in `hashes`. */
export interface LinearModel {
  /** Ascending and distinct. */
  readonly hashes: Uint32Array;
  /** Column by column: feature f of column c is at `c * hashes.length + f`. */
  readonly weights: Int8Array;
  /** One for each column, within `MAX_BIAS` of zero. */
  readonly biases: Int32Array;
}

/** It has one column. A mail is spam if its score is above zero. */
export interface SpamModel extends LinearModel {
  readonly kind: 'spam';
}

/** It has a column for each topic, and so has the small public model, which anyone may read. */
export interface TopicModel extends LinearModel {
  readonly kind: 'topics';
  readonly names: readonly string[];
  readonly publicModel: LinearModel;
}

export type Model = SpamModel | TopicModel;

export function ascending(hashes: Uint32Array): boolean {
  for (let at = 1; at < hashes.length; at++)
    if ((hashes[at - 1] as number) >= (hashes[at] as number)) return false;
  return true;
}

/** Throws a `RangeError` for features that could overflow a score. */
export function checkFeatures({ hashes, counts }: Features): void {
  if (hashes.length > MAX_MAIL_FEATURES)
    throw new RangeError(`a mail has ${hashes.length} features, and the limit is ${MAX_MAIL_FEATURES}`);
  if (counts.length !== hashes.length || !ascending(hashes))
    throw new RangeError("a mail's features must be ascending and distinct, each with a count");
  if (padded({ hashes, counts }).counts.some((count) => count > MAX_FEATURE_COUNT) || counts.includes(0))
    throw new RangeError(`a feature's count must be from 1 to ${MAX_FEATURE_COUNT}`);
}

/** 1 if `a` is below `b`, and otherwise 0, for 32-bit values. A comparison might compile to a branch. */
const below = (a: number, b: number): number => ((~a & b) | (~(a ^ b) & ((a | 0) - (b | 0)))) >>> 31;

/** Where `hash` is in `hashes`, or `hashes.length`. It takes as many steps whether or not it is there. */
export function rowOf(hashes: Uint32Array, hash: number): number {
  let base = 0;
  for (let left = hashes.length; left > 1; ) {
    const half = left >>> 1;
    base += half & (below(hash, hashes[base + half] as number) - 1);
    left -= half;
  }
  return base + ((hashes.length - base) & -below(0, (hashes[base] as number) ^ hash));
}

/** The scores of the given columns, or of all. */
export function scores(
  { hashes, weights, biases }: LinearModel,
  features: Features,
  columns: readonly number[] = [...biases.keys()],
): number[] {
  const rows = features.hashes.map((hash) => rowOf(hashes, hash));
  return columns.map((column) => {
    let sum = biases[column] as number;
    for (let at = 0; at < rows.length; at++) {
      const row = rows[at] as number;
      if (row < hashes.length)
        sum += (features.counts[at] as number) * (weights[column * hashes.length + row] as number);
    }
    return sum;
  });
}

export function isSpam(model: SpamModel, features: Features): boolean {
  return (scores(model, features)[0] as number) > 0;
}

/** Evenly spread, as a mail's hashes are. */
const FILLER = new Uint32Array(MAX_MAIL_FEATURES).map((_, at) => at * (2 ** 32 / MAX_MAIL_FEATURES));

/** As long as the longest mail's, filled up with hashes whose count is 0. */
export function padded(features: Features): Features {
  const [hashes, counts] = [FILLER.slice(), new Uint8Array(MAX_MAIL_FEATURES)];
  hashes.set(features.hashes);
  counts.set(features.counts);
  return { hashes, counts };
}

/**
 * The mail's count for each of a model's features. The provider chooses those, so this does the work of the
 * longest mail, however many of them this one has.
 */
export function rowCounts(hashes: Uint32Array, features: Features): Uint8Array {
  const mail = padded(features);
  const counts = new Uint8Array(hashes.length + 1);
  for (let at = 0; at < MAX_MAIL_FEATURES; at++) {
    const row = rowOf(hashes, mail.hashes[at] as number);
    counts[row] = (counts[row] as number) | (mail.counts[at] as number);
  }
  return counts.subarray(0, hashes.length);
}

/** The public model's `CANDIDATES` best topics, or all if there are fewer, best first. It reads every weight. */
export function candidatesFor({ hashes, weights, biases }: LinearModel, features: Features): number[] {
  const counts = rowCounts(hashes, features);
  const sums = biases.map((bias, column) => {
    const start = column * counts.length;
    let sum = bias;
    for (let row = 0; row < counts.length; row++)
      sum = (sum + (counts[row] as number) * (weights[start + row] as number)) | 0;
    return sum;
  });
  return [...sums.keys()].sort((a, b) => (sums[b] as number) - (sums[a] as number)).slice(0, CANDIDATES);
}

/** The topic that the provider would learn: the best candidate, and of equals the earliest. */
export function topicOf(model: TopicModel, features: Features): number {
  const candidates = candidatesFor(model.publicModel, features);
  const sums = scores(model, features, candidates);
  return candidates[sums.indexOf(Math.max(...sums))] as number;
}
