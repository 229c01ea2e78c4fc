/** Keeps a keyboard or screen reader from being left nowhere. */

/** Call it when the focused element may be about to go. If nothing else takes focus, the screen's heading does. */
export function rescueFocus(): void {
  requestAnimationFrame(() => {
    if (document.activeElement === document.body)
      document.querySelector('h1')?.focus({ preventScroll: true });
  });
}
