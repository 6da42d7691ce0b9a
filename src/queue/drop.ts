import { type Backlog, keyOf, type Task } from '../backlog/task.ts';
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

interface Parts {
  repository: Repository;
  restacker: Restacker;
  backlog: Backlog;
  commits: OwnCommit[];
}

/** Takes a task's commits out, and then those of every task that turns out to need them. It moves no branch. */
export async function without(task: Task, parts: Parts): Promise<Without> {
  const { restacker, commits } = parts;
  const needing = new Map<string, string>();
  for (;;) {
    const dropped = withDependents(task, needing, parts);
    const start = commits.findIndex((one) => dropped.includes(one));
    const base = await parts.repository.resolve(`${commits[start]?.commit}^`);
    const rest = commits.slice(start).filter((one) => !dropped.includes(one) && !one.isRecords);
    const stack = await restacker.onto(base ?? '', await withoutMergesOf(commits[start]?.commit ?? '', rest, parts));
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
function withDependents(task: Task, needing: Map<string, string>, { backlog, commits }: Parts): OwnCommit[] {
  const isFamily = (other: Task) => other.id === task.id || other.parent === task.id || other.id === task.parent;
  for (;;) {
    const going = new Set([keyOf(task), ...needing.keys()]);
    const dropped = commits.filter((one) => keysOf(one).some((key) => going.has(key)));
    const shared = new Set(dropped.flatMap(keysOf));
    const ids = new Set(backlog.tasks.filter((other) => shared.has(keyOf(other))).map(({ id }) => id));
    const whyOf = (other: Task) => {
      if (other.deps.some((dep) => ids.has(dep))) return `it depends on ${other.deps.find((dep) => ids.has(dep))}`;
      const isParent = dropped.some(({ landing }) => landing?.task.parentKey === keyOf(other));
      return shared.has(keyOf(other)) && !isParent && !isFamily(other) ? 'they landed as one commit' : undefined;
    };
    const hasCommit = (other: Task) => commits.some((one) => keysOf(one).includes(keyOf(other)));
    const next = backlog.tasks.find(
      (other) => !going.has(keyOf(other)) && other.parent !== task.id && hasCommit(other) && whyOf(other),
    );
    if (!next) return dropped;
    needing.set(keyOf(next), whyOf(next) ?? '');
  }
}

/** A merge would keep the dropped commit in the history if its other side has it. */
async function withoutMergesOf(dropped: string, commits: OwnCommit[], { repository }: Parts): Promise<OwnCommit[]> {
  const picks: OwnCommit[] = [];
  for (const pick of commits) {
    const holds = await Promise.all(pick.merges.map((parent) => repository.isAncestor(dropped, parent)));
    picks.push({ ...pick, merges: pick.merges.filter((_, at) => !holds[at]) });
  }
  return picks;
}
