/** Identities on one server, and the exchange that makes two of them contacts. */
import { acceptLink, addInvite } from '../../src/contacts/book.ts';
import { newVault } from '../../src/vault.ts';

export const NOW = Date.UTC(2026, 0, 15, 12);

export const person = (name) => ({ ...newVault(NOW), name, serverKey: new Uint8Array(32).fill(7) });

export function befriend(inviter = person('Ada'), replier = person('Bo')) {
  const [inviting, invite] = addInvite(inviter, NOW);
  const [bo, adaAtBo] = acceptLink(replier, invite.code, NOW);
  const [ada, boAtAda] = acceptLink(inviting, adaAtBo.reply, NOW);
  return { inviting, ada, bo, adaAtBo, boAtAda, invite: invite.code, reply: adaAtBo.reply };
}
