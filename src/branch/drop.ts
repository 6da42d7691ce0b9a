import { ancestorsOf, type Backlog, keyOf, type Task } from '../backlog/task.ts';
import type { Repository } from '../git/repository.ts';
import { KelixError } from '../util/errors.ts';
import { short } from '../util/text.ts';
import { keysOf, type OwnCommit } from './own-commits.ts';
import type { Restacker, Stack } from './restack.ts';

/** The branch without a task. */
export interface Without {
  stack: Stack;
  dropped: OwnCommit[];
  /** The other tasks that had to go, each with why, by key. */
  needing: Map<string, string>;
}

interface DropParts {
  repository: Repository;
  restacker: Restacker;
  backlog: Backlog;
  commits: OwnCommit[];
}

/** Takes a task's commits out, and then those of every task that turns out to need them. It moves no branch. */
export async function without(task: Task, parts: DropParts): Promise<Without> {
  const { restacker, commits } = parts;
  const needing = new Map<string, string>();
  for (;;) {
    const dropped = withDependents(task, needing, parts);
    const start = commits.findIndex((one) => dropped.includes(one));
    const base = await parts.repository.resolve(`${commits[start]?.commit}^`);
    const rest = commits.slice(start).filter((one) => !dropped.includes(one) && !one.isRecords);
    await requireNoMergeOf(task, commits[start]?.commit ?? '', rest, parts);
    const stack = await restacker.onto(base ?? '', rest);
    if ('tip' in stack) return { stack, dropped, needing };
    const { landing } = commits.find(({ commit }) => commit === stack.misfit) ?? {};
    if (!landing)
      throw new KelixError(
        `your commit ${short(stack.misfit)} needs ${task.id}: without that ${stack.reason}. Nothing was changed.`,
        1,
      );
    needing.set(landing.task.key, `without it ${stack.reason}`);
  }
}

/** The commits that go. It adds to `needing` the tasks that share one of them, or depend on a task that does. */
function withDependents(task: Task, needing: Map<string, string>, { backlog, commits }: DropParts): OwnCommit[] {
  const isBelow = (one: Task, above: Task) => ancestorsOf(backlog, one).some(({ id }) => id === above.id);
  const isFamily = (other: Task) => other.id === task.id || isBelow(other, task) || isBelow(task, other);
  for (;;) {
    const going = new Set([keyOf(task), ...needing.keys()]);
    const dropped = commits.filter((one) => keysOf(one).some((key) => going.has(key)));
    const shared = new Set(dropped.flatMap(keysOf));
    const ids = new Set(backlog.tasks.filter((other) => shared.has(keyOf(other))).map(({ id }) => id));
    const whyOf = (other: Task) => {
      if (other.deps.some((dep) => ids.has(dep))) return `it depends on ${other.deps.find((dep) => ids.has(dep))}`;
      const isParent = backlog.tasks.some(({ parent }) => parent === other.id);
      return shared.has(keyOf(other)) && !isParent && !isFamily(other) ? 'they landed as one commit' : undefined;
    };
    const hasCommit = (other: Task) => commits.some((one) => keysOf(one).includes(keyOf(other)));
    const next = backlog.tasks.find(
      (other) => !going.has(keyOf(other)) && !isBelow(other, task) && hasCommit(other) && whyOf(other),
    );
    if (!next) return dropped;
    needing.set(keyOf(next), whyOf(next) ?? '');
  }
}

/** The other side of a merge cannot be rewritten, and may hold other people's commits. */
async function requireNoMergeOf(
  task: Task,
  dropped: string,
  commits: OwnCommit[],
  { repository }: DropParts,
): Promise<void> {
  for (const { commit, merges } of commits)
    for (const parent of merges)
      if (await repository.isAncestor(dropped, parent))
        throw new KelixError(
          `the merge ${short(commit)} brought in commits that build on ${task.id}. Nothing was changed. Undo it on the run branch with \`git revert ${short(dropped)}\`.`,
          1,
        );
}
