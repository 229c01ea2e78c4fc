/** The clients' real cryptography, so that conversations stay valid until a mutant is sent. */
import type { Prf } from '@sotto/shared/discovery/prf';
import type { MailCrypto } from '@sotto/shared/mail/filter/crypto';
import { loadMailCrypto, loadPrf } from '@sotto/wasm';

export const prf: Prf = await loadPrf();
export const mailCrypto: MailCrypto = await loadMailCrypto();

export const phoneNumbers = (count: number, from = 0): string[] =>
  Array.from({ length: count }, (_, index) => `+4420${70_000_000 + from + index}`);
