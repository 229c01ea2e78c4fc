/** A problem that the operator can mend. The command prints its message, without a stack. */
export class OperatorError extends Error {
  override readonly name = 'OperatorError';
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));
