/** What other features use of the Messages screen. */
export { loadPicture, safeFileName } from './files.ts';
