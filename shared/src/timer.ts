/** How the page and the commands write the length of a call or a film. */

/** `0:07`, `12:34`, `1:02:03`. */
export function formatTimer(ms: number): string {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  const minutes = Math.floor(seconds / 60);
  const pad = (value: number): string => String(value % 60).padStart(2, '0');
  return minutes < 60
    ? `${minutes}:${pad(seconds)}`
    : `${Math.floor(minutes / 60)}:${pad(minutes)}:${pad(seconds)}`;
}
