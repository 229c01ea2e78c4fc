/** What helping needs of the identity's secrets. */
import type { Engine } from '@sotto/shared/engine';

export type HelperActions = Record<never, never>;

export function helperActionsOn(_engine: Engine): HelperActions {
  return {};
}
