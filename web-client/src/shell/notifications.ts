/**
 * The system notification for an incoming call. It names nobody, since systems log notifications and copy them
 * to other devices, and it has no icon, which would have to be fetched.
 */
import { type ReadonlySignal, signal } from '@preact/signals';

const TITLE = 'Incoming call';
const OPTIONS = {
  body: 'Open Sotto to answer.',
  tag: 'sotto-call',
  requireInteraction: true,
  silent: true,
} as const;

const permission = signal<NotificationPermission | undefined>(globalThis.Notification?.permission);

/** Absent where the browser has no notifications. */
export const notificationPermission: ReadonlySignal<NotificationPermission | undefined> = permission;

/** Call it from a click. */
export async function askForNotifications(): Promise<void> {
  permission.value = await Notification.requestPermission();
}

/** Shows it unless the user is looking at the page. Returns a function that takes it down. */
export function notifyOfCall(): (() => void) | undefined {
  if (globalThis.Notification?.permission !== 'granted' || (!document.hidden && document.hasFocus()))
    return undefined;
  try {
    const notification = new Notification(TITLE, OPTIONS);
    notification.onclick = (): void => focus();
    return () => notification.close();
  } catch {
    // Phones allow only a service worker's notifications.
    const shown = navigator.serviceWorker.getRegistration().then(async (registration) => {
      await registration?.showNotification(TITLE, OPTIONS);
      return registration?.getNotifications({ tag: OPTIONS.tag });
    });
    return () => void shown.then((all) => all?.[0]?.close());
  }
}
