import { type CheckJob, type CheckRequest, checkJobFor } from '../../checks/job.ts';
import { isRecordPath } from '../../config/paths.ts';
import type { Config } from '../../config/schema.ts';
import type { FileChange } from '../../git/diff.ts';
import type { Repository } from '../../git/repository.ts';
import { matcher } from '../../util/glob.ts';
import type { ExtraRun, Facts } from '../facts.ts';
import { changedScript } from '../rules/integrity.ts';
import { assertsNothing, flagsWithoutRun, goneTests, mayAffectOthers, skippedTests } from '../rules/test-edits.ts';
import type { ProofFacts } from './facts.ts';
import { isTests, type Part, partsOf } from './parts.ts';
import { asOwnerWroteIt, readTaskCheck, type TaskCheck } from './task-checks.ts';
import { listsDependencies, withEarlierTests, withNewTests } from './trees.ts';

export interface PlanRequest {
  config: Config;
  tip: string;
  /** The tip, or the held work that the candidate builds on. */
  before: string;
  /** What the candidate changes since `before`. */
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

type Jobs = Partial<Record<ExtraRun, CheckJob>>;

/** Parts a candidate into tests and code, and makes the jobs that can tell what its tests are worth. */
export async function planProof(
  repository: Repository,
  given: PlanRequest,
): Promise<{ facts: ProofFacts; jobs: Jobs }> {
  const { config, tip, before, changes, rules, request } = given;
  const { commit, snapshot } = request;
  const checks: TaskCheck[] = [];
  for (const command of request.taskCommands)
    checks.push(
      await readTaskCheck(repository, command, { before, commit, snapshot, changes, projectScripts: rules.scripts }),
    );
  const isNamed = (path: string) => checks.some((check) => check.names(path));
  const isWork = ({ path }: FileChange) => !isRecordPath(path, config.loop.plan_file) || isNamed(path);
  const own = await partsOf(repository, { before, commit, changes: changes.filter(isWork), isNamed });
  const withHeld =
    before === tip
      ? own
      : await partsOf(repository, { before: tip, commit, changes: await repository.diff(tip, commit), isNamed });
  const plan = new Plan(repository, given, { checks, own, withHeld });
  const jobs = await plan.jobs();
  return { facts: plan.facts(Object.keys(jobs) as ExtraRun[]), jobs };
}

interface Read {
  checks: TaskCheck[];
  own: Part[];
  /** All that would land: the candidate's own parts, and those of held work. */
  withHeld: Part[];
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
  /** The candidate's own parts that `allow:` does not exempt. */
  readonly #judged: Part[];

  constructor(repository: Repository, given: PlanRequest, read: Read) {
    this.#repository = repository;
    this.#given = given;
    this.#read = read;
    const isAllowed = matcher(given.rules.allow);
    this.#judged = read.own.filter(({ change }) => !isAllowed(change.oldPath));
  }

  facts(runs: ExtraRun[]): ProofFacts {
    const { config, rules, waived } = this.#given;
    const { own, withHeld, checks } = this.#read;
    const judged = changesOf(this.#judged);
    const gone = goneTests(judged, changesOf(own));
    const changedSettings = this.#judged.filter(({ kind, mixed }) => mixed && kind === 'config');
    return {
      mode: this.#isOn ? config.verify.proof : 'off',
      waived,
      runs,
      altered: pathsOf(this.#judged.filter(altersTests)),
      alteredConfig: this.#judged.some(({ kind }) => kind === 'config'),
      hasExempt: this.#judged.length < own.length,
      altersExempt: own.some((part) => !this.#judged.includes(part) && (altersTests(part) || this.#isScript(part))),
      ownersFiles: checks.flatMap((check) =>
        this.#ownersFiles(check).map((path) => ({ path, command: asOwnerWroteIt(check) })),
      ),
      gone,
      goneHeld: gone.filter(({ path }) => !pathsOf(withHeld).includes(path)),
      skipped: skippedTests(judged),
      flagsWithoutRun: [
        ...flagsWithoutRun(judged),
        ...pathsOf(changedSettings).map((path) => `changed the test settings in ${path}`),
      ],
      newTests: this.#newTests.map(({ change }) => change.path),
      hasTestsInNewCode: own.some(
        ({ kind, change }) =>
          kind === 'code' && change.kind === 'added' && change.added.some((line) => line.includes('#[test]')),
      ),
      code: pathsOf(own.filter(isCode)).filter((path) => !rules.scripts.files.has(path)),
      mayBeHeld: this.#mayBeHeld,
    };
  }

  async jobs(): Promise<Jobs> {
    const measured = this.#isOn ? [...(await this.#earlierTests()), ...(await this.#oldCode())] : [];
    return Object.fromEntries([...measured, ...(this.#mayBeHeld ? await this.#forHolding() : [])]);
  }

  get #isOn(): boolean {
    return this.#given.config.verify.proof !== 'off' && this.#given.request.commands.length > 0;
  }

  get #newTests(): Part[] {
    const tests = this.#read.withHeld.filter(({ kind, change }) => kind === 'test' && change.added.length > 0);
    return assertsNothing(changesOf(tests)) ? [] : tests;
  }

  /** Failing tests alone may wait for their code, and so may code that is only a part of what held tests need. */
  get #mayBeHeld(): boolean {
    const { isAwaited, before, tip } = this.#given;
    const { own } = this.#read;
    return isAwaited && (before !== tip || (own.some(({ kind }) => kind === 'test') && !own.some(isCode)));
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

  async #earlierTests(): Promise<[ExtraRun, CheckJob][]> {
    const { before, request } = this.#given;
    const isAltered = this.#judged.some(altersTests);
    const checks = this.#read.checks.filter(
      (check) => this.#ownersFiles(check).length || (isAltered && check.isOwners),
    );
    if (!isAltered && checks.length === 0) return [];
    const parts = { all: this.#read.own, judged: this.#judged };
    const commit = await withEarlierTests(this.#repository, { before, commit: request.commit, ...parts, checks });
    const commands = isAltered ? request.commands : [];
    const taskCommands = checks.map(asOwnerWroteIt);
    return [await this.#job('earlier-tests', { commit, commands, taskCommands, records: request.snapshot })];
  }

  async #oldCode(): Promise<[ExtraRun, CheckJob][]> {
    const { tip, request } = this.#given;
    const { withHeld } = this.#read;
    const hasNewTests = this.#newTests.length > 0 && withHeld.some(isCode);
    const hasChecks = request.taskCommands.length > 0 && !withHeld.every(isTests);
    if (!hasNewTests && !hasChecks) return [];
    const parts = this.#newTests.length ? withHeld : [];
    const commit = await withNewTests(this.#repository, tip, request.commit, parts);
    const [run, job] = await this.#job('old-code', { commit, commands: hasNewTests ? request.commands : [] });
    // Red is the answer that is hoped for.
    return [[run, { ...job, retries: 0 }]];
  }

  async #forHolding(): Promise<[ExtraRun, CheckJob][]> {
    const { tip, request, ownChecks } = this.#given;
    const { own, withHeld } = this.#read;
    const jobs = ownChecks.length ? [await this.#job('own-checks', { commands: [], taskCommands: ownChecks })] : [];
    if (!own.some(isCode)) return jobs;
    const parts = { all: withHeld, judged: withHeld, checks: [] };
    const commit = await withEarlierTests(this.#repository, { before: tip, commit: request.commit, ...parts });
    return [...jobs, await this.#job('without-held', { commit, taskCommands: [] })];
  }

  async #job(run: ExtraRun, differences: Partial<CheckRequest>): Promise<[ExtraRun, CheckJob]> {
    const { config, request } = this.#given;
    const log = request.log.replace('verify', run);
    const job = await checkJobFor(this.#repository, config, { ...request, taskFirst: true, log, ...differences });
    return [run, { ...job, setup: { ...job.setup, mayFail: true } }];
  }
}
