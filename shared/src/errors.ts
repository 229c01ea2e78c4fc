/** A request that can't be met. Its message is a sentence for the user, and says what to do instead. */
export class Refusal extends Error {
  override readonly name = 'Refusal';
}
