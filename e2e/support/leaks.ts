/** Makes clients that leak on purpose, to show that the tests of privacy can fail. */
import type { Patch } from './wiretap.ts';

/**
 * The page tells the sender the call's phase. `inSender` runs first in the sender's Worker, and `inPage` at each
 * change of phase. Both are JavaScript, and can read the variable `phase`. In the sender, `typed` is set
 * whenever the user types a message.
 */
export function leaking(inSender: string, inPage = ''): Patch {
  return (path, script) =>
    path.includes('sender.worker')
      ? `{
          let phase, typed;
          new BroadcastChannel('typing').onmessage = () => { typed = true; };
          new BroadcastChannel('leak').onmessage = ({ data }) => { phase = data; };
          ${inSender}
        }
        ${script}`
      : `if (globalThis.document) {
          const channel = new BroadcastChannel('leak');
          addEventListener('input', ({ target }) => target.closest('.composer') && new BroadcastChannel('typing').postMessage(0));
          new MutationObserver(([{ target }]) => {
            const phase = target.dataset.callPhase;
            channel.postMessage(phase);
            ${inPage}
          }).observe(document.body, { subtree: true, attributeFilter: ['data-call-phase'] });
        }
        ${script}`;
}
