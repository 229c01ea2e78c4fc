/** The demo's spam model. It learns from a few made-up lines, so it shows how the filter works and is no use for real mail. */
import { featuresOf } from '@sotto/shared/mail/features';
import type { SpamModel } from '@sotto/shared/mail/filter/model';
import { type Example, HAM, SPAM, trainSpam } from '../mail/models/index.ts';

const WANTED = [
  'Hello, are we still meeting for lunch on Tuesday? I can bring the notes.',
  'Thanks for the draft. I have added my comments, and will call you tomorrow.',
  'The train was late, so I will be at the office by ten. See you there.',
  'Here are the photos from the weekend, and the list that you asked for is attached.',
  'This is a test. Did your mail arrive, and can you read it in the browser now?',
];

const UNWANTED = [
  'WINNER!!! Claim your FREE prize now. Click here for $1,000,000 cash.',
  'Cheap pills, no prescription! Buy now, 90% discount, limited offer. Click here!',
  'Earn money fast!!! Guaranteed income, FREE offer, act now.',
  'You won the lottery! Claim your cash prize, guaranteed. Buy cheap, click now!!!',
];

const examples = (texts: readonly string[], label: number): Example[] =>
  texts.map((text) => ({ features: featuresOf({ subject: '', text, attachments: [] }), label }));

export function sampleSpamModel(): SpamModel {
  return trainSpam([...examples(WANTED, HAM), ...examples(UNWANTED, SPAM)]);
}
