import { join } from 'node:path';
import { execa } from 'execa';
import { reportPage } from '../../report/html/page.ts';
import { reportMarkdown } from '../../report/markdown/pull-request.ts';
import { loadView, requireRun } from '../../report/view.ts';
import { findExecutable, writeAtomic } from '../../util/files.ts';
import { printRaw, say, warn } from '../terminal/output.ts';

export interface ReportOptions {
  runId?: string;
  open?: boolean;
  markdown?: boolean;
}

export async function report(root: string, { runId, open, markdown }: ReportOptions): Promise<void> {
  const view = await loadView(root, { runId, wanted: 'work' });
  const run = requireRun(view);
  if (markdown) return printRaw(reportMarkdown(view, run));
  const file = join(run.folder, 'report.html');
  writeAtomic(file, await reportPage(view, run));
  say('ok', `Wrote ${file}`);
  if (!open) return;
  const opener = [process.env.BROWSER, process.platform === 'darwin' ? 'open' : 'wslview', 'xdg-open'].find(
    (name) => name && findExecutable(name),
  );
  if (opener) execa(opener, [file], { detached: true, stdio: 'ignore', reject: false }).unref();
  else warn('No browser was found. Open that file yourself, or set BROWSER.');
}
