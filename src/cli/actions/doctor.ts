import { examine } from '../../commands/more/doctor/doctor.ts';
import type { Examination } from '../../commands/more/doctor/result.ts';
import { KelixError } from '../../util/errors.ts';
import { printJson } from '../terminal/output.ts';
import { openRounds } from '../terminal/progress.ts';
import { abortOnSignals } from '../terminal/signals.ts';

export async function runDoctor(root: string, { live = false, json }: { live?: boolean; json?: boolean }) {
  const signal = abortOnSignals();
  const panel = json ? undefined : await openRounds();
  const checks: Examination[] = [];
  try {
    for await (const check of examine(root, { live, signal, progress: panel?.progress })) {
      // What was cut short looks like a failure, or like a pass.
      if (signal.aborted) throw new KelixError('doctor was interrupted, so nothing is known of the rest.', 1);
      checks.push(check);
      panel?.printAbove([{ tone: check.level, text: `${check.name}: ${check.text.replaceAll('\n', '\n  ')}` }]);
    }
  } finally {
    panel?.close();
  }
  if (json) printJson({ checks });
  return checks.some(({ level }) => level === 'fail') ? 1 : 0;
}
