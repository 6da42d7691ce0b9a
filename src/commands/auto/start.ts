import { checksOf, keyOf } from '../../backlog/task.ts';
import { readCommits } from '../../branch/trailers.ts';
import { doubtsOf } from '../../evidence/verdict.ts';
import { openRunRepository } from '../../git/layout.ts';
import type { RunRepository } from '../../git/run-repository.ts';
import type { Halt } from '../../project/halt.ts';
import { resumeAttempt } from '../../run/attempt.ts';
import type { Settings } from '../../run/start/preflight.ts';
import { progressIn, takeUp } from '../../run/start/take-up.ts';
import type { RunEvent } from '../../state/events.ts';
import { type Journal, newRunId, startJournal } from '../../state/journal.ts';
import { workOn } from '../../state/state.ts';
import { KelixError } from '../../util/errors.ts';
import { gist } from '../../util/excerpt.ts';
import { remove } from '../../util/files.ts';
import { clip, short, some } from '../../util/text.ts';
import type { Pass } from './context.ts';
import { type Job, type JobRun, saveJob } from './job.ts';
import type { AutoTask } from './task.ts';

interface Start {
  one: AutoTask;
  job: Job;
  /** The task's last run, if no pull request has its work. */
  last: JobRun | undefined;
  settings: Settings;
  halt: Halt;
}

let lastId = '';

/** Begins a job's run on the base, with the task's work so far as its earlier attempt. Gives the run's id. */
export async function startRun(pass: Pass, start: Start): Promise<string> {
  const { one, last, settings } = start;
  const { root, checkout } = settings;
  const { commit: base, branch: baseBranch } = pass.base;
  lastId = newRunId(root, lastId);
  const id = `auto-${lastId}`;
  const repository = await openRunRepository(checkout, id);
  const unsent = last && last.job.from === start.job.from ? await workOf(last, pass) : undefined;
  const earlier = unsent?.commit ?? start.job.from;
  const { commit, conflict } = await ontoBase(repository, earlier, base);
  // The files that an earlier try had to make anew no longer conflict, and may still lack their changes.
  const conflicts = [...(unsent?.conflicts ?? []), ...(conflict ? [conflict] : [])];
  const job = {
    ...start.job,
    task: await withOthersPaths(pass, start.job),
    revise: [start.job.revise ?? [], conflicts].flat().join('\n\n') || undefined,
    conflicts,
    began: commit,
    earlierRuns: last ? [...(last.job.earlierRuns ?? []), last.state.id] : [],
  };
  const started = { type: 'run_started', id, branch: job.branch, base, baseBranch, isAuto: true } as const;
  const journal = startJournal(root, started, () => inheritance(one, job, unsent, conflict));
  journal.subscribe((event) => pass.show(event, journal.state));
  const placing = job.from && !job.revise && !unsent ? await tryOnBase(start, journal, commit) : {};
  saveJob({ folder: journal.folder, job: { ...job, ...placing } });
  return id;
}

type Unsent = Awaited<ReturnType<typeof workOf>>;

function inheritance(one: AutoTask, job: Job & { began: string }, unsent: Unsent, conflict?: string): RunEvent[] {
  const carry = { commit: job.began, restore: [], caveats: [...caveatsOf(one, job), ...(unsent?.caveats ?? [])] };
  if (!unsent && !job.from && carry.caveats.length === 0) return [];
  const before = conflict ? undefined : unsent?.refused;
  const refused = before && { ...before, attempt: { ...carry, finished: before.attempt.finished } };
  const work = { key: keyOf(job.task), failures: unsent?.failures ?? [], carry, refused };
  return [{ type: 'work_inherited', tasks: [work], holds: [] }];
}

/** The pull request's, and what the agent does not get of the task. */
function caveatsOf({ caveat }: AutoTask, { mark }: Job): string[] {
  const earlier = mark.doubts.filter((text) => !caveat || !text.endsWith(caveat));
  return [
    earlier.map((text) => text.replace(/^(Before its revision: )?/, 'Before its revision: ')),
    caveat ?? [],
  ].flat();
}

/** What a run has landed, with the attempt that it left on top. */
async function workOf({ state, folder, job }: JobRun, { settings: { checkout, planFile } }: Pass) {
  const repository = await openRunRepository(checkout, state.id);
  const { carry, failures, refused } = workOn(state, keyOf(job.task));
  const resumed = carry && (await resumeAttempt(repository, carry, { tip: state.tip, folder, planFile }));
  const commit = resumed?.commit ?? state.tip;
  if (commit === state.base || job.placed || job.isBaseRed) return undefined;
  await repository.copyToOwner(commit);
  const doubts = [...state.landings.values()].flatMap(({ evidence }) => doubtsOf(evidence));
  const caveats = [...doubts.map(({ text }) => text), ...(carry?.caveats ?? [])];
  // Work that only a red base stood in the way of needs no agent.
  return {
    commit,
    caveats,
    failures,
    conflicts: job.conflicts,
    refused: refused?.needs.greenTip ? refused : undefined,
  };
}

/** A commit on the base with the earlier work. A file that conflicts is the base's, and `conflict` tells an agent so. */
async function ontoBase(repository: RunRepository, earlier: string | undefined, base: string) {
  const { tree, conflicts = [] } = earlier ? await repository.merge(earlier, base) : {};
  const files = await repository.versionsIn(base, conflicts);
  const commit = await repository.commit({ tree, parents: [base], message: 'the earlier work', files });
  if (!earlier || conflicts.length === 0) return { commit };
  const paths = conflicts.map((path) => `:(literal)${repository.fromTop(path)}`);
  const { text } = await repository.git(['diff', '--no-ext-diff', `${base}...${earlier}`, '--', ...paths]);
  const whole = `git diff ${short(base)}...${short(earlier)}`;
  const conflict = `It conflicts with the base in ${some(conflicts, 20)}, so those are as the base has them. Make its changes there anew, and keep the base's. They were as follows, and \`${whole}\` has all of it:\n${clip(text, 8000)}`;
  return { commit, conflict };
}

/** The gate would take a person's change to a protected file for the agent's, and undo it. */
async function withOthersPaths({ settings: { checkout }, base }: Pass, { task, from }: Job): Promise<Job['task']> {
  const commits = from ? await readCommits(checkout, ['--no-merges', `${base.commit}..${from}`, '--'], 'all') : [];
  const paths: string[] = [];
  for (const { id } of commits.filter(({ runs }) => runs.length === 0))
    paths.push(...(await checkout.changedPaths(`${id}^`, id)));
  if (paths.length === 0) return task;
  const allow = [task.notes.allow || [], paths.map((path) => path.replace(/[,\s]/g, '?'))].flat().join(', ');
  return { ...task, notes: { ...task.notes, allow } };
}

/** A pull request that passes on the new base needs no agent. */
async function tryOnBase({ job, settings, halt }: Start, journal: Journal, commit: string): Promise<Partial<Job>> {
  const { base, baseBranch } = journal.state;
  const run = await takeUp(settings, journal, { ...settings, source: settings, halt, progress: progressIn(journal) });
  const request = { what: `${job.task.id} on ${baseBranch}`, checks: checksOf(job.task) };
  const trial = await run.trials.trial(commit, base, request).finally(run.close);
  if (trial.kind === 'green') return { placed: commit };
  if (trial.kind === 'red already') return { isBaseRed: true };
  const { reason, output } = trial.failure;
  if (trial.kind === 'no answer') {
    remove(journal.folder);
    throw new KelixError(`it could not be checked on ${baseBranch}: ${reason}.`, 1);
  }
  return { revise: `The base has moved, and on it ${reason}. Mend that.\n${gist(output, 40)}` };
}
