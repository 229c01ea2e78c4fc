/** What other features may use of messages. */
export { addressOf, checkedHandle, sealListing } from './cards.ts';
