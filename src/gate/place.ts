import { allowedPaths, type Backlog, checksOf, isProofWaived, keyOf } from '../backlog/task.ts';
import { hasEarlierStep } from '../branch/history.ts';
import type { OpenRun } from '../branch/open-run.ts';
import { commitRecords } from '../branch/records-commit.ts';
import { taskMessage } from '../branch/trailers.ts';
import { type CheckReport, checkJobFor } from '../checks/job.ts';
import { numbered } from '../config/paths.ts';
import type { Config } from '../config/schema.ts';
import type { Evidence, Facts, Refusal } from '../evidence/facts.ts';
import { planProof } from '../evidence/proof/plan.ts';
import { filesOf, findCheckScripts, noScripts } from '../evidence/rules/scripts.ts';
import type { Committer } from '../git/committer.ts';
import type { Repository } from '../git/repository.ts';
import { hasCode, type RunState, workOn } from '../state/state.ts';
import { some } from '../util/text.ts';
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
  const commit = await target.committer.commit({ tree, parents: [tip], message });
  const rules = await readRules(repository, submission, { ...target, commit });
  const log = `verify-${numbered(started.iteration)}.log`;
  const request = { commit, commands, taskCommands, log, snapshot, records: candidate.tree, baseline };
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
  const facts = {
    changes,
    violations,
    rules,
    baseline,
    evidence: await evidenceOf(repository, submission, target),
    proof: proof.facts,
    needsReview: submission.reviewers !== undefined,
    reports: {},
  };
  const jobs = { ...proof.jobs, candidate: await checkJobFor(repository, config, request) };
  return { commit, parent: tip, facts, jobs, finishes: finishes.map(keyOf) };
}

/** The records are the runner's own text, so no rule applies to them but the checks. */
export async function placeRecords(
  run: OpenRun,
  records: RecordsSubmission,
  { tip, config, commands, snapshot, baseline }: Target,
): Promise<Placement> {
  const { repository } = run;
  const commit = await commitRecords(run, records, tip);
  const rules = { prefix: repository.prefix, protect: [], allow: [], scripts: noScripts(), manifests: new Map() };
  const request = { commit, commands, log: 'records.log', snapshot, records: records.source, baseline };
  const facts = { changes: [], violations: [], rules, baseline, needsReview: false, reports: {} };
  return {
    commit,
    parent: tip,
    facts,
    jobs: { candidate: await checkJobFor(repository, config, request) },
    finishes: [],
  };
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
  { task, candidate, edits, hasMail, leftOut }: TaskSubmission,
  { tip, state, backlog }: Target,
): Promise<Evidence> {
  const subtasks = backlog.tasks.filter(({ parent }) => parent === task.id);
  // An earlier attempt's files are no new step, but a tick offers them again.
  const own = {
    ticked: edits.claimed,
    already: edits.already,
    leftOut,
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
