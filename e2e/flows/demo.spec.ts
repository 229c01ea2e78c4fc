import { existsSync } from 'node:fs';
import { AxeBuilder } from '@axe-core/playwright';
import type { Page } from '@playwright/test';
import { expect, test } from '../support/fixtures.ts';
import { startDemo, tour } from '../support/tour.ts';

const PHONE = { width: 390, height: 844 };
const DESKTOP = { width: 1280, height: 800 };

async function seriousFaults(page: Page): Promise<string[]> {
  // Sending axe to the page costs more than running it, so that is done once.
  const loaded = (await page.evaluate(() => 'axe' in window)) ? { axeSource: 'undefined' } : {};
  // A mail's own frame runs no scripts, so axe can't enter it. This mode also opens no second page.
  const { violations } = await new AxeBuilder({ page, ...loaded })
    .setLegacyMode()
    .options({ iframes: false, resultTypes: ['violations'] })
    .analyze();
  return violations
    .filter(({ impact }) => impact === 'serious' || impact === 'critical')
    .flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`));
}

test('the demo has something on every screen, and axe finds nothing serious on any', async ({ cast }) => {
  const [demo, { page }] = await Promise.all([
    startDemo(cast),
    // Colours that are on their way from light to dark would be judged too.
    cast.user({ viewport: DESKTOP, reducedMotion: 'reduce' }),
  ]);
  const findings: string[] = [];

  await tour(page, demo, async (stop) => {
    for (const [colorScheme, viewport] of [
      ['dark', PHONE],
      ['light', DESKTOP],
    ] as const) {
      await page.emulateMedia({ colorScheme });
      await page.setViewportSize(viewport);
      for (const fault of await seriousFaults(page)) findings.push(`${stop}, ${colorScheme}: ${fault}`);
      if ((await page.locator('h1:visible').count()) !== 1)
        findings.push(`${stop} lacks its one h1 at ${viewport.width} px`);
      if (await page.evaluate(() => document.documentElement.scrollWidth > innerWidth))
        findings.push(`${stop} is wider than ${viewport.width} px`);
    }
  });

  expect(findings).toEqual([]);
  await page.evaluate(() => document.querySelector('main')?.append(document.createElement('button')));
  expect(await seriousFaults(page), 'a fault that is planted is found').toContain(
    'button-name: <button></button>',
  );

  await demo.stop();
  expect(existsSync(demo.dataDir)).toBe(false);
});
