import { keyOf } from '../../backlog/task.ts';
import { keysOf, type OwnCommit, ownCommits } from '../../queue/own-commits.ts';
import type { Restacker } from '../../queue/restack.ts';
import { readCommits } from '../../state/branch/trailers.ts';
import type { EventOf } from '../../state/events.ts';
import { fileName } from '../../util/text.ts';
import type { OpenRun } from '../morning/open-run.ts';

/** A branch to push. */
export type Head = Omit<EventOf<'pushed'>, 'type' | 'v' | 'at'> & { title: string };

/** A task with its subtasks and revisions. */
interface Group {
  key: string;
  id: string;
  title: string;
  commits: OwnCommit[];
}

interface Built {
  head: Head;
  /** Its commits, and those of the branches below it. */
  holds: Set<OwnCommit>;
  /** It descends from what was pushed before. */
  isKept: boolean;
}

const iterationOf = ({ landing }: OwnCommit) => landing?.iteration ?? 0;

/** Makes a checked branch for each task: on the base if it can stand there, and else on the task that it needs. */
export class TaskHeads {
  readonly #run: OpenRun;
  readonly #restacker: Restacker;
  readonly #base: string;
  readonly #pushed: Map<string, Omit<Head, 'title'>>;
  readonly #built = new Map<Group, Built>();
  #commits: OwnCommit[] = [];

  constructor(run: OpenRun, restacker: Restacker, base: string, pushed: Omit<Head, 'title'>[]) {
    this.#run = run;
    this.#restacker = restacker;
    this.#base = base;
    this.#pushed = new Map(pushed.map((head) => [head.branch, head]));
  }

  async build(): Promise<{ heads: Head[]; problems: string[] }> {
    this.#commits = await this.#unmergedCommits();
    const problems: string[] = [];
    for (const group of this.#groups()) {
      const built = (await this.#extend(group)) ?? (await this.#stack(group));
      if (typeof built === 'string')
        problems.push(
          `${group.id} gets no branch of its own, since there ${built}. \`kelix pr\` sends the run as a whole.`,
        );
      else this.#built.set(group, built);
    }
    return { heads: [...this.#built.values()].map(({ head }) => head), problems };
  }

  /** Without those that have reached the base through an earlier pull request. */
  async #unmergedCommits(): Promise<OwnCommit[]> {
    const { repository, journal, backlog } = this.#run;
    const { id, base, ownerHead } = journal.state;
    const inBase = (await readCommits(repository, [`${base}..${ownerHead}`, '--'])).filter(({ runs }) =>
      runs.includes(id),
    );
    const merged = new Set(inBase.flatMap(({ iterations }) => iterations));
    const commits = await ownCommits(repository, journal.state, backlog.current);
    return commits.filter((one) => one.landing && !merged.has(iterationOf(one)));
  }

  #groups(): Group[] {
    const groups = new Map<string, Group>();
    for (const commit of this.#commits) {
      const { key = '', parentKey = key, id = '', title = '' } = commit.landing?.task ?? {};
      const task = this.#run.backlog.current.tasks.find((one) => keyOf(one) === parentKey) ?? { id, title };
      const group = groups.get(parentKey) ?? { key: parentKey, id: task.id, title: task.title, commits: [] };
      groups.set(parentKey, { ...group, commits: [...group.commits, commit] });
    }
    return [...groups.values()];
  }

  #branchOf({ id }: Group): string {
    const name = /^[\w-]{1,40}$/.test(id) ? id : fileName(id);
    return `${this.#run.config.git.branch_prefix}task-${name}-${this.#run.journal.state.id}`;
  }

  /** What was pushed before goes on as it is, so that its review stays. */
  async #extend(group: Group): Promise<Built | undefined> {
    const before = this.#pushed.get(this.#branchOf(group));
    const own = this.#commits.filter((one) => before?.iterations.includes(iterationOf(one)));
    if (!before || own.length < before.iterations.length) return undefined;
    const below = [...this.#built.values()].find(({ head }) => head.branch === before.base);
    if (before.base !== this.#base && !below?.isKept) return undefined;
    const picks = group.commits.filter((one) => !own.includes(one));
    const stack = await this.#restacker.onto(before.commit, picks);
    if ('misfit' in stack) return undefined;
    const head = this.#headOf(group, stack.tip, before.base, [...own, ...picks]);
    return { head, holds: new Set([...(below?.holds ?? []), ...own, ...picks]), isKept: true };
  }

  /** Tries what its `deps` name, then that with one more task, then with all tasks before it. Gives why none fits. */
  async #stack(group: Group): Promise<Built | string> {
    const earlier = [...this.#built.keys()];
    const { tasks } = this.#run.backlog.current;
    const tasksOf = ({ commits }: Group) => tasks.filter((task) => commits.flatMap(keysOf).includes(keyOf(task)));
    const deps = tasksOf(group).flatMap((task) => task.deps);
    const named = earlier.filter((other) => tasksOf(other).some(({ id }) => deps.includes(id)));
    const others = earlier.filter((other) => !named.includes(other)).reverse();
    const tries = [named, ...others.map((other) => [...named, other]), ...(others.length > 1 ? [earlier] : [])];
    let reason = '';
    for (const needed of tries) {
      const built = await this.#onto(
        group,
        earlier.flatMap((other) => (needed.includes(other) && this.#built.get(other)) || []),
      );
      if (typeof built !== 'string') return built;
      reason = built;
    }
    return reason;
  }

  /** A branch has one base, so the commits of other tasks that it needs come with its own. */
  async #onto(group: Group, needed: Built[]): Promise<Built | string> {
    const below = needed.at(-1);
    const isWanted = (one: OwnCommit) => group.commits.includes(one) || needed.some(({ holds }) => holds.has(one));
    const picks = this.#commits.filter((one) => isWanted(one) && !below?.holds.has(one));
    const stack = await this.#restacker.onto(below?.head.commit ?? this.#run.journal.state.ownerHead, picks);
    if ('misfit' in stack) return stack.reason;
    const head = this.#headOf(group, stack.tip, below?.head.branch ?? this.#base, picks);
    return { head, holds: new Set([...(below?.holds ?? []), ...picks]), isKept: false };
  }

  #headOf(group: Group, commit: string, base: string, own: OwnCommit[]): Head {
    const { key: task, id, title } = group;
    return {
      branch: this.#branchOf(group),
      base,
      commit,
      task,
      title: `${id}: ${title}`,
      iterations: own.map(iterationOf),
    };
  }
}
