import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { eventually, isRunning, project, todo } from './project.ts';

const realGit = execFileSync('sh', ['-c', 'command -v git'], { encoding: 'utf8' }).trim();

export const TASKS = ['T1', 'T2', 'T3', 'T4', 'T5'];

// Each task writes out/<id>. T1 and T4 also append to one file, and T3 is refused for editing the check.
const BACKLOG = `${todo('T1', 'T2', 'T3')}- [ ] T4: make T4 | deps: T1\n${todo('T5')}`;
const AGENT = `case $ID in
T1 | T4) grep -q $ID shared || echo $ID >>shared;;
T3) grep -q T3 verify.sh || echo "# T3" >>verify.sh;;
esac; solve`;

/** `base` and `runs` are the branches, the oldest run first. Each keeps its identity through a rename. */
export function world() {
  const p = project({
    backlog: BACKLOG,
    agent: AGENT,
    files: { shared: 'start\n' },
    config: '[loop]\nmax_attempts = 1\n',
  });
  const w = Object.assign(p, { origin: `${p.scratch}/origin`, base: { name: 'main' }, runs: [], names: 0 });
  p.git('init', '-q', '--bare', w.origin);
  p.git('remote', 'add', 'origin', w.origin);
  p.git('push', '-qu', 'origin', 'main');
  // So that there are commits to amend or reset which are not the root.
  for (let i = 0; i < 2; i++) OWNER.commit(checkout(w, p.root), {});
  return w;
}

// Git is detached from Kelix, so calls that are under way outlive it. Each leaves its pid to be waited for.
const fusedGit = (counted, n) => `echo $$ >>"$SPY/git-pids"
${realGit} "$@"; code=$?
case " $* " in ${counted})
  echo >>"$SPY/git-calls"
  [ $(wc -l <"$SPY/git-calls") -ge ${n} ] && mv "$SPY/fuse" "$SPY/blown" 2>/dev/null && kill -9 "$(cat "$SPY/blown")";;
esac
exit $code`;
const MOVES = '*" update-ref "* | *" fetch "* | *" push "* | *" merge "*';

async function killed(w, args, counted, n) {
  for (const name of ['git-pids', 'git-calls']) w.write(`${w.spy}/${name}`, '');
  w.install('git', fusedGit(counted, n));
  const child = w.start(args);
  w.write(`${w.spy}/fuse`, String(child.pid));
  const result = await child.ended;
  fs.rmSync(`${w.spy}/fuse`, { force: true });
  const lastCalls = () => w.read(`${w.spy}/git-pids`).split('\n').filter(Boolean).slice(-8);
  await eventually(() => !lastCalls().some(isRunning));
  fs.rmSync(`${w.scratch}/bin/git`);
  return result;
}

/**
 * `{ kelix: 'merge --squash' }`. `kill: n` ends it after its n-th git call, and `killAtMove: n` after the n-th that can
 * move a ref. With `away: true` the owner switches to another branch first, and back afterwards.
 */
export async function kelixStep(w, { kelix, kill, killAtMove, away }) {
  const args = kelix.split(' ');
  if (away) w.git('switch', '-qc', 'side');
  const fuse = kill ?? killAtMove;
  const result = await (fuse ? killed(w, args, kill ? '*' : MOVES, fuse) : w.start(args).ended);
  if (away) {
    w.git('switch', '-q', w.base.name);
    w.git('branch', '-D', 'side');
  }
  return result;
}

/** The owner's hands in one worktree. Each file that they add has a content of its own. */
function checkout(w, folder) {
  const git = (...args) => w.git('-C', folder, ...args);
  const add = (path, text) => {
    w.write(`${folder}/${path}`, text);
    git('add', path);
  };
  return { w, git, add, addOwnFile: () => add(`mine/${++w.names}`, `the owner's file ${w.names}\n`) };
}

/** `{ owner: 'commit' }` works on the base, and with `on: 'run'` on the newest run's branch. */
const OWNER = {
  /** Harmless, or with `conflicts: true` at odds with T1 and T4, or with `redWith: 'T2'` red beside that task. */
  commit({ w, git, add, addOwnFile }, { conflicts, redWith }) {
    addOwnFile();
    if (conflicts) add('shared', `${git('show', 'HEAD:shared')}\nthe owner's line ${w.names}\n`);
    if (redWith) add(`tests/${redWith}.test.sh`, `test ! -e out/${redWith} || { echo "FAIL ${redWith}"; exit 1; }\n`);
    git('commit', '-qm', `the owner's commit ${w.names}`);
  },
  amend({ git, addOwnFile }) {
    git('rev-parse', '--verify', 'HEAD^');
    addOwnFile();
    git('commit', '-q', '--amend', '--no-edit');
  },
  reset: ({ git }) => git('reset', '-q', '--keep', 'HEAD^'),
  rename({ w, git }, { on }) {
    const [branch, name] = on === 'run' ? [w.runs.at(-1), `night-${++w.names}`] : [w.base, `trunk-${++w.names}`];
    git('branch', '-m', name);
    branch.name = name;
  },
  /** Takes the run branch into the base, or with `task` that task's pushed branch. `squash: true` squashes it. */
  merge({ w, git }, { task, squash }) {
    const pushed = () => git('branch', '-r', '--format=%(refname)', '--list', `origin/kelix/task-${task}-*`);
    const from = task ? pushed().split('\n').at(-1) : w.runs.at(-1).name;
    // Git will not merge over the ticks that Kelix left uncommitted.
    git('add', '.kelix');
    if (git('diff', '--cached', '--name-only')) git('commit', '-qm', "Kelix's files");
    try {
      git('merge', '-q', squash ? '--squash' : '--no-edit', from);
      if (squash) git('commit', '-qm', 'squashed');
    } catch (error) {
      git('reset', '-q', '--merge');
      throw error;
    }
  },
  // The rest are for `on: 'run'`.
  rebase: ({ w, git }) => git('rebase', '-q', w.base.name),
  revert: ({ git }, { task }) =>
    git('revert', '--no-edit', git('log', '-1', '--format=%H', '--diff-filter=A', '--', `out/${task}`)),
  /** Merges the base, and puts a file of the owner's into the merge commit. */
  mend({ w, git, addOwnFile }) {
    git('merge', '-q', '--no-ff', '--no-commit', w.base.name);
    addOwnFile();
    git('commit', '-qm', 'merge the base, and mend');
  },
};

/** Returns what git said if the step had to be given up. */
export function ownerStep(w, step) {
  // A worktree of its own spares the owner's uncommitted backlog, and removing it aborts whatever conflicted.
  const folder = step.on === 'run' ? `${w.scratch}/look` : w.root;
  if (step.on === 'run') w.git('worktree', 'add', '-q', folder, w.runs.at(-1).name);
  try {
    OWNER[step.owner](checkout(w, folder), step);
    return '';
  } catch (error) {
    if (!error.status) throw error;
    return `Aborted: ${`${error.stdout}${error.stderr}`.match(/^(CONFLICT|error|fatal|nothing).*/m)?.[0] ?? error.message}`;
  } finally {
    if (step.on === 'run') w.git('worktree', 'remove', '--force', folder);
  }
}
