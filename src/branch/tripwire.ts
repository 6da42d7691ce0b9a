import { isKelixPath } from '../config/paths.ts';
import { attemptsRef } from '../git/refs.ts';
import type { Repository } from '../git/repository.ts';
import type { RunRepository } from '../git/run-repository.ts';
import { AGENT_EMAIL } from '../sandbox/environment.ts';
import type { RunState } from '../state/state.ts';
import { KelixError } from '../util/errors.ts';
import { short } from '../util/text.ts';
import { type Owner, readOwner, tipOf } from './owner.ts';

type Candidate = { commit: string; changes: { path: string }[] };

/** For a run without a sandbox: notices when its unverified work reaches a branch that the owner relies on. It undoes nothing. */
export class Tripwire {
  readonly #repository: RunRepository;
  readonly #runId: string;
  readonly #tips: Map<string, string | undefined>;

  private constructor(repository: RunRepository, { id, baseBranch }: RunState) {
    this.#repository = repository;
    this.#runId = id;
    this.#tips = new Map(['main', 'master', baseBranch ?? 'main'].map((branch) => [branch, undefined]));
  }

  static async set(repository: RunRepository, state: RunState): Promise<Tripwire> {
    const tripwire = new Tripwire(repository, state);
    tripwire.#moves(await readOwner(repository.source));
    return tripwire;
  }

  /** Throws if it has tripped. `candidate` is work that has not passed the gate. */
  async check(candidate?: Candidate, owner?: Owner): Promise<void> {
    const { source } = this.#repository;
    for (const { branch, from, to } of this.#moves(owner ?? (await readOwner(source)))) {
      const { marked } = await commitsBetween(source, from, to);
      const attempts = await source.git([
        'for-each-ref',
        `--merged=${to}`,
        ...(from ? [`--no-merged=${from}`] : []),
        attemptsRef(this.#runId),
      ]);
      if (!marked.length && !attempts.text && !(await this.#holds(candidate, from, to))) continue;
      const before = from
        ? `It stood at ${short(from)}: see \`git log ${short(from)}..${branch}\`.`
        : 'It did not exist before.';
      throw new KelixError(
        `the tripwire halted the run: unverified work of this run is on ${branch}, at ${short(to)}. ${before} Nothing was undone. A sandbox prevents this; see \`kelix doctor\`.`,
        1,
      );
    }
  }

  /** Whether the move brought in exactly the candidate's version of every code file that it changes. */
  async #holds(candidate: Candidate | undefined, from: string | undefined, to: string): Promise<boolean> {
    const paths = candidate?.changes.map(({ path }) => path).filter((path) => !isKelixPath(path)) ?? [];
    if (!candidate || !from || paths.length === 0) return false;
    const [moved, differs] = (
      await Promise.all([from, candidate.commit].map((other) => this.#repository.changedPaths(other, to)))
    ).map((list) => new Set(list));
    return paths.every((path) => moved?.has(path) && !differs?.has(path));
  }

  #moves(owner: Owner): { branch: string; from?: string; to: string }[] {
    const moves = [];
    for (const [branch, from] of this.#tips) {
      const to = tipOf(owner, branch);
      if (to && to !== from) moves.push({ branch, from, to });
      this.#tips.set(branch, to ?? from);
    }
    return moves;
  }
}

/** How many commits are new, and which of them an agent made. */
export async function commitsBetween(
  repository: Repository,
  from: string | undefined,
  to: string,
): Promise<{ all: number; marked: string[] }> {
  const { text } = await repository.git([
    'log',
    '--no-show-signature',
    '--format=%H %ce',
    to,
    ...(from ? [`^${from}`] : ['-100']),
    '--',
  ]);
  const rows = text.split('\n').filter(Boolean);
  return { all: rows.length, marked: rows.filter((row) => row.endsWith(` ${AGENT_EMAIL}`)).map(short) };
}
