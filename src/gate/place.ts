import { allowedPaths, type Backlog, checksOf, isProofWaived, keyOf } from '../backlog/task.ts';
import { commitsOfTask, hasEarlierStep } from '../branch/history.ts';
import type { OpenRun } from '../branch/open-run.ts';
import { commitRecords } from '../branch/records-commit.ts';
import { taskMessage } from '../branch/trailers.ts';
import { type CheckReport, checkJobFor } from '../checks/job.ts';
import { parsePackageJson } from '../config/ecosystems/files.ts';
import { numbered } from '../config/paths.ts';
import type { Config } from '../config/schema.ts';
import type { Evidence, Facts, Refusal, Shape } from '../evidence/facts.ts';
import { withoutLinters } from '../evidence/linters.ts';
import { planMutants } from '../evidence/mutants/plan.ts';
import { planProof } from '../evidence/proof/plan.ts';
import { newFiles } from '../evidence/review/written-tests.ts';
import { filesOf, findCheckScripts, noScripts } from '../evidence/rules/scripts.ts';
import type { Committer } from '../git/committer.ts';
import type { FileChange } from '../git/diff.ts';
import type { Repository } from '../git/repository.ts';
import { hasCode, type RunState, workOn } from '../state/state.ts';
import { some } from '../util/text.ts';
import { isWorkIn } from './candidate.ts';
import { finishedBy } from './finishes.ts';
import type { Placement } from './placement.ts';
import type { RecordsSubmission, TaskSubmission } from './submission.ts';

/** A tip, and what holds there. */
export interface Target {
  tip: string;
  state: RunState;
  backlog: Backlog;
  config: Config;
  /** The owner's checks. Empty under --no-verify. */
  commands: string[];
  /** The owner's commit with their .kelix files. */
  snapshot: string;
  baseline: CheckReport;
  committer: Committer;
  shape: Shape;
}

const DIFF_CHARS = 12_000;

/** Makes the commit that a task's files would land as, and gathers what the gate needs to know of it. */
export async function placeTask(
  repository: Repository,
  submission: TaskSubmission,
  target: Target,
): Promise<Placement | Refusal> {
  const { started, task, candidate } = submission;
  const { tip, state, backlog, config, commands, snapshot, baseline } = target;
  const { tree, conflicts } =
    started.from === tip
      ? { tree: candidate.ownTree, conflicts: [] }
      : await repository.mergeOnto(candidate.commit, tip, started.from);
  if (conflicts.length) {
    const output = (await repository.patch(candidate.commit)).slice(0, DIFF_CHARS);
    return { kind: 'conflict', reason: `it conflicts with work that landed meanwhile, in ${some(conflicts)}`, output };
  }
  const { finishes, ownChecks, taskCommands, isAwaited } = finishedBy(submission, state, backlog);
  const message = taskMessage({
    run: state,
    project: repository.prefix,
    setting: config.git.message,
    agents: submission.message,
    iteration: started.iteration,
    task,
    checks: [...commands, ...taskCommands],
    finishes,
  });
  const { committer, shape } = target;
  const own = await committer.commit({ tree, parents: [tip], message });
  const commit = await withReviewersTests(repository, { own, tree, message }, target);
  const rules = await readRules(repository, submission, { ...target, commit: own });
  const log = `verify-${numbered(started.iteration)}.log`;
  const request = { commit: own, commands, taskCommands, log, snapshot, records: candidate.tree, baseline };
  const { changes, violations } = candidate;
  const proof = await planProof(repository, {
    config,
    tip,
    owners: state.ownerHead,
    held: started.held && { commit: started.held.commit, allow: finishes.flatMap((one) => allowedPaths(backlog, one)) },
    changes,
    rules,
    request,
    ownChecks,
    waived: isProofWaived(backlog, task),
    isAwaited,
  });
  const span = await wholeWork(repository, submission, { ...target, commit: own });
  const scripts =
    commands.some((one) => /\b(npm|pnpm|yarn|bun)\b/.test(one)) && (await repository.read(own, 'package.json'));
  const facts = {
    changes,
    violations,
    rules,
    baseline,
    job: await checkJobFor(repository, config, { ...request, commit }),
    testCommands: withoutLinters(commands, parsePackageJson(scripts || '')?.scripts ?? {}),
    shape,
    evidence: await evidenceOf(repository, submission, target),
    proof,
    mutants: await planMutants(repository, { ...span, config, commit: own, hasChecks: commands.length > 0 }),
    needsReview: submission.reviewers !== undefined,
    reports: {},
  };
  return { commit, parent: tip, facts, finishes: finishes.map(keyOf) };
}

/** Another task may have landed a file of the same name meanwhile, and that stays. */
async function withReviewersTests(
  repository: Repository,
  { own, tree, message }: Record<'own' | 'tree' | 'message', string>,
  { tip, shape, committer }: Target,
): Promise<string> {
  const files = await newFiles(repository, own, shape.added);
  return files.size ? committer.commit({ tree, parents: [tip], message, files }) : own;
}

/** What the task has changed with its earlier steps, the work that it revises, and held work. */
async function wholeWork(
  repository: Repository,
  { task, started, candidate, allow }: TaskSubmission,
  { tip, state, commit, config }: Target & { commit: string },
): Promise<{ before: string; changes: FileChange[] }> {
  const mayHaveEarlier = task.notes.revise || hasCode(state, keyOf(task));
  const earlier = mayHaveEarlier ? await commitsOfTask(repository, tip, task) : [];
  const isWork = isWorkIn({ planFile: config.loop.plan_file, allow });
  if (earlier.length === 0 && !started.held)
    return { before: tip, changes: candidate.changes.filter(({ path }) => isWork(path)) };
  const paths = new Set(await repository.changedPaths(tip, commit));
  for (const { id } of earlier) for (const path of await repository.changedPaths(`${id}^`, id)) paths.add(path);
  const before = earlier.at(-1)?.parents[0] ?? tip;
  return {
    before,
    changes: (await repository.diff(before, commit)).filter(({ path }) => paths.has(path) && isWork(path)),
  };
}

/** The records are the runner's own text, so no rule applies to them but the checks. */
export async function placeRecords(
  run: OpenRun,
  records: RecordsSubmission,
  { tip, config, commands, snapshot, baseline, shape }: Target,
): Promise<Placement> {
  const { repository } = run;
  const commit = await commitRecords(run, records, tip);
  const rules = { prefix: repository.prefix, protect: [], allow: [], scripts: noScripts(), manifests: new Map() };
  const request = { commit, commands, log: 'records.log', snapshot, records: records.source, baseline };
  const job = await checkJobFor(repository, config, request);
  const facts = {
    changes: [],
    violations: [],
    rules,
    baseline,
    job,
    testCommands: commands,
    shape,
    needsReview: false,
    reports: {},
  };
  return { commit, parent: tip, facts, finishes: [] };
}

/** What the checks run is read from the tip, and compared with the placed commit: both hold what others have landed. */
async function readRules(
  repository: Repository,
  { candidate, allow }: TaskSubmission,
  { tip, config, snapshot, commit }: Target & { commit: string },
): Promise<Facts['rules']> {
  const scripts = await findCheckScripts(config.verify.commands, filesOf(repository, tip, snapshot));
  const manifests = new Map<string, string | undefined>();
  for (const { path } of candidate.changes)
    if (/(^|\/)package\.json$/.test(path)) manifests.set(path, await repository.read(commit, path));
  return {
    prefix: repository.prefix,
    protect: [config.loop.prompt_file, ...config.verify.protect],
    allow,
    scripts,
    manifests,
  };
}

async function evidenceOf(
  repository: Repository,
  { task, candidate, edits, hasMail, leftOut, caveats, started }: TaskSubmission,
  { tip, state, backlog }: Target,
): Promise<Evidence> {
  const subtasks = backlog.tasks.filter(({ parent }) => parent === task.id);
  // An earlier attempt's files are no new step, but a tick offers them again.
  const own = {
    ticked: edits.claimed,
    already: edits.already,
    leftOut,
    caveats,
    sentBack: started.sentBack,
    disputed: started.sentBack && edits.disputed,
    changedCode: candidate.changedCode && (candidate.touched || edits.claimed),
  };
  // What was there before a revision was asked for does not show that it was made.
  if (task.notes.revise) return { ...own, landedBefore: workOn(state, keyOf(task)).steps > 0, other: false };
  return {
    ...own,
    landedBefore:
      hasCode(state, keyOf(task)) ||
      subtasks.some(({ status }) => status === 'done') ||
      (!candidate.changedCode && (await hasEarlierStep(repository, tip, task, state.id))),
    other: checksOf(task).length > 0 || hasMail || edits.proposed.length > 0,
  };
}
