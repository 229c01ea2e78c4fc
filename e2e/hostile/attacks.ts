/**
 * A server that cheats. Each attack stands between a real coordinator and some of its clients, and rewrites the
 * frames that pass, which is all that a dishonest operator can do.
 */
import type { Plan } from '@sotto/shared/plan';
import type { Beat, ClientFrame, FrameOf, ServerFrame } from '@sotto/shared/wire/frames';
import type { Link } from '../simulation/link.ts';

export interface Targets {
  /** The user whose rows and tokens are attacked. */
  readonly victim: Link;
  /** Another user, whose rows and tokens stand in for the victim's. */
  readonly decoy: Link;
  /** Those who might be listening to the victim. The server wants to know which, so it treats them alike. */
  readonly suspects: readonly Link[];
  readonly roundTicks: number;
}

export type Attack = (targets: Targets) => void;

const flipped = (bytes: Uint8Array): Uint8Array =>
  bytes.map((byte, at) => (at % 2 === 1 ? byte ^ 0x40 : byte));

/** Gives back what it was handed `lag` calls ago, or the oldest that it has. */
function delayLine<T>(lag: number): (value: T) => T {
  const held: T[] = [];
  return (value) => (held.push(value) > lag ? held.shift() : held[0]) ?? value;
}

type Posted = 'upload' | 'token';
type Rewrite = (content: Uint8Array, decoys: Uint8Array) => Uint8Array | undefined;

const contentOf = (frame: FrameOf<Posted>): Uint8Array =>
  frame.type === 'upload' ? frame.mailbox : frame.token;

function onPosts(type: Posted, make: () => Rewrite): Attack {
  return ({ victim, decoy }) => {
    const rewrite = make();
    const posted = (frame: ClientFrame): frame is FrameOf<Posted> => frame.type === type;
    victim.intercept = (frame): ClientFrame[] => {
      if (!posted(frame)) return [frame];
      const decoys = decoy.seen
        .flatMap((seen) => (seen.event === 'frame' ? [seen.frame] : []))
        .findLast(posted);
      const content = rewrite(contentOf(frame), contentOf(decoys ?? frame));
      if (!content) return [];
      return [frame.type === 'upload' ? { ...frame, mailbox: content } : { ...frame, token: content }];
    };
  };
}

const REWRITES: Readonly<Record<string, () => Rewrite>> = {
  corrupts: () => flipped,
  swaps: () => (_, decoys) => decoys,
  replays: () => delayLine(2),
  withholds: () => () => undefined,
};

/** `make` is called once for each suspect, so that each has a state of its own. */
function onFrames(make: (roundTicks: number) => (frame: ServerFrame) => ServerFrame[]): Attack {
  return ({ suspects, roundTicks }) => {
    for (const suspect of suspects) suspect.tamper = make(roundTicks);
  };
}

function onAnswers(make: () => (answer: FrameOf<'answer'>) => ServerFrame[]): Attack {
  return onFrames(() => {
    const rewrite = make();
    return (frame) => (frame.type === 'answer' ? rewrite(frame) : [frame]);
  });
}

/** Names other ticks and rounds than the true ones, from a new connection on. The honest hub behind isn't told. */
function onTime(make: () => (roundTicks: number) => number): Attack {
  const shift = onFrames((roundTicks) => {
    const offset = make();
    let ticks = 0;
    return (frame) => {
      if (frame.type === 'dial') return [{ ...frame, round: frame.round + Math.floor(ticks / roundTicks) }];
      if (frame.type !== 'beat' && frame.type !== 'answer') return [frame];
      ticks = offset(roundTicks);
      const beat: Beat = { ...frame.beat, tick: frame.beat.tick + ticks };
      return [{ ...frame, beat }];
    };
  });
  return (targets) => {
    shift(targets);
    for (const suspect of targets.suspects) {
      suspect.intercept = (frame): ClientFrame[] => (frame.type === 'auth' ? [frame] : []);
      suspect.cut();
    }
  };
}

function offering(change: Partial<Plan>): Attack {
  const offer = onFrames(() => (frame) => [
    frame.type === 'welcome' ? { ...frame, plan: { ...frame.plan, ...change } } : frame,
  ]);
  return (targets) => {
    offer(targets);
    for (const suspect of targets.suspects) suspect.cut();
  };
}

const eachRewrite = (what: string, type: Posted): [string, Attack][] =>
  Object.entries(REWRITES).map(([verb, make]) => [`${verb} the victim's ${what}`, onPosts(type, make)]);

export const ROW_ATTACKS: ReadonlyMap<string, Attack> = new Map(eachRewrite('rows', 'upload'));
export const TOKEN_ATTACKS: ReadonlyMap<string, Attack> = new Map(eachRewrite('tokens', 'token'));

export const ANSWER_ATTACKS: ReadonlyMap<string, Attack> = new Map([
  ['corrupts answers', onAnswers(() => (answer) => [{ ...answer, common: flipped(answer.common) }])],
  [
    "swaps channels' answers",
    onAnswers(() => (answer) => {
      const { channels } = answer;
      return [
        {
          ...answer,
          channels: channels.map((channel, i) => ({ ...(channels.at(i - 1) ?? channel), tag: channel.tag })),
        },
      ];
    }),
  ],
  [
    'replays answers, under their own ticks and under new ones',
    onAnswers(() => {
      const earlier = delayLine<FrameOf<'answer'>>(3);
      return (answer) => {
        const old = earlier(answer);
        return [old, { ...old, beat: answer.beat }];
      };
    }),
  ],
  [
    'withholds answers',
    onAnswers(() => ({ beat }) => [{ type: 'beat', beat }]),
  ],
]);

export const TIME_ATTACKS: ReadonlyMap<string, Attack> = new Map([
  ['rewinds rounds', onTime(() => (roundTicks) => -3 * roundTicks)],
  [
    'skips rounds',
    onTime(() => {
      let beats = 0;
      return (roundTicks) => 5 * roundTicks * Math.floor(beats++ / roundTicks);
    }),
  ],
  [
    'hurries rounds',
    onTime(() => {
      let beats = 0;
      return () => 3 * beats++;
    }),
  ],
]);

export const PLAN_ATTACKS: ReadonlyMap<string, Attack> = new Map([
  ['offers ticks of a millisecond', offering({ tickMs: 1 })],
  ['offers 200 channels', offering({ channels: 200 })],
  ['offers mailboxes with no room for a tag', offering({ mailboxBytes: 8 })],
  ['offers queries of 4 MB a round', offering({ queryRows: 2 ** 20 })],
  [
    'announces a table of 2^31 rows',
    onAnswers(() => (answer) => [
      answer,
      { type: 'capacity', fromRound: 0, capacity: { rows: 2 ** 31, queryRows: 2 ** 31 } },
    ]),
  ],
]);
