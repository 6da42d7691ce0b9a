import { keyOf } from '../../../backlog/task.ts';
import type { OpenRun } from '../../../branch/open-run.ts';
import { keysOf, type OwnCommit, ownCommits } from '../../../branch/own-commits.ts';
import { restack } from '../../../branch/restack.ts';
import { isOpen, type Standing } from '../../../branch/standing.ts';
import { detailsOf, type Red } from '../../../branch/trial.ts';
import type { EventOf } from '../../../state/events.ts';
import { KelixError } from '../../../util/errors.ts';
import { fileName, hash } from '../../../util/text.ts';

/** A branch to push. */
export type Head = Omit<EventOf<'pushed'>, 'type' | 'v' | 'at'> & { title: string };

/** A branch as a reviewer has left it, with the iterations whose commits it has. */
export interface Reviewed {
  tip: string;
  iterations: number[];
}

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

const iterationOf = ({ iteration = 0 }: OwnCommit) => iteration;

function redOnReviewed({ id }: Group, branch: string, red: Red): string {
  const anyway = red.kind === 'red already' ? ' It does so without that work too.' : '';
  return `the new work on ${id} was not pushed: on top of what a reviewer has pushed to ${branch}, ${red.failure.reason}.${anyway} Mend that there, and try again.${detailsOf(red)}`;
}

/** Makes a checked branch for each task: on the base if it can stand there, and else on the task that it needs. */
export class TaskHeads {
  readonly #run: OpenRun;
  readonly #standing: Standing;
  readonly #base: string;
  readonly #pushed: Map<string, Omit<Head, 'title'>>;
  readonly #reviewed: Map<string, Reviewed>;
  readonly #built = new Map<Group, Built>();
  #commits: OwnCommit[] = [];
  #groups: Group[] = [];

  constructor(run: OpenRun, standing: Standing, base: string, reviewed: Map<string, Reviewed>) {
    this.#reviewed = reviewed;
    this.#run = run;
    this.#standing = standing;
    this.#base = base;
    this.#pushed = new Map(run.journal.state.pushes.map((head) => [head.branch, head]));
  }

  async build(): Promise<{ heads: Head[]; problems: string[] }> {
    this.#commits = await this.#unmergedCommits();
    this.#groups = this.#findGroups();
    const problems: string[] = [];
    for (const group of this.#groups) {
      const built = (await this.#extend(group)) ?? (await this.#stack(group));
      if (typeof built === 'string') problems.push(built);
      else this.#built.set(group, built);
    }
    return { heads: [...this.#built.values()].map(({ head }) => head), problems };
  }

  /** Without those that have reached the base through an earlier pull request. */
  async #unmergedCommits(): Promise<OwnCommit[]> {
    const { project, repository, journal } = this.#run;
    const commits = await ownCommits(repository, project.planFile, journal.state);
    return commits.filter((one) => one.landing && isOpen(this.#standing, iterationOf(one)));
  }

  #findGroups(): Group[] {
    const groups = new Map<string, Group>();
    for (const commit of this.#commits) {
      const {
        key = '',
        parentKey: parent = key,
        grandparentKey: parentKey = parent,
        id = '',
        title = '',
      } = commit.landing?.task ?? {};
      const task = this.#run.backlog.current.tasks.find((one) => keyOf(one) === parentKey) ?? { id, title };
      const group = groups.get(parentKey) ?? { key: parentKey, id: task.id, title: task.title, commits: [] };
      groups.set(parentKey, { ...group, commits: [...group.commits, commit] });
    }
    return [...groups.values()];
  }

  /** Work that follows a merged pull request gets a branch of its own. */
  #branchOf({ id, key, commits: [first] }: Group): string {
    const { project, journal } = this.#run;
    const pushed = journal.state.pushes.findLast(
      ({ task, iterations }) => task === key && first && iterations.includes(iterationOf(first)),
    );
    const name = /^[\w-]{1,40}$/.test(id) ? id : fileName(id);
    return (
      pushed?.branch ??
      `${project.config.git.branch_prefix}task-${name}${this.#followsMerge(key) ? `-${first?.iteration}` : ''}-${journal.state.id}`
    );
  }

  #followsMerge(key: string): boolean {
    const isMerged = (iteration: number) => this.#standing.landings.get(iteration) === 'merged';
    return this.#run.journal.state.pushes.some(({ task, iterations }) => task === key && iterations.every(isMerged));
  }

  /** What was pushed before goes on as it is, so that its review stays. */
  async #extend(group: Group): Promise<Built | string | undefined> {
    const before = this.#pushed.get(this.#branchOf(group));
    const own = this.#commits.filter((one) => before?.iterations.includes(iterationOf(one)));
    const { repository, journal } = this.#run;
    if (!before?.source || before.source.changes !== (await this.#hashOf(own))) return undefined;
    if (!(await repository.isAncestor(before.source.from, journal.state.ownerHead))) return undefined;
    const below = [...this.#built.values()].find(({ head }) => head.branch === before.base);
    if (before.base !== this.#base && !below?.isKept) return undefined;
    const picks = group.commits.filter((one) => !own.includes(one));
    const reviewed = picks.length ? this.#reviewed.get(before.branch) : undefined;
    const lacking = picks.filter((one) => !reviewed?.iterations.includes(iterationOf(one)));
    const stack = await restack(this.#run, reviewed?.tip ?? before.commit, lacking, { where: 'on its pull request' });
    if ('misfit' in stack) return reviewed && stack.red && redOnReviewed(group, before.branch, stack.red);
    const head = await this.#headOf(group, stack.tip, before.base, [...own, ...picks]);
    return { head, holds: new Set([...(below?.holds ?? []), ...own, ...picks]), isKept: true };
  }

  /** Tries what its `deps` name, then that with one more task, then with all tasks before it. Gives why none fits. */
  async #stack(group: Group): Promise<Built | string> {
    const earlier = [...this.#built.keys()];
    const { tasks } = this.#run.backlog.current;
    const tasksOf = ({ commits }: Group) => tasks.filter((task) => commits.flatMap(keysOf).includes(keyOf(task)));
    const deps = tasksOf(group).flatMap((task) => task.deps);
    // What landed after it, such as the revision of a merged task, it did not need.
    const before = this.#groups.slice(0, this.#groups.indexOf(group));
    const named = before.filter((other) => tasksOf(other).some(({ id }) => deps.includes(id)));
    const lacking = named.find((other) => !earlier.includes(other));
    const none = (why: string) =>
      `${group.id} gets no branch of its own, since there ${why}. \`kelix pr --no-per-task\` sends the run as a whole.`;
    if (lacking) return none(`it would lack ${lacking.id}`);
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
    return none(reason);
  }

  /** A branch has one base, so the commits of other tasks that it needs come with its own. */
  async #onto(group: Group, needed: Built[]): Promise<Built | string> {
    const below = needed.at(-1);
    const isWanted = (one: OwnCommit) => group.commits.includes(one) || needed.some(({ holds }) => holds.has(one));
    const picks = this.#commits.filter((one) => isWanted(one) && !below?.holds.has(one));
    const stack = await restack(this.#run, below?.head.commit ?? this.#run.journal.state.ownerHead, picks, {
      where: `on ${below?.head.branch ?? this.#base}`,
    });
    if ('misfit' in stack && stack.red?.kind === 'no answer')
      throw new KelixError(
        `${group.id} could not be checked: ${stack.reason}. Nothing was pushed.${detailsOf(stack.red)}`,
        1,
      );
    if ('misfit' in stack) return stack.reason;
    const head = await this.#headOf(group, stack.tip, below?.head.branch ?? this.#base, picks);
    return { head, holds: new Set([...(below?.holds ?? []), ...picks]), isKept: false };
  }

  async #headOf(group: Group, commit: string, base: string, own: OwnCommit[]): Promise<Head> {
    const { key: task, id, title } = group;
    const source = { from: this.#run.journal.state.ownerHead, changes: await this.#hashOf(own) };
    return {
      branch: this.#branchOf(group),
      base,
      commit,
      task,
      source,
      title: `${id}: ${title}${this.#followsMerge(task) ? ' (revised)' : ''}`,
      iterations: own.map(iterationOf),
    };
  }

  /** It outlasts a restack, but not an edit of the owner's. */
  async #hashOf(commits: OwnCommit[]): Promise<string> {
    const { repository } = this.#run;
    const changes = await Promise.all(commits.map(({ commit }) => repository.diff(`${commit}^`, commit)));
    return hash(JSON.stringify(changes), 16);
  }
}
