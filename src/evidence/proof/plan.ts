import { type CheckRequest, checkJobFor } from '../../checks/job.ts';
import { isRecordPath } from '../../config/paths.ts';
import type { Config } from '../../config/schema.ts';
import type { FileChange } from '../../git/diff.ts';
import type { Repository } from '../../git/repository.ts';
import { matcher } from '../../util/glob.ts';
import type { Facts } from '../facts.ts';
import { isLinter } from '../linters.ts';
import { type Round, roundOf } from '../rounds.ts';
import { changedScript } from '../rules/integrity.ts';
import {
  assertsNothing,
  flagsWithoutRun,
  goneTests,
  mayAffectOthers,
  skippedTests,
  switchedOffInCmake,
} from '../rules/test-edits.ts';
import type { ProofFacts } from './facts.ts';
import { isTests, type Part, partsOf } from './parts.ts';
import { asOwnerWroteIt, readTaskCheck, type TaskCheck } from './task-checks.ts';
import { listsDependencies, withEarlierTests, withNewTests } from './trees.ts';

export interface PlanRequest {
  config: Config;
  tip: string;
  /** The owner's commit, which has the files of a `verify:` as they wrote them. */
  owners: string;
  /** The held work that the candidate builds on, if any, and the paths that its tasks may change. */
  held?: { commit: string; allow: string[] };
  /** What the candidate itself changes. */
  changes: FileChange[];
  rules: Facts['rules'];
  /** The checks of the candidate itself. */
  request: CheckRequest & { taskCommands: string[] };
  /** Those of the task's checks that are its own, and not owed by held work. */
  ownChecks: string[];
  waived: boolean;
  /** It is ticked, and an open task depends on it or on the held work. */
  isAwaited: boolean;
}

/** Parts a candidate into tests and code, and makes the jobs that can tell what its tests are worth. */
export async function planProof(repository: Repository, given: PlanRequest): Promise<ProofFacts> {
  const { config, tip, held, changes, rules, request } = given;
  const { commit, snapshot } = request;
  const whole = held ? await repository.diff(tip, commit) : changes;
  const versions = { owners: given.owners, tip, commit, snapshot, changes: whole, projectScripts: rules.scripts };
  const checks: TaskCheck[] = [];
  for (const command of request.taskCommands) checks.push(await readTaskCheck(repository, command, versions));
  const isNamed = (path: string) => checks.some((check) => check.names(path));
  const isWork = ({ path }: FileChange) => !isRecordPath(path, config.loop.plan_file) || isNamed(path);
  const withHeld = await partsOf(repository, { before: tip, commit, changes: whole.filter(isWork), isNamed });
  const own = held
    ? await partsOf(repository, { before: held.commit, commit, changes: changes.filter(isWork), isNamed })
    : withHeld;
  // One run must do. Held tests that the candidate has edited matter more than what their own task did to the tip's.
  const heldPaths = held ? await repository.changedPaths(tip, held.commit) : [];
  const editsHeld = own.some((part) => isTests(part) && heldPaths.includes(part.change.oldPath));
  const since = held && editsHeld ? { before: held.commit, compared: own } : { before: tip, compared: withHeld };
  const plan = new Plan(repository, given, { checks, own, withHeld, ...since });
  return plan.facts(await plan.rounds());
}

interface Read {
  checks: TaskCheck[];
  own: Part[];
  /** All that would land: the candidate's own parts, and those of held work. */
  withHeld: Part[];
  /** The commit that has the earlier tests, and what differs from it. */
  before: string;
  compared: Part[];
}

const changesOf = (parts: Part[]) => [...new Set(parts.map(({ change }) => change))];
const pathsOf = (parts: Part[]) => [...new Set(parts.map(({ change }) => change.oldPath))];

/** Whether it could change what the earlier tests say. */
const altersTests = (part: Part): boolean =>
  isTests(part) && (part.kind === 'config' || part.change.kind !== 'added' || mayAffectOthers(part.change));

const isCode = (part: Part) => part.kind === 'code' && !listsDependencies(part);

class Plan {
  readonly #repository: Repository;
  readonly #given: PlanRequest;
  readonly #read: Read;
  /** The compared parts that `allow:` does not exempt. */
  readonly #judged: Part[];

  constructor(repository: Repository, given: PlanRequest, read: Read) {
    this.#repository = repository;
    this.#given = given;
    this.#read = read;
    const isAllowed = matcher([...given.rules.allow, ...(read.compared === read.own ? [] : (given.held?.allow ?? []))]);
    this.#judged = read.compared.filter(({ change }) => !isAllowed(change.oldPath));
  }

  facts(rounds: ProofFacts['rounds']): ProofFacts {
    const { config, rules, waived, tip } = this.#given;
    const { own, withHeld, compared, checks, before } = this.#read;
    const judged = changesOf(this.#judged);
    const gone = goneTests(judged, changesOf(compared));
    const changedSettings = this.#judged.filter(({ kind, mixed }) => mixed && kind === 'config');
    return {
      mode: this.#isOn ? config.verify.proof : 'off',
      waived,
      rounds,
      altered: [
        ...new Set([...pathsOf(this.#judged.filter(altersTests)), ...checks.flatMap((check) => this.#drifted(check))]),
      ],
      editsHeldTests: before !== tip,
      alteredConfig: this.#judged.some(({ kind }) => kind === 'config'),
      unexempt: pathsOf(this.#judged.filter(({ kind }) => kind !== 'docs')),
      altersExempt: compared.some(
        (part) => !this.#judged.includes(part) && (altersTests(part) || this.#isScript(part)),
      ),
      ownersFiles: checks.flatMap((check) =>
        this.#ownersFiles(check).map((path) => ({ path, command: asOwnerWroteIt(check) })),
      ),
      gone,
      goneHeld: gone.filter(({ path }) => !pathsOf(withHeld).includes(path)),
      skipped: skippedTests(judged),
      switchesOffTests: switchedOffInCmake(changesOf(withHeld)).length > 0,
      flagsWithoutRun: [
        ...flagsWithoutRun(judged),
        ...pathsOf(changedSettings).map((path) => `changed the test settings in ${path}`),
      ],
      newTests: this.#newTests.map(({ change }) => change.path),
      assertsNothing: assertsNothing(changesOf(this.#newTests)),
      hasTestsInNewCode: own.some(
        ({ kind, change }) =>
          kind === 'code' && change.kind === 'added' && change.added.some((line) => line.includes('#[test]')),
      ),
      code: pathsOf(own.filter(isCode)).filter((path) => !rules.scripts.files.has(path)),
      mayBeHeld: this.#mayBeHeld,
    };
  }

  async rounds(): Promise<ProofFacts['rounds']> {
    const measured = this.#isOn && {
      earlierTests: await this.#earlierTests(),
      oldCode: await this.#oldCode(),
      redTip: await this.#redTip(),
    };
    return { ...measured, ...(this.#mayBeHeld && (await this.#forHolding())) };
  }

  get #isOn(): boolean {
    return this.#given.config.verify.proof !== 'off' && this.#given.request.commands.length > 0;
  }

  get #newTests(): Part[] {
    return this.#read.withHeld.filter(({ kind, change }) => kind === 'test' && change.added.length > 0);
  }

  /** Failing tests alone may wait for their code, and so may code that is only a part of what held tests need. */
  get #mayBeHeld(): boolean {
    const { isAwaited, held } = this.#given;
    const { own } = this.#read;
    return isAwaited && (held !== undefined || (own.some(({ kind }) => kind === 'test') && !own.some(isCode)));
  }

  #isScript({ change }: Part): boolean {
    const { rules } = this.#given;
    return (
      rules.scripts.files.has(change.path) || (rules.manifests.has(change.path) && !!changedScript(change.path, rules))
    );
  }

  /** What the candidate changed of the files and scripts that a task's check names. */
  #ownersFiles({ names, scripts }: TaskCheck): string[] {
    const { manifests } = this.#given.rules;
    const changesScript = (path: string) => manifests.has(path) && changedScript(path, { scripts, manifests });
    const existing = this.#judged.filter(({ change }) => change.kind !== 'added');
    return pathsOf(existing).filter((path) => names(path) || changesScript(path));
  }

  #drifted({ drifted }: TaskCheck): string[] {
    return drifted.filter((path) => !matcher(this.#given.rules.allow)(path));
  }

  async #earlierTests(): Promise<Round | undefined> {
    const { owners, request } = this.#given;
    const { before, compared } = this.#read;
    const isAltered = this.#judged.some(altersTests);
    const checks = this.#read.checks.filter(
      (check) => this.#ownersFiles(check).length || this.#drifted(check).length || (isAltered && check.isOwners),
    );
    if (!isAltered && checks.length === 0) return undefined;
    const parts = { all: compared, judged: this.#judged };
    const earlier = await withEarlierTests(this.#repository, { before, commit: request.commit, ...parts, checks });
    const files = await this.#repository.versionsIn(
      owners,
      checks.flatMap((check) => this.#drifted(check)),
    );
    const commit = files.size
      ? await this.#repository.commit({ parents: [earlier], message: "the owner's tests", files })
      : earlier;
    const commands = isAltered ? request.commands : [];
    const taskCommands = checks.map(asOwnerWroteIt);
    return this.#round('earlier-tests', { commit, commands, taskCommands, records: request.snapshot });
  }

  async #oldCode(): Promise<Round | undefined> {
    const { tip, request } = this.#given;
    const { withHeld } = this.#read;
    const hasNewTests = this.#newTests.length > 0 && withHeld.some(isCode);
    const hasChecks = request.taskCommands.length > 0 && !withHeld.every(isTests);
    if (!hasNewTests && !hasChecks) return undefined;
    const commit = await withNewTests(this.#repository, tip, request.commit, this.#newTests.length ? withHeld : []);
    // What a linter dislikes about new tests on old code proves nothing.
    const commands = hasNewTests ? request.commands.filter((command) => !isLinter(command)) : [];
    const { name, job } = await this.#round('old-code', { commit, commands });
    // Red is the answer that is hoped for.
    return { name, job: { ...job, retries: 0 } };
  }

  /** What was red on the tip may have been so by chance. */
  async #redTip(): Promise<Round | undefined> {
    const { tip, request } = this.#given;
    const { failure, tests } = request.baseline ?? {};
    if (!failure && !tests?.failed.length) return undefined;
    return this.#round('red-tip', { commit: tip, taskCommands: [], baseline: undefined });
  }

  async #forHolding(): Promise<ProofFacts['rounds']> {
    const { tip, request, ownChecks: taskCommands } = this.#given;
    const { own, withHeld } = this.#read;
    const ownChecks = taskCommands.length ? await this.#round('own-checks', { commands: [], taskCommands }) : undefined;
    if (!own.some(isCode)) return { ownChecks };
    const parts = { all: withHeld, judged: withHeld, checks: [] };
    const commit = await withEarlierTests(this.#repository, { before: tip, commit: request.commit, ...parts });
    return { ownChecks, withoutHeld: await this.#round('without-held', { commit, taskCommands: [] }) };
  }

  async #round(name: string, differences: Partial<CheckRequest>): Promise<Round> {
    const { config, request } = this.#given;
    const job = await checkJobFor(this.#repository, config, { ...request, taskFirst: true, ...differences });
    return roundOf(name, job, { setup: { ...job.setup, mayFail: true } });
  }
}
