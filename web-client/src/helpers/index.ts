/** Helping, as the screens see it. */
export { type Helping, type Pause, startHelping } from './helping.ts';
export { CPU_PERCENTS, MBIT_PER_SECOND } from './preferences.ts';
