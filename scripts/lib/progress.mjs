// Shows on stderr that a slow step is alive: one changing line on a terminal, occasional lines in a log.

const TERMINAL_REFRESH_MS = 500;
const LOG_REFRESH_MS = 30_000;
const CLEAR_LINE = '\r\x1b[K';

/**
 * @param {string} title
 * @param {() => string} lastOutput The step's latest line, from which a count such as Ninja's is shown.
 * @returns {{ end: (outcome: string) => void }}
 */
export function showProgress(title, lastOutput) {
  const { stderr } = process;
  const startedMs = performance.now();
  const elapsed = () => `${Math.round((performance.now() - startedMs) / 1000)} s`;
  const status = () =>
    [`${title}...`, /^\[\d+\/\d+\]/.exec(lastOutput())?.[0], elapsed()].filter(Boolean).join(' ');
  const show = (/** @type {string} */ text) =>
    stderr.write(stderr.isTTY ? CLEAR_LINE + text.slice(0, (stderr.columns || 80) - 1) : `${text}\n`);

  show(`${title}...`);
  const timer = setInterval(() => show(status()), stderr.isTTY ? TERMINAL_REFRESH_MS : LOG_REFRESH_MS);
  return {
    end(outcome) {
      clearInterval(timer);
      stderr.write(`${stderr.isTTY ? CLEAR_LINE : ''}${title}: ${outcome} (${elapsed()})\n`);
    },
  };
}
