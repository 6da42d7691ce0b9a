import { posix } from 'node:path';
import { type CheckJob, type CheckReport, type CheckRequest, checkJobFor } from '../checks/job.ts';
import type { Workspace } from '../checks/workspace.ts';
import { column, ECOSYSTEMS } from '../config/ecosystems/table.ts';
import { matcher } from '../util/glob.ts';
import { count } from '../util/text.ts';
import { filesOf, findCheckScripts } from './rules/scripts.ts';
import { isRunnerConfig, isTestFile } from './rules/test-files.ts';

const BROKEN = { bytes: Buffer.from(')(] Kelix broke this file, to see whether the checks notice.\n') };
const NOT_OWN = /(^|\/)(\.(?!\.\/)[^/]+|node_modules|vendor|third_party|buildSrc)\/|(^|\/)\.[^/]+$|\.config\.\w+$/;

/**
 * Whether the checks notice anything: they run once with every source file broken, and once with every test file
 * broken, since a check that only compiles the code notices the first. Gives a warning if they pass either time.
 */
export async function runCanary(
  {
    commit,
    snapshot,
    commands,
    baseline,
  }: Required<Pick<CheckRequest, 'commit' | 'snapshot' | 'commands' | 'baseline'>>,
  { repository, launcher }: Workspace,
  check: (job: CheckJob) => Promise<CheckReport>,
): Promise<string | undefined> {
  const { config } = launcher;
  // Breaking what runs the tests would turn the checks red whatever they test.
  const tooling = (await findCheckScripts([...commands, ...(config.worktree.setup ?? [])], filesOf(repository, commit)))
    .files;
  const isManifest = matcher(column('manifests'));
  const code = [...(await repository.entries(commit, ['.']))]
    .filter(([path, { mode }]) => mode.startsWith('100') && ECOSYSTEMS.some(({ sources }) => sources?.test(path)))
    .map(([path]) => path)
    .filter((path) => !NOT_OWN.test(path) && !isRunnerConfig(path) && !isManifest(posix.basename(path)));
  const stillPass = async (paths: string[]) => {
    const files = new Map(paths.map((path) => [path, BROKEN]));
    const broken = await repository.commit({ parents: [commit], message: 'canary', files });
    const request = { commit: broken, commands, snapshot, log: 'canary.log', baseline };
    const job = await checkJobFor(repository, config, request);
    return !(await check({ ...job, retries: 0, setup: { ...job.setup, mayFail: true } })).failure;
  };
  const advice = 'so "verified" says little here. Put your tests into [verify] commands.';
  const sources = code.filter((path) => !isTestFile(path) && !tooling.has(path));
  if (sources.length && (await stillPass(sources)))
    return `The checks still pass with ${all(sources, 'source file')} broken. They test nothing of this code, ${advice}`;
  const tests = code.filter((path) => isTestFile(path));
  if (tests.length && (await stillPass(tests)))
    return `The checks still pass with ${all(tests, 'test file')} broken. They run none of your tests, ${advice}`;
  return undefined;
}

const all = (paths: string[], noun: string) => (paths.length > 1 ? `all ${count(paths.length, noun)}` : paths[0]);
