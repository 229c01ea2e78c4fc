/** Training and evaluating models, for the commands, the benchmark and tests. */
export { type CorpusMail, loadCorpus } from './corpus.ts';
export { addCorpusSpam, corpusLists } from './corpus-labels.ts';
export { evaluateSpam, evaluateTopics } from './evaluate.ts';
export type { Example } from './selection.ts';
export { HAM, SPAM, trainSpam, trainTopics } from './train.ts';
