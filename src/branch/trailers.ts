import { keyOf, type NewTask } from '../backlog/task.ts';
import type { Repository } from '../git/repository.ts';
import { scrub } from '../secrets/secrets.ts';
import type { RunState } from '../state/state.ts';
import { oneLine } from '../util/text.ts';
import { wordCommit } from './wording.ts';

interface RunCommit {
  run: Pick<RunState, 'id' | 'baseBranch'>;
  /** The project's folder in a monorepo, and else empty. */
  project: string;
  /** `[git] message` */
  setting: string;
  checks: string[];
}

interface TaskCommit extends RunCommit {
  iteration: number;
  task: NewTask;
  finishes: NewTask[];
  /** What the agent wrote in its own commit. */
  agents?: string;
}

/** The trailers say what the commit served and finished, so that git alone can tell what is done. */
export function taskMessage(commit: TaskCommit): string {
  const { iteration, task, finishes, setting, agents } = commit;
  const finished = finishes.map((one) => `${one.id} ${keyOf(one)}`);
  const title = task.notes.revise ? `${task.title} (revised)` : task.title;
  return message(wordCommit(setting, { id: task.id, title }, agents), [
    ...runTrailers(commit),
    `Task: ${task.id}`,
    `Key: ${keyOf(task)}`,
    `Iteration: ${iteration}`,
    ...checkTrailers(commit.checks),
    ...(finished.length ? finished : ['nothing']).map((what) => `Finishes: ${what}`),
  ]);
}

export const recordsMessage = (commit: RunCommit, withBacklog: boolean): string =>
  message(wordCommit(commit.setting, { id: 'kelix', title: "update the backlog and Kelix's notes" }), [
    ...runTrailers(commit),
    `Records: ${withBacklog ? 'backlog' : 'notes'}`,
    ...checkTrailers(commit.checks),
  ]);

const runTrailers = ({ run, project }: RunCommit) => [
  `Run: ${run.id}`,
  ...(run.baseBranch ? [`Base: ${run.baseBranch}`] : []),
  ...(project ? [`Project: ${project}`] : []),
];

const checkTrailers = (checks: string[]) => (checks.length ? checks : ['none']).map((one) => `Checks: ${scrub(one)}`);

function message(text: string, trailers: string[]): string {
  // git takes only the last paragraph for trailers.
  const gap = /\n(\n[\w-]+: .+)+$/.test(text) ? '\n' : '\n\n';
  return text + gap + trailers.map((trailer) => `Kelix-${oneLine(trailer)}`).join('\n');
}

/** What a commit's message says. After a squash, one message may speak for several iterations. */
export interface CommitInfo {
  id: string;
  parents: string[];
  subject: string;
  runs: string[];
  iterations: number[];
  /** The branch that its run started from, and the task that it served. */
  base?: string;
  task?: { id: string; key: string };
  isVerified: boolean;
  /** Task keys. */
  finishes: string[];
  isRecords: boolean;
  holdsBacklog: boolean;
  /** The commits that it reverts. */
  reverts: string[];
  /** A later commit of the same list reverts it. */
  reverted: boolean;
}

/** The commits that `git log` lists for these arguments, newest first. Other projects' are left out, or with `all` say nothing. */
export async function readCommits(repository: Repository, revisions: string[], others?: 'all'): Promise<CommitInfo[]> {
  const format = ['--no-show-signature', '--topo-order', '-z', '--format=%H %P%n%B'];
  const { text } = await repository.git(['log', ...format, ...revisions], { accept: [128] });
  const commits = text
    .split('\0')
    .flatMap((entry) => (isOfProject(entry, repository.prefix) ? entry : others ? entry.split('\n', 2).join('\n') : ''))
    .filter(Boolean)
    .map((entry) => {
      const all = (pattern: RegExp) => entry.match(pattern) ?? [];
      const [ids = '', subject = ''] = entry.split('\n', 2);
      const [id = '', ...parents] = ids.trim().split(' ');
      const [task, key] = [/(?<=^Kelix-Task: ).+/m, /(?<=^Kelix-Key: )\w+/m].map((pattern) => pattern.exec(entry)?.[0]);
      return {
        id,
        parents,
        subject,
        runs: all(/(?<=^ *Kelix-Run: )\S+/gm),
        iterations: all(/(?<=^ *Kelix-Iteration: )\d+/gm).map(Number),
        base: all(/(?<=^Kelix-Base: )\S+/m)[0],
        // Format 1 has no key, but always has the title as its subject.
        task: task ? { id: task, key: key ?? keyOf({ id: task, title: subject.slice(task.length + 2) }) } : undefined,
        isVerified: !/^Kelix-Checks: none$/m.test(entry),
        finishes: all(/(?<=^ *Kelix-Finishes: \S+ )[0-9a-f]+$/gm),
        holdsBacklog: /^ *Kelix-Records: backlog$/m.test(entry),
        isRecords: /^ *Kelix-Records: /m.test(entry),
        reverts: all(/(?<=^This reverts commit )[0-9a-f]{40,}/gm),
        reverted: false,
      };
    });
  for (const [at, commit] of commits.entries())
    if (!commit.reverted)
      for (const target of revertedBy(commit, commits.slice(at + 1)))
        for (const one of [target, ...broughtBy(target, commits)]) one.reverted = true;
  return commits;
}

/** The commits that only a merge brought in. */
function broughtBy({ parents }: CommitInfo, commits: CommitInfo[]): CommitInfo[] {
  const [mine, theirs] = [new Set(parents.slice(0, 1)), new Set(parents.slice(1))];
  // Each commit comes before its parents.
  for (const one of theirs.size ? commits : [])
    for (const side of [mine, theirs]) if (side.has(one.id)) for (const parent of one.parents) side.add(parent);
  return commits.filter(({ id }) => theirs.has(id) && !mine.has(id));
}

const isOfProject = (message: string, prefix: string): boolean =>
  !/^ *Kelix-(Task|Records): /m.test(message) ||
  (/^ *Kelix-Project: (.*)/m.exec(message)?.[1] ?? '') === oneLine(prefix);

/** After a rebase a revert names an id that is gone, and only its subject tells what it undid. */
function revertedBy({ reverts, subject }: CommitInfo, earlier: CommitInfo[]): CommitInfo[] {
  if (reverts.length === 0) return [];
  const named = earlier.filter(({ id }) => reverts.includes(id));
  const undone = /^Revert "(.*)"$/.exec(subject)?.[1] ?? subject.replace(/^Reapply /, 'Revert ');
  return named.length ? named : earlier.filter((other) => other.subject === undone).slice(0, 1);
}
