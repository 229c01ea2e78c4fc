/** What other features may use of messages. */
export { sealListing } from './cards.ts';
