/** Launches a stock Firefox, which Playwright drives by WebDriver BiDi. */
import { type Browser, firefox } from '@playwright/test';
import type { SoundCard } from './sound-card.ts';

const CALLING = {
  'media.navigator.permission.disabled': true,
  'media.navigator.streams.fake': false,
  // Without a lasting permission, Firefox tries only the default route's address, which can't reach loopback.
  'permissions.default.microphone': 1,
  'media.peerconnection.ice.loopback': true,
  'media.peerconnection.ice.obfuscate_host_addresses': false,
};

/** Tests use only 127.0.0.1, so with no name lookups, whatever else is left on reaches nobody. */
const NO_BACKGROUND_TRAFFIC = {
  'network.dns.disabled': true,
  'network.trr.mode': 5,
  'network.proxy.type': 0,
  'network.captive-portal-service.enabled': false,
  'network.connectivity-service.enabled': false,
  'app.normandy.enabled': false,
  'app.update.disabledForTesting': true,
  'browser.region.network.url': '',
  'browser.safebrowsing.malware.enabled': false,
  'browser.safebrowsing.phishing.enabled': false,
  'datareporting.healthreport.uploadEnabled': false,
  'datareporting.policy.dataSubmissionEnabled': false,
  'dom.push.connection.enabled': false,
  'extensions.update.enabled': false,
  'media.gmp-manager.updateEnabled': false,
  'toolkit.telemetry.enabled': false,
};

export function launchFirefox(executablePath: string, card: SoundCard): Promise<Browser> {
  return firefox.launch({
    channel: 'moz-firefox',
    executablePath,
    env: card.env,
    firefoxUserPrefs: { ...CALLING, ...NO_BACKGROUND_TRAFFIC },
  });
}
