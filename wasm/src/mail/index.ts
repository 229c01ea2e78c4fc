/** The client's side of private mail filtering, whose masks and transfers stay in wasm memory. */

import type { FilterParty, MailCrypto } from '@sotto/shared/mail/filter/crypto';
import { CIPHERTEXT_BYTES, type Span, SUM_BYTES } from '@sotto/shared/mail/filter/layout';
import type { Model } from '@sotto/shared/mail/filter/model';
import { Runtime, type WasmSource } from '../runtime.ts';

class WasmParty implements FilterParty {
  readonly #runtime: Runtime;
  #address: number;

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
    this.#address = runtime.glue._sotto_mail_open();
    if (this.#address === 0) throw new Error('The wasm module has no memory left for the mail filter');
  }

  hello(kind: Model['kind']): Uint8Array {
    const [{ glue }, party] = [this.#runtime, this.#party];
    return this.#message([], () => glue._sotto_mail_hello(party, Number(kind === 'topics')));
  }

  connect(kind: Model['kind'], hello: Uint8Array): void {
    const [{ glue }, party] = [this.#runtime, this.#party];
    this.#runtime.call([hello], 0, (_, at) =>
      glue._sotto_mail_connect(party, Number(kind === 'topics'), at, hello.length),
    );
  }

  sum(ciphertexts: Uint8Array, { first, count, offset }: Span, counts: Uint8Array): Uint8Array {
    const [{ glue }, party] = [this.#runtime, this.#party];
    const end = (first + count) * CIPHERTEXT_BYTES;
    if (first < 1 || count < 1 || end > ciphertexts.length || counts.length === 0)
      throw new RangeError('The column does not lie within the model');
    const column = ciphertexts.subarray(first * CIPHERTEXT_BYTES, end);
    const inputs = [ciphertexts.subarray(0, CIPHERTEXT_BYTES), column, counts];
    return this.#runtime.call(inputs, SUM_BYTES, (out, keyAt, columnAt, countsAt) =>
      glue._sotto_mail_sum(
        party,
        keyAt,
        columnAt,
        column.length,
        first,
        offset,
        countsAt,
        counts.length,
        out,
      ),
    );
  }

  ask(): Uint8Array {
    const [{ glue }, party] = [this.#runtime, this.#party];
    return this.#message([], () => glue._sotto_mail_ask(party));
  }

  isSpam(garbled: Uint8Array): boolean {
    const [{ glue }, party] = [this.#runtime, this.#party];
    const [bit] = this.#runtime.call([garbled], 1, (out, at) =>
      glue._sotto_mail_verdict(party, at, garbled.length, out),
    );
    return bit === 1;
  }

  garble(topics: readonly number[], request: Uint8Array): Uint8Array {
    const [{ glue }, party] = [this.#runtime, this.#party];
    const words = new Uint8Array(Uint32Array.from(topics).buffer);
    return this.#message([words, request], (_, topicsAt, requestAt) =>
      glue._sotto_mail_garble(party, topicsAt, topics.length, requestAt, request.length),
    );
  }

  dispose(): void {
    this.#runtime.glue._sotto_mail_close(this.#address);
    this.#address = 0;
  }

  get #party(): number {
    if (this.#address === 0) throw new Error('This party was disposed of');
    return this.#address;
  }

  #message(inputs: readonly Uint8Array[], make: Parameters<Runtime['call']>[2]): Uint8Array {
    const [{ glue }, party] = [this.#runtime, this.#party];
    this.#runtime.call(inputs, 0, make);
    return this.#runtime.call([], glue._sotto_mail_message_bytes(party), (out) =>
      glue._sotto_mail_take(party, out),
    );
  }
}

/** Starts a new instance of the module. By default it is read from where the build, or Vite, put it. */
export async function loadMailCrypto(source?: WasmSource): Promise<MailCrypto> {
  const runtime = await Runtime.load(source);
  return { party: () => new WasmParty(runtime) };
}
