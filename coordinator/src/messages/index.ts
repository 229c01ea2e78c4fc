/** What other features may use of messages on the server. */
export type { Listings } from './directory.ts';
