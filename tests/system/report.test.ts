import { expect, onTestFinished, test } from 'vitest';
import { openBrowser } from '../../scripts/browser.ts';
import { eventfulNight, HOSTILE } from '../support/eventful.ts';

test('in Chromium the report loads nothing, keeps text as text, fits a phone and follows the theme', async () => {
  const p = await eventfulNight();
  await p.expect(0, 'report');
  const browser = await openBrowser();
  onTestFinished(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 360, height: 700 } });
  const requests = [];
  page.on('request', (request) => requests.push(request.url()));
  await page.goto(`file://${p.runFile('report.html')}`);
  expect(await page.locator('h2').allTextContents()).toEqual([
    'Needs you',
    'Next',
    'Tasks, least certain first',
    'Timeline',
    'Spend',
  ]);
  expect(await page.locator('.item .pill').allTextContents()).toEqual(['blocked', 'look', 'warning']);
  await page.locator('.lane a.good').click();
  expect(await page.locator('.diff .add').first().innerText()).toBe(`+${HOSTILE}`);
  expect([requests.length, await page.locator('img, script, a[href^=http]').count()]).toEqual([1, 0]);
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(360);
  const background = () => page.evaluate('getComputedStyle(document.body).backgroundColor');
  const light = await background();
  await page.emulateMedia({ colorScheme: 'dark' });
  expect(await background()).not.toBe(light);
});
