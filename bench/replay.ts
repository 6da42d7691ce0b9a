import { execFileSync, spawnSync } from 'node:child_process';
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { program } from 'commander';
import { stringify } from 'smol-toml';
import { numbered } from '../src/config/paths.ts';
import { isSource, kindOf } from '../src/evidence/rules/test-files.ts';
import { eventsOf, type IterationEnded } from '../src/state/events.ts';
import { newestRun } from '../src/state/journal.ts';
import { namesIn, writeFile } from '../src/util/files.ts';
import { duration, oneLine, percent, short } from '../src/util/text.ts';

program
  .name('npm run replay --')
  .description("Takes a repository's real commits through the gate, one task each, and counts the verdicts.")
  .argument('<repository>', 'a path or a URL')
  .requiredOption('--check <command...>', 'its checks')
  .option('--setup <command...>', 'its setup (default: what Kelix detects)')
  .option('--keep <path...>', 'its build caches')
  .option('--test-files <command>', 'its verify.test_files')
  .option('--mutants <n>', 'its verify.mutants', Number)
  .option('--with-tests', 'only commits that change both source and tests')
  .option('--commits <n>', 'how many, along the first parents', '30')
  .option('--to <revision>', 'the last of them', 'HEAD')
  .parse();
const options = program.opts<{
  check: string[];
  setup?: string[];
  keep?: string[];
  testFiles?: string;
  mutants?: number;
  withTests?: boolean;
  commits: string;
  to: string;
}>();

const root = realpathSync(mkdtempSync(join(tmpdir(), 'kelix-replay-')));
process.on('exit', () => rmSync(root, { recursive: true, force: true }));
const checkout = join(root, 'repo');
const git = (...args: string[]) => execFileSync('git', args, { cwd: checkout, encoding: 'utf8' }).trim();

// A task's id is its commit's.
const AGENT = `cat >/dev/null
git update-index -q --refresh
git read-tree -m -u "$KELIX_TASK_ID^" "$KELIX_TASK_ID"
sed "s/\\[ \\] $KELIX_TASK_ID/[x] $KELIX_TASK_ID/" .kelix/backlog.md >.kelix/new && mv .kelix/new .kelix/backlog.md`;

function setUp(): string[] {
  execFileSync('git', ['clone', '-q', program.args[0] ?? '', checkout]);
  const commits: string[] = [];
  for (const commit of git('rev-list', '--first-parent', '--min-parents=1', options.to).split('\n'))
    if (commits.length < Number(options.commits) && (!options.withTests || hasTests(commit))) commits.unshift(commit);
  git('switch', '-qc', 'replay', `${commits[0]}^`);
  git('config', 'user.name', 'Replay');
  git('config', 'user.email', 'replay@localhost');
  writeFile(join(checkout, '.git/info/exclude'), '.kelix/\n');
  const config = {
    agent: { adapter: 'cmd', command: `sh -ec '${AGENT}'` },
    loop: { circuit_breaker_threshold: 1, max_iterations: commits.length },
    verify: { commands: options.check, keep: options.keep, test_files: options.testFiles, mutants: options.mutants },
    worktree: { setup: options.setup },
    memory: { enabled: false, distill_skills: false },
  };
  writeFile(join(checkout, '.kelix/kelix.toml'), stringify(config));
  return commits;
}

function hasTests(commit: string): boolean {
  const sources = git('diff', '--name-only', `${commit}^`, commit).split('\n').filter(isSource);
  return ['code', 'test'].every((kind) => sources.some((path) => kindOf(path) === kind));
}

/** Runs a night, up to the first commit that does not land. */
function night(commits: string[]): IterationEnded[] {
  const tasks = commits.map((commit) => `- [ ] ${commit}: replay it | by: owner\n`);
  writeFile(join(checkout, '.kelix/backlog.md'), tasks.join(''));
  const env = { ...process.env, XDG_STATE_HOME: join(root, 'state') };
  const ran = spawnSync(process.execPath, [resolve('dist/kelix.cjs'), 'run', '--fresh'], { cwd: checkout, env });
  const ended = eventsOf(newestRun(checkout)?.events ?? [], 'iteration_ended');
  if (ended[0]?.task.id !== commits[0]) throw new Error(`the night did nothing:\n${ran.stdout}${ran.stderr}`);
  return ended;
}

/** A commit that fails its own checks, or changes nothing, tells nothing of the rules. */
function verdictOf({ commit, flags = [], outcome, checks = [] }: IterationEnded): string {
  if (commit) return flags.length ? 'flagged' : 'landed';
  if (outcome !== 'refused') return outcome;
  return checks.some(({ exitCode }) => exitCode) ? 'red' : 'refused';
}

/** Each round of an iteration has a log of its own. */
const roundsOf = ({ iteration }: IterationEnded): string[] =>
  namesIn(newestRun(checkout)?.folder ?? '').filter(
    (name) => name.endsWith(`-${numbered(iteration)}.log`) && !name.startsWith('iter'),
  );

function describe(one: IterationEnded): string {
  const { tried = 0, survived = [] } = one.findings?.mutants ?? {};
  const subject = oneLine(git('log', '-1', '--format=%s', one.task.id), 60);
  const codeAt = (path: string, line: number) => git('show', `${one.task.id}:${path}`).split('\n')[line - 1] ?? '';
  return [
    `${short(one.task.id)} ${verdictOf(one).padEnd(10)} ${(one.proof?.state ?? '').padEnd(10)} ${tried - survived.length}/${tried} caught  ${subject}`,
    ...(one.commit ? (one.flags ?? []) : [one.reason]).map((text) => oneLine(text)),
    ...survived.map(({ path, line, fault }) => `${path}:${line}: ${fault}: ${oneLine(codeAt(path, line), 120)}`),
  ].join('\n        ');
}

const results: { ended: IterationEnded; rounds: string[] }[] = [];
for (let left = setUp(); left.length; ) {
  // The owner takes by hand what did not land or is left out, so that each commit has its real parent.
  git('reset', '-q', '--hard', `${left[0]}^`);
  const all = night(options.withTests ? left.slice(0, 1) : left);
  for (const ended of all) {
    console.log(describe(ended));
    results.push({ ended, rounds: roundsOf(ended) });
  }
  left = left.slice(all.length);
}

type Result = (typeof results)[number];
function tell(what: string, holds: (one: Result) => unknown, among = results): void {
  const times = among.filter(holds).length;
  console.log(`${what}: ${times} of ${among.length} (${percent(times, among.length)})`);
}
for (const verdict of new Set(results.map(({ ended }) => verdictOf(ended)).sort()))
  tell(verdict, ({ ended }) => verdictOf(ended) === verdict);
tell('proven', ({ ended }) => ended.proof?.state === 'proven');
tell('with a survivor', ({ ended }) => ended.findings?.mutants.survived.length);
const mean = (of: (one: Result) => number) => results.reduce((sum, one) => sum + of(one), 0) / results.length;
console.log(
  `for each commit: ${mean(({ rounds }) => rounds.length).toFixed(1)} rounds, ${duration(mean(({ ended }) => ended.durationMs))}`,
);
