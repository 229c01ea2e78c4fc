/** The page's entry: joins the screens to the shell, and the shell to the session. */
import { render } from 'preact';
import { startSession } from './session/start.ts';
import { watchAddressBar } from './shell/address-bar.ts';
import { checkForUpdate, keepThisBuild, UPDATE_CHECK_MS } from './shell/app-cache.ts';
import { Shell } from './shell/shell.ts';
import { findObstacle } from './shell/support.ts';
import { loadQrReader } from './ui/links/qr-reader-asset.ts';
import { Root } from './ui/root.tsx';
import './ui/styles/index.css';

const shell = new Shell({
  findObstacle,
  locks: navigator.locks,
  tabStorage: () => sessionStorage,
  startSession: async (slot) => {
    keepThisBuild();
    void checkForUpdate();
    setInterval(checkForUpdate, UPDATE_CHECK_MS);
    const [session] = await Promise.all([startSession(slot), loadQrReader()]);
    return session;
  },
});

watchAddressBar((link) => shell.openLink(link));
void shell.start();

const root = document.getElementById('root');
if (root) render(<Root shell={shell} />, root);
