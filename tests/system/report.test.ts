import { expect, onTestFinished, test } from 'vitest';
import { openBrowser } from '../../scripts/browser.ts';
import { eventfulNight, HOSTILE } from '../support/eventful.ts';
import { judgedNight } from '../support/judged.ts';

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
    'To read',
    'Needs you',
    'Next',
    'Tasks',
    'Timeline',
    'Spend',
  ]);
  expect(await page.locator('.item .pill').allTextContents()).toEqual(['blocked', 'warning']);
  await page.locator('.lane a.good').click();
  expect(await page.locator('.diff .add').first().innerText()).toBe(`+${HOSTILE}`);
  expect([requests.length, await page.locator('img, script, a[href^=http]').count()]).toEqual([1, 0]);
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(360);
  const background = () => page.evaluate('getComputedStyle(document.body).backgroundColor');
  const light = await background();
  await page.emulateMedia({ colorScheme: 'dark' });
  expect(await background()).not.toBe(light);
});

test('the page opens the work to read, with each survivor below its line', { tags: 'long' }, async () => {
  const { p } = await judgedNight();
  await p.expect(0, 'report');
  const browser = await openBrowser();
  onTestFinished(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 360, height: 700 } });
  await page.goto(`file://${p.runFile('report.html')}`);
  const shown = (selector) => page.locator(`${selector}:visible`).allInnerTexts();
  expect(await shown('h1')).toEqual(['1 clear, 2 to read']);
  expect(await shown('.task[open] .name')).toEqual(['T2 make T2', 'T3 make T3']);
  expect(await shown('.files')).toEqual(['age.js', 'T3.md', 'T1.md']);
  expect((await shown('#task-T2 .diff'))[0]).toMatch(
    /age >= 18;\n↑ Line 2: no test noticed when .*n \* 2;\n↑ Line 6: .*harmless: only a hint/s,
  );
  expect((await shown('.reading'))[1]).toMatch(/no such rule <\/pre><img.*expected 15/s);
  expect(await page.locator('img, script').count()).toBe(0);
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(360);
});
