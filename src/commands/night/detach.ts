import { closeSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { selfCommand } from '../../process/self.ts';
import { liveRunner, requireUnlocked } from '../../project/lock.ts';
import { readStop } from '../../project/requests.ts';
import { makeRunFolder } from '../../state/journal.ts';
import { pause } from '../../util/async.ts';
import { KelixError } from '../../util/errors.ts';
import { readIfThere } from '../../util/files.ts';

/** Starts `kelix <args>` apart from this terminal, and returns once its run exists. A refusal is thrown here. */
export async function startDetached(root: string, args: string[], cwd = root): Promise<{ runId: string; log: string }> {
  requireUnlocked(root);
  if (readStop(root)) throw new KelixError('the kill switch is set. `kelix stop --clear` lifts it.', 1);
  const log = join(makeRunFolder(root, '.'), 'detached.log');
  const output = openSync(log, 'w');
  const [file, ...first] = selfCommand();
  // execa passes any descriptor on, though its types know only the first few.
  const stdio = ['ignore', output as 1, output as 2] as const;
  const child = execa(file, [...first, ...args], { cwd, detached: true, stdio, reject: false });
  closeSync(output);
  try {
    for (; child.exitCode === null && child.signalCode === null; await pause(25)) {
      const runner = liveRunner(root);
      if (runner?.runId && runner.pid === child.pid) return { runId: runner.runId, log };
    }
  } finally {
    child.unref();
  }
  const runId = /(?<=run-)\d{8}-\d{6}-\d{3}/.exec(readIfThere(log) ?? '')?.[0];
  if (child.exitCode === 0 && runId) return { runId, log };
  throw new KelixError((readIfThere(log) ?? '').replace(/^error: /, '').trim(), child.exitCode === 2 ? 2 : 1);
}
