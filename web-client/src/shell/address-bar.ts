/** Links in the page's address. Their code stays in the fragment, which browsers never send. */
import { findLink } from '@sotto/shared/contacts/link-text';

export type Link = NonNullable<ReturnType<typeof findLink>>;

export function linkAddress(code: string): string {
  return `${location.origin}${location.pathname}#${code}`;
}

/** Whether this page's links name an address that another device would take for its own. */
export function linksAreLocal(): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test(location.hostname);
}

/** Reports a link in the address, now and on every change, once it is out of the bar and the tab's history. */
export function watchAddressBar(onLink: (link: Link) => void): void {
  const take = (): void => {
    const link = findLink(location.hash);
    if (!link) return;
    history.replaceState(null, '', location.pathname + location.search);
    onLink(link);
  };
  addEventListener('hashchange', take);
  take();
}
