import { posix } from 'node:path';
import { type CheckJob, type CheckReport, checkJobFor } from '../../../checks/job.ts';
import type { Workspace } from '../../../checks/workspace.ts';
import { runningOnly } from '../../../evidence/mutants/plan.ts';
import { hasTestName, isSource, isTestFile } from '../../../evidence/rules/test-files.ts';
import { gist } from '../../../util/excerpt.ts';
import { indent } from '../../../util/text.ts';
import { ok, type Result, warn } from './result.ts';

interface Trial {
  workspace: Workspace;
  /** `verify.test_files` */
  testFiles: string;
  commit: string;
  snapshot: string;
  check: (job: CheckJob) => Promise<CheckReport>;
}

const BROKEN = { bytes: Buffer.from(')(] Kelix broke this file, to see whether verify.test_files runs it.\n') };
const NOT_OWN = /(^|\/)(\.[^/]+|node_modules|vendor|fixtures?|testdata)\//;
const FIX = 'Mend [verify] test_files in .kelix/kelix.toml, or remove it, so that mutants meet all the checks.';

/** Tries `verify.test_files` on one test file: it has to pass, and to fail once that file is broken. */
export async function examineTestFiles({ workspace, testFiles, commit, snapshot, check }: Trial): Promise<Result> {
  const { repository, launcher } = workspace;
  const path = typicalTest([...(await repository.entries(commit, ['.'])).keys()]);
  if (!path) return ok('there is no test file yet to try verify.test_files on');
  const command = runningOnly(testFiles, [path]);
  const failureOn = async (one: string, log: string) => {
    const job = await checkJobFor(repository, launcher.config, { commit: one, snapshot, commands: [command], log });
    return (await check({ ...job, junit: [], known: [], retries: 0 })).failure;
  };
  const failure = await failureOn(commit, 'test-files.log');
  if (failure) return warn(`on a clean checkout ${failure.reason}\n${indent(gist(failure.output, 3))}\n${FIX}`);
  const broken = await repository.commit({ parents: [commit], message: 'broken', files: new Map([[path, BROKEN]]) });
  return (await failureOn(broken, 'test-files-broken.log'))
    ? ok(`verify.test_files passes on ${path}, and fails with that file broken`)
    : warn(`\`${command}\` still passes with ${path} broken, so it does not run that file. ${FIX}`);
}

/** One from the folder that has the most, since a few may be for another runner. */
function typicalTest(paths: string[]): string | undefined {
  const tests = paths.filter((path) => isSource(path) && isTestFile(path, 'by-name') && !NOT_OWN.test(path));
  const folders = new Map<string, string[]>();
  for (const path of tests.some(hasTestName) ? tests.filter(hasTestName) : tests)
    folders.set(posix.dirname(path), [...(folders.get(posix.dirname(path)) ?? []), path]);
  return [...folders.values()].sort((a, b) => b.length - a.length)[0]?.[0];
}
