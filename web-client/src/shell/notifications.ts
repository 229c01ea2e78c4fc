/**
 * System notifications for calls and messages. They name nobody and quote nothing, since systems log notifications
 * and copy them to other devices, and they have no icon, which would have to be fetched.
 */
import { type ReadonlySignal, signal } from '@preact/signals';

const permission = signal<NotificationPermission | undefined>(globalThis.Notification?.permission);

/** Absent where the browser has no notifications. */
export const notificationPermission: ReadonlySignal<NotificationPermission | undefined> = permission;

/** Call it from a click. */
export async function askForNotifications(): Promise<void> {
  permission.value = await Notification.requestPermission();
}

export function notifyOfCall(): (() => void) | undefined {
  const body = 'Open Sotto to answer.';
  return notify('Incoming call', { body, tag: 'sotto-call', requireInteraction: true, silent: true });
}

/** It takes the place of the one before. */
export function notifyOfNews(title: 'New message' | 'Someone is knocking'): (() => void) | undefined {
  return notify(title, { body: 'Open Sotto to read it.', tag: `sotto-${title}` });
}

/** Shows it unless the user is looking at the page. Returns a function that takes it down. */
function notify(title: string, options: NotificationOptions): (() => void) | undefined {
  if (globalThis.Notification?.permission !== 'granted' || (!document.hidden && document.hasFocus()))
    return undefined;
  try {
    const notification = new Notification(title, options);
    notification.onclick = (): void => focus();
    return () => notification.close();
  } catch {
    // Phones allow only a service worker's notifications.
    const shown = navigator.serviceWorker.getRegistration().then(async (registration) => {
      await registration?.showNotification(title, options);
      return registration?.getNotifications({ tag: options.tag });
    });
    return () => void shown.then((all) => all?.[0]?.close());
  }
}
