/** Models that the real trainer makes in milliseconds from a few made-up mails, and texts whose verdicts are plain. */
import { featuresOf } from '@sotto/shared/mail/features';
import type { Features, SpamModel } from '@sotto/shared/mail/filter/model';
import type { Example } from '../../src/mail/models/selection.ts';
import { trainSpam } from '../../src/mail/models/train.ts';

export const HAM_TEXTS: readonly string[] = [
  'Hello, are we still meeting for lunch on Tuesday? I can bring the notes.',
  'Thanks for the draft. I have added my comments, and will call you tomorrow.',
  'The train was late, so I will be at the office by ten. See you at the meeting.',
  'Here are the photos from the weekend. Say hello to your mother.',
];

export const SPAM_TEXTS: readonly string[] = [
  'WINNER!!! Claim your FREE prize now. Click here for $1,000,000 cash.',
  'Cheap pills, no prescription! Buy now, 90% discount, limited offer. Click here!',
  'Earn money fast!!! Guaranteed income, FREE offer, act now.',
  'You won the lottery! Claim your cash prize, guaranteed. Buy cheap, click now!!!',
];

export const TOPIC_TEXTS: Readonly<Record<string, readonly string[]>> = {
  cooking: [
    'Simmer the onions in butter, then add flour and salt.',
    'Bake the dough in a hot oven, as the recipe says.',
  ],
  football: [
    'The striker scored a goal in the second half.',
    'Our team lost the match after a penalty from the referee.',
  ],
  travel: [
    'The flight lands at noon, and the hotel is by the airport.',
    'Pack your passport and luggage for the trip.',
  ],
};

export const featuresOfText = (text: string): Features => featuresOf({ subject: '', text, attachments: [] });

export const examplesOf = (classes: readonly (readonly string[])[]): Example[] =>
  classes.flatMap((texts, label) => texts.map((text) => ({ features: featuresOfText(text), label })));

export const tinySpamModel = (): SpamModel => trainSpam(examplesOf([HAM_TEXTS, SPAM_TEXTS]));
