/** Passes a link between tabs of one browser, with an answer, and without touching the network. */
import type { Link } from './address-bar.ts';

const CHANNEL = 'sotto-links-v1';
const ANSWER_TIMEOUT_MS = 5000;

export type Verdict =
  | { readonly taken: true }
  /** `reason` is a sentence for the user, and is absent when no tab answered. */
  | { readonly taken: false; readonly reason?: string };

type Message =
  | { readonly type: 'offer'; readonly id: string; readonly link: Link; readonly slot: number | undefined }
  | { readonly type: 'answer'; readonly id: string; readonly verdict: Verdict };

/** The tab that runs one slot, or whichever of a number of active tabs will have the link. */
export type Recipients = { readonly slot: number } | { readonly anyOf: number };

export class Handover {
  readonly #channel = new BroadcastChannel(CHANNEL);

  /** Answers offers to `slot` or to anyone. `take` refuses a link by rejecting. */
  serve(slot: number, take: (link: Link) => Promise<void>): void {
    this.#channel.addEventListener('message', async ({ data }: MessageEvent<Message>) => {
      if (data.type !== 'offer' || (data.slot ?? slot) !== slot) return;
      const verdict = await take(data.link).then(
        (): Verdict => ({ taken: true }),
        (error: Error): Verdict => ({ taken: false, reason: error.message }),
      );
      this.#post({ type: 'answer', id: data.id, verdict });
    });
  }

  /** Resolves when one tab has taken the link, all have refused it, or the time is up. */
  offer(link: Link, to: Recipients): Promise<Verdict> {
    let awaited = 'slot' in to ? 1 : to.anyOf;
    if (awaited < 1) return Promise.resolve({ taken: false });
    const id = crypto.randomUUID();
    return new Promise((resolve) => {
      const finish = (verdict: Verdict): void => {
        clearTimeout(timer);
        this.#channel.removeEventListener('message', listen);
        resolve(verdict);
      };
      const listen = ({ data }: MessageEvent<Message>): void => {
        if (data.type !== 'answer' || data.id !== id) return;
        awaited--;
        if (data.verdict.taken || awaited === 0) finish(data.verdict);
      };
      const timer = setTimeout(() => finish({ taken: false }), ANSWER_TIMEOUT_MS);
      this.#channel.addEventListener('message', listen);
      this.#post({ type: 'offer', id, link, slot: 'slot' in to ? to.slot : undefined });
    });
  }

  #post(message: Message): void {
    this.#channel.postMessage(message);
  }
}
