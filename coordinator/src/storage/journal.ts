/** The one way in which features change what lasts, so that every node of a cluster can apply the same changes. */

/**
 * Makes one change to the database. Its effect and result must follow from the change and the database alone:
 * it reads no clock and draws no chance. If it throws, it must have changed nothing. It refuses a change by a
 * `FormatError` or a broken constraint; in a cluster any other error stops the node, which might otherwise differ.
 */
export type Apply<Result> = (change: Uint8Array) => Result;

/** The longest change. */
export const MAX_CHANGE_BYTES = 512 * 1024;

export interface Journal {
  /**
   * Returns the function that submits a change of this kind. That resolves once the change has been applied here,
   * and would outlast a crash, though not a power cut. Every node applies all nodes' changes, in one order. Register
   * each kind before listening, on every node. In a cluster it can reject, and the change may then still be applied
   * later, once.
   */
  register<Result>(kind: string, apply: Apply<Result>): (change: Uint8Array) => Promise<Result>;
}

/** A server on its own applies each change at once. */
export const localJournal: Journal = {
  register: (_kind, apply) => async (change) => apply(change),
};
