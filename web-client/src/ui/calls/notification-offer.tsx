/** Asks for notifications, without which a call in a hidden tab is only heard, and a message only counted. */
import { signal } from '@preact/signals';
import { Bell, X } from 'lucide-preact';
import type { JSX } from 'preact';
import { askForNotifications, notificationPermission } from '../../shell/notifications.ts';
import { Button } from '../kit/controls.tsx';
import { Notice } from '../kit/notice.tsx';

const dismissed = signal(false);

export function NotificationOffer(): JSX.Element | null {
  if (notificationPermission.value !== 'default' || dismissed.value) return null;
  const dismiss = (): void => {
    dismissed.value = true;
  };
  return (
    <Notice
      tone="calm"
      icon={Bell}
      title="See calls and messages while you’re in another window"
      action={
        <>
          <Button onClick={() => void askForNotifications()}>Turn on notifications</Button>
          <Button look="quiet" icon={X} label="Not now" onClick={dismiss} />
        </>
      }
    >
      A notification says that someone is calling or has written, but not who or what.
    </Notice>
  );
}
