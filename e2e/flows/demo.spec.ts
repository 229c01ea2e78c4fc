import { existsSync } from 'node:fs';
import { AxeBuilder } from '@axe-core/playwright';
import { expect, test } from '../support/fixtures.ts';
import { startDemo, tour } from '../support/tour.ts';

const PHONE = { width: 390, height: 844 };
const DESKTOP = { width: 1280, height: 800 };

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
      // A mail's own frame runs no scripts, so axe can't enter it. This mode also opens no second page.
      const axe = new AxeBuilder({ page })
        .setLegacyMode()
        .options({ iframes: false, resultTypes: ['violations'] });
      for (const { id, impact, nodes } of (await axe.analyze()).violations) {
        if (impact === 'serious' || impact === 'critical')
          findings.push(...nodes.map(({ html }) => `${stop}, ${colorScheme}: ${id}: ${html}`));
      }
      if (await page.evaluate(() => document.documentElement.scrollWidth > innerWidth))
        findings.push(`${stop} is wider than ${viewport.width} px`);
    }
  });

  expect(findings).toEqual([]);
  await demo.stop();
  expect(existsSync(demo.dataDir)).toBe(false);
});
