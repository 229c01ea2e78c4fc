/** How well a quantised model does on labelled mail, scored in the clear. A share of nothing is null. */
import {
  candidatesFor,
  isSpam,
  type SpamModel,
  type TopicModel,
  topicOf,
} from '@sotto/shared/mail/filter/model';
import type { Example } from './selection.ts';
import { SPAM } from './train.ts';

export interface SpamFigures {
  readonly mails: number;
  readonly accuracy: number | null;
  /** Of the mail that was called spam, the share that is. */
  readonly precision: number | null;
  /** Of the spam, the share that was caught. */
  readonly recall: number | null;
  readonly hamCalledSpam: number;
  readonly spamMissed: number;
}

export interface TopicFigures {
  readonly mails: number;
  /** Of the topic that the provider would learn. */
  readonly accuracy: number | null;
  /** How often the true topic is among the public model's candidates, and how often it is the first of them. */
  readonly amongCandidates: number | null;
  readonly publicAccuracy: number | null;
}

const share = (part: number, whole: number): number | null => (whole === 0 ? null : part / whole);

export function evaluateSpam(model: SpamModel, examples: readonly Example[]): SpamFigures {
  const called = examples.filter(({ features }) => isSpam(model, features));
  const spam = examples.filter(({ label }) => label === SPAM).length;
  const caught = called.filter(({ label }) => label === SPAM).length;
  const [hamCalledSpam, spamMissed] = [called.length - caught, spam - caught];
  return {
    mails: examples.length,
    accuracy: share(examples.length - hamCalledSpam - spamMissed, examples.length),
    precision: share(caught, called.length),
    recall: share(caught, spam),
    hamCalledSpam,
    spamMissed,
  };
}

export function evaluateTopics(model: TopicModel, examples: readonly Example[]): TopicFigures {
  const ranks = examples.map(({ features, label }) =>
    candidatesFor(model.publicModel, features).indexOf(label),
  );
  const right = examples.filter(({ features, label }) => topicOf(model, features) === label);
  return {
    mails: examples.length,
    accuracy: share(right.length, examples.length),
    amongCandidates: share(ranks.filter((rank) => rank >= 0).length, examples.length),
    publicAccuracy: share(ranks.filter((rank) => rank === 0).length, examples.length),
  };
}
