import { join } from 'node:path';
import { explainFailure, inBrief } from '../../../checks/causes.ts';
import { type CheckJob, checkJobFor } from '../../../checks/job.ts';
import { runChecks } from '../../../checks/run-checks.ts';
import { runCanary } from '../../../evidence/canary.ts';
import { KelixError } from '../../../util/errors.ts';
import { count, some } from '../../../util/text.ts';
import { type ScratchRequest, withScratchCopy } from '../../scratch-copy.ts';
import { check, type Examination, ok, type Result, warn } from './result.ts';
import { examineSideBySide } from './side-by-side.ts';
import { examineTestFiles } from './test-files.ts';

/** Tries the checks on a clean checkout: alone, on broken code, and side by side. */
export async function examineChecks(request: ScratchRequest): Promise<Examination[]> {
  const { root, config, signal, progress } = request;
  const { commands } = config.verify;
  const further: Examination[] = [];
  const alone = await check('checks', () => {
    if (commands.length === 0) throw new KelixError('there are none. Set [verify] commands in .kelix/kelix.toml.');
    progress?.begin('your commit on a clean checkout');
    return withScratchCopy(request, 'doctor', async ({ workspace, snapshot }) => {
      const { repository, logFolder } = workspace;
      const run = (one: CheckJob) => runChecks(one, { workspace, signal, onProgress: progress?.update });
      const commit = await repository.source.head();
      const job = await checkJobFor(repository, config, { commit, snapshot, commands, log: 'baseline.log' });
      const baseline = await run(job);
      if (baseline.failure) {
        const explanation = await explainFailure(repository.source, config, baseline.failure, join(logFolder, job.log));
        throw new KelixError(`on a clean checkout ${inBrief(explanation)}`);
      }
      progress?.begin('that broken code fails');
      const warning = await runCanary({ commit, snapshot, commands, baseline }, workspace, run);
      progress?.begin('whether the checks can run side by side, and on single files');
      further.push(await check('parallel', () => examineSideBySide({ root, config, job, baseline, check: run })));
      const { test_files: testFiles } = config.verify;
      if (testFiles)
        further.push(
          await check('test files', () => examineTestFiles({ workspace, testFiles, commit, snapshot, check: run })),
        );
      return describePassed(commands, baseline.tests?.failed ?? [], warning);
    });
  }).finally(progress?.end);
  return [alone, ...further];
}

function describePassed(commands: string[], failed: string[], warning: string | undefined): Result {
  const known = failed.length ? `, but for ${count(failed.length, 'known failure')} (${some(failed)})` : '';
  const passed = `setup and ${count(commands.length, 'check')} pass on a clean checkout${known}`;
  return warning ? warn(`${passed}. ${warning}`) : ok(passed);
}
