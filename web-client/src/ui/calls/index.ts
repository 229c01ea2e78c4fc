/** What other features' screens use of calls. */
export { CallButton } from './call-button.tsx';
