/** What the app uses of mail. */
import { useEffect } from 'preact/hooks';
import { mailView, startMailIfUsed } from '../../mail/index.ts';
import { useSession } from '../context.ts';
import './mail.css';

export { MailScreen } from './mail-screen.tsx';

export function unreadMail(): number {
  return mailView.value?.unread.inbox ?? 0;
}

/** Keeps mail coming for someone who has an address, whichever screen is open. */
export function useMail(): void {
  const session = useSession();
  useEffect(() => void startMailIfUsed(session), [session]);
}
