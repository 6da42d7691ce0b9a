import { execFileSync, spawnSync } from 'node:child_process';
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { program } from 'commander';
import { stringify } from 'smol-toml';
import { eventsOf, type IterationEnded } from '../src/state/events.ts';
import { newestRun } from '../src/state/journal.ts';
import { writeFile } from '../src/util/files.ts';
import { oneLine, percent, short } from '../src/util/text.ts';

program
  .name('npm run replay --')
  .description("Takes a repository's real commits through the gate, one task each, and counts the verdicts.")
  .argument('<repository>', 'a path or a URL')
  .requiredOption('--check <command...>', 'its checks')
  .option('--setup <command...>', 'its setup (default: what Kelix detects)')
  .option('--keep <path...>', 'its build caches')
  .option('--commits <n>', 'how many, along the first parents', '30')
  .option('--to <revision>', 'the last of them', 'HEAD')
  .parse();
const options = program.opts<{ check: string[]; setup?: string[]; keep?: string[]; commits: string; to: string }>();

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
  const commits = git('rev-list', '--first-parent', '--reverse', `-${options.commits}`, options.to).split('\n');
  git('switch', '-qc', 'replay', `${commits[0]}^`);
  git('config', 'user.name', 'Replay');
  git('config', 'user.email', 'replay@localhost');
  writeFile(join(checkout, '.git/info/exclude'), '.kelix/\n');
  const config = {
    agent: { adapter: 'cmd', command: `sh -ec '${AGENT}'` },
    loop: { circuit_breaker_threshold: 1, max_iterations: commits.length },
    verify: { commands: options.check, keep: options.keep },
    worktree: { setup: options.setup },
    memory: { enabled: false, distill_skills: false },
  };
  writeFile(join(checkout, '.kelix/kelix.toml'), stringify(config));
  return commits;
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
function verdictOf({ commit, flags = [], proof, outcome, checks = [] }: IterationEnded): string {
  if (commit) return flags.length ? 'flagged' : (proof?.state ?? 'unmeasured');
  if (outcome !== 'refused') return outcome;
  return checks.some(({ exitCode }) => exitCode) ? 'red' : 'refused';
}

const verdicts: string[] = [];
for (let left = setUp(); left.length; ) {
  const ended = night(left);
  for (const one of ended) {
    const verdict = verdictOf(one);
    const why = one.commit ? one.flags?.join('; ') : one.reason;
    const subject = oneLine(git('log', '-1', '--format=%s', one.task.id), 60);
    console.log(`${short(one.task.id)} ${verdict.padEnd(10)} ${subject}${why ? `\n        ${oneLine(why)}` : ''}`);
    verdicts.push(verdict);
  }
  // The owner takes what did not land by hand, so that the next commit has its real parent.
  git('reset', '-q', '--hard', left[ended.length - 1] ?? '');
  left = left.slice(ended.length);
}
for (const verdict of new Set(verdicts.toSorted())) {
  const times = verdicts.filter((one) => one === verdict).length;
  console.log(`${verdict}: ${times} of ${verdicts.length} (${percent(times, verdicts.length)})`);
}
