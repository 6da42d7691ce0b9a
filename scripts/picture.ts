import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { openBrowser } from './browser.ts';

// Makes the README's picture from the demo's own report.
const scratch = mkdtempSync(join(tmpdir(), 'kelix-picture-'));
const kelix = (...args: string[]) =>
  execFileSync(process.execPath, [resolve('dist/kelix.cjs'), ...args], {
    encoding: 'utf8',
    env: { ...process.env, XDG_STATE_HOME: scratch },
  });
const root = /cd (\S+)/.exec(kelix('demo', '--path', scratch))?.[1] ?? '';
const file = /\/\S+\.html/.exec(kelix('report', '--path', root))?.[0];
const browser = await openBrowser();
const page = await browser.newPage({ viewport: { width: 960, height: 600 } });
await page.goto(`file://${file}`);
const tasks = await page.locator('section:has(.task)').boundingBox();
const height = (tasks?.y ?? 0) + (tasks?.height ?? 0) + 20;
await page.screenshot({ path: 'docs/report.png', fullPage: true, clip: { x: 0, y: 0, width: 960, height } });
await browser.close();
rmSync(scratch, { recursive: true });
