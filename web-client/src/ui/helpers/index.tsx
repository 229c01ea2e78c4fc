/** Lending this browser to the server. */
import type { JSX } from 'preact';

/** Runs for as long as the app does, whichever screen is open. */
export function useHelping(_slot: number): void {}

/** The switch, its limits and the work done, in Settings. */
export function HelpCard(): JSX.Element | undefined {
  return undefined;
}
