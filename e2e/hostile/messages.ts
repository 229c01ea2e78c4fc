/** A server that cheats with messages. As in `attacks.ts`, each attack rewrites the frames of some of its clients. */
import { pack, randomBytes, u48 } from '@sotto/shared/bytes';
import {
  CARD_ID_BYTES,
  type Duties,
  KNOCK_ENTRY_BYTES,
  LABEL_BYTES,
  MAX_KNOCK_ENTRIES,
  ROW_BYTES,
  ROW_TUPLES,
} from '@sotto/shared/messages/plan';
import { chunks } from '@sotto/shared/wire/formats';
import type { Link } from '../simulation/link.ts';
import type { PostDown, PostUp } from '../simulation/post-frames.ts';

type Post = Link<PostUp, PostDown>;
type FrameOf<Type> = Extract<PostUp | PostDown, { type: Type }>;

export interface Targets {
  /** The user whose tuples, knocks and card are attacked. */
  readonly victim: Post;
  readonly victimSlot: number;
  /** Another user, whose own stand in for the victim's. */
  readonly decoy: Post;
  /** Those who might be in touch with the victim. The server wants to know which, so it treats them alike. */
  readonly suspects: readonly Post[];
  readonly roundMs: number;
}

export type Attack = (targets: Targets) => void;
type Attacks = ReadonlyMap<string, Attack>;

const flipped = (bytes: Uint8Array): Uint8Array => bytes.map((byte) => byte ^ 0xa5);

const sent = <Type extends PostUp['type']>({ seen }: Post, type: Type): FrameOf<Type>[] =>
  seen.flatMap((one) =>
    one.event === 'frame' && one.frame.type === type ? [one.frame as FrameOf<Type>] : [],
  );

/** Gets the victim's bytes, the decoy's newest, and the victim's of some rounds ago. */
type Rewrite = (own: Uint8Array, decoys: Uint8Array, old: Uint8Array) => Uint8Array | undefined;

/** Rewrites the bytes from `from` to `to` of each frame of that type from the victim. */
function onSent(type: 'deposit' | 'knock' | 'claim', from: number, to?: number): (change: Rewrite) => Attack {
  const field = ({ deposit: 'tuple', knock: 'knock', claim: 'card' } as const)[type];
  const bytesOf = (frame: PostUp): Uint8Array =>
    (frame as unknown as Record<string, Uint8Array>)[field] as Uint8Array;
  return (change) =>
    ({ victim, decoy }) => {
      victim.intercept = (frame): PostUp[] => {
        if (frame.type !== type) return [frame];
        const part = (source: PostUp = frame): Uint8Array => bytesOf(source).subarray(from, to);
        const changed = change(part(), part(sent(decoy, type).at(-1)), part(sent(victim, type).at(-3)));
        if (!changed) return [];
        const bytes = bytesOf(frame).slice();
        bytes.set(changed, from);
        return [{ ...frame, [field]: bytes }];
      };
    };
}

/** `make` is called once for each suspect, so that each has a state of its own. */
function onFrames<Type extends PostDown['type']>(
  type: Type,
  make: (targets: Targets) => (frame: FrameOf<Type>) => PostDown[],
): Attack {
  return (targets) => {
    for (const suspect of targets.suspects) {
      const rewrite = make(targets);
      suspect.tamper = (frame) => (frame.type === type ? rewrite(frame as FrameOf<Type>) : [frame]);
    }
  };
}

const both =
  (...attacks: Attack[]): Attack =>
  (targets) => {
    for (const attack of attacks) attack(targets);
  };

const withholds: Rewrite = () => undefined;
const swaps: Rewrite = (_, decoys) => decoys;
const replays: Rewrite = (_, __, old) => old;
const onBodies = onSent('deposit', LABEL_BYTES);
const withholdsTuples = onBodies(withholds);

/** The row that the victim's last deposits would make. */
function rowOf(
  from: Post,
  roundMs: number,
  change: (round: number) => number = (round) => round,
): Uint8Array {
  const records = sent(from, 'deposit')
    .slice(-ROW_TUPLES)
    .flatMap(({ round, tuple }) => [u48(Math.floor(change(round) * roundMs)), tuple.subarray(LABEL_BYTES)]);
  const row = randomBytes(ROW_BYTES);
  row.set(pack(records));
  return row;
}

/** Keeps the victim's tuples out of the tables, and sends this as the victim's row in every round. */
const onRows = (make: (targets: Targets) => Uint8Array): Attack =>
  both(
    withholdsTuples,
    onFrames('duties', (targets) => (frame) => [
      { type: 'row', slot: targets.victimSlot, row: make(targets) },
      frame,
    ]),
  );

/** Under these, nothing new from the victim can arrive. */
export const SILENCING_ATTACKS: Attacks = new Map([
  ["corrupts the victim's tuples", onBodies(flipped)],
  ["swaps the victim's tuples", onBodies(swaps)],
  ["replays the victim's tuples under new labels", onBodies(replays)],
  ["withholds the victim's tuples", withholdsTuples],
  ["corrupts the victim's row", onRows(({ victim, roundMs }) => flipped(rowOf(victim, roundMs)))],
  ["swaps the victim's row", onRows(({ decoy, roundMs }) => rowOf(decoy, roundMs))],
  ["redates the victim's row", onRows(({ victim, roundMs }) => rowOf(victim, roundMs, (round) => round - 1))],
  [
    "dates the victim's row thousands of years ahead",
    onRows(({ victim, roundMs }) => rowOf(victim, roundMs, () => (2 ** 48 - 2) / roundMs)),
  ],
  ['corrupts answers', onFrames('answer', () => (frame) => [{ ...frame, answer: flipped(frame.answer) }])],
  ['withholds answers', onFrames('answer', () => () => [])],
  [
    'replays answers, under their own rounds and under new ones',
    onFrames('answer', () => {
      const first = new Map<number, FrameOf<'answer'>>();
      return (frame) => {
        const old = first.get(frame.answer.length);
        if (!old) first.set(frame.answer.length, frame);
        return old ? [old, { ...frame, answer: old.answer }] : [];
      };
    }),
  ],
  [
    'says that it has stored what it dropped',
    (targets) => {
      const { victim } = targets;
      withholdsTuples(targets);
      victim.tamper = (frame) => {
        const tuples = sent(victim, 'deposit').slice(-ROW_TUPLES);
        const labels = pack(tuples.map(({ tuple }) => tuple.subarray(0, LABEL_BYTES)));
        return frame.type === 'duties' ? [{ type: 'stored', failing: false, labels }, frame] : [frame];
      };
    },
  ],
]);

const onColumns = (change: (labels: Uint8Array[]) => Uint8Array[]): Attack =>
  onFrames('column', () => (frame) => [
    { ...frame, labels: pack(change(chunks(frame.labels, LABEL_BYTES))) },
  ]);

/** Under these, messages may be late. */
export const DELAYING_ATTACKS: Attacks = new Map([
  ["corrupts the victim's labels", onSent('deposit', 0, 4)(flipped)],
  ["swaps the victim's labels", onSent('deposit', 0, LABEL_BYTES)(swaps)],
  ["replays the victim's labels and tuples", onSent('deposit', 0)(replays)],
  ["corrupts the victim's hints", onSent('deposit', 4, LABEL_BYTES)(flipped)],
  ['reorders labels', onColumns((labels) => labels.toReversed())],
  ['names more labels than there are rows', onColumns((labels) => [...labels, ...labels, ...labels])],
  ['withholds labels', onColumns(() => [])],
  [
    "replays the victim's true row in every round",
    onFrames('duties', ({ victim, victimSlot, roundMs }) => (frame) => [
      { type: 'row', slot: victimSlot, row: rowOf(victim, roundMs) },
      frame,
    ]),
  ],
  [
    'says that it has stored nothing, and is failing',
    onFrames('stored', () => (frame) => [{ ...frame, failing: true, labels: randomBytes(5) }]),
  ],
  ['repeats each round', onFrames('duties', () => (frame) => [frame, frame])],
]);

/** Under these, the victim's knock can't be heard. */
export const KNOCK_ATTACKS: Attacks = new Map([
  ["corrupts the victim's knocks", onSent('knock', 32)(flipped)],
  ["swaps the key in the victim's knocks", onSent('knock', 0, 32)(swaps)],
  ["puts a weak key in the victim's knocks", onSent('knock', 0, 32)(() => new Uint8Array(32))],
  ["withholds the victim's knocks", onSent('knock', 0)(withholds)],
  [
    'says that knocks are from other slots',
    onFrames('knocks', () => (frame) => [
      {
        ...frame,
        entries: frame.entries.map((byte, at) => (at % KNOCK_ENTRY_BYTES === 3 ? byte ^ 1 : byte)),
      },
    ]),
  ],
]);

/** Under these, the victim's card can't be found. */
export const CARD_ATTACKS: Attacks = new Map([
  ["corrupts the victim's card", onSent('claim', CARD_ID_BYTES)(flipped)],
  ["files the decoy's card under the victim's handle", onSent('claim', CARD_ID_BYTES)(swaps)],
  ["files the victim's card elsewhere", onSent('claim', 0, CARD_ID_BYTES)(flipped)],
]);

const demanding = (change: (duties: Duties) => Partial<Duties>): Attack =>
  onFrames('duties', () => ({ type, duties }) => [{ type, duties: { ...duties, ...change(duties) } }]);

const backlogOf = (slots: number, times: number, reads: number, batched = false): Attack =>
  demanding(() => ({ backlog: { timeMs: 0, ages: new Uint8Array(slots).fill(1), times, reads, batched } }));

const offering =
  (roundMs: number): Attack =>
  (targets) => {
    onFrames('welcome', () => (frame) => [{ ...frame, plan: { ...frame.plan, roundMs } }])(targets);
    for (const suspect of targets.suspects) suspect.cut();
  };

/** A client halts at these, and says that the server's plan is at fault. */
export const ABSURD_PLANS: Attacks = new Map([
  ['offers rounds of a millisecond', offering(1)],
  ['announces an empty live table', demanding(() => ({ liveRows: 0 }))],
  ['announces a live table of 2^31 rows', demanding(() => ({ liveRows: 2 ** 31 }))],
  ['announces 2^32 slots', demanding(() => ({ slots: 2 ** 32 - 1 }))],
  ['announces no buckets', demanding(({ directory }) => ({ directory: { ...directory, buckets: 0 } }))],
  ['announces empty buckets', demanding(({ directory }) => ({ directory: { ...directory, cards: 0 } }))],
  [
    'announces 2^31 buckets',
    demanding(({ directory }) => ({ directory: { ...directory, buckets: 2 ** 31 } })),
  ],
  ['asks for reads of an empty backlog', backlogOf(0, 1, 1)],
  ['asks for reads of no rows', backlogOf(20, 1, 0, true)],
  ['asks for 255 queries', backlogOf(20, 255, 1)],
  ['asks for 255 rows at once', backlogOf(20, 1, 255, true)],
]);

const adding = (...frames: PostDown[]): Attack => onFrames('duties', () => (frame) => [...frames, frame]);
const NONE = new Uint8Array();

/** A client drops the connection at these, and makes a new one. */
export const BAD_FRAMES: Attacks = new Map([
  ['sends half a label', adding({ type: 'column', round: 1, labels: new Uint8Array(3) })],
  [
    'sends too many knocks at once',
    adding({ type: 'knocks', entries: new Uint8Array((MAX_KNOCK_ENTRIES + 1) * KNOCK_ENTRY_BYTES) }),
  ],
  ['sends a far row whole', adding({ type: 'row', slot: 2 ** 31, row: new Uint8Array(ROW_BYTES) })],
  ['confirms a thousand tuples', adding({ type: 'stored', failing: false, labels: new Uint8Array(6000) })],
  ['cuts answers short', onFrames('answer', () => (frame) => [{ ...frame, answer: NONE }])],
]);

export const FLOOD_FRAMES = 500;

/** Sends each of these many times in every round. */
export const FLOOD: Attack = onFrames('duties', () => (frame) => {
  const { round } = frame.duties;
  const frames: PostDown[] = [
    { type: 'column', round, labels: randomBytes(600) },
    { type: 'row', slot: 0, row: randomBytes(ROW_BYTES) },
    { type: 'knocks', entries: randomBytes(KNOCK_ENTRY_BYTES) },
    { type: 'stored', failing: false, labels: NONE },
    { type: 'claimed', held: true, id: randomBytes(CARD_ID_BYTES) },
    { type: 'erased' },
    { type: 'answer', round, index: 200, answer: NONE },
    frame,
  ];
  return Array.from({ length: FLOOD_FRAMES }, () => frames).flat();
});
