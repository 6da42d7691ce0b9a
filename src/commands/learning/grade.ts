import { join } from 'node:path';
import { PATHS } from '../../config/paths.ts';
import { scrub } from '../../secrets/secrets.ts';
import { KelixError } from '../../util/errors.ts';
import { namesIn, parseJson, readIfThere } from '../../util/files.ts';
import type { Metrics, ProposalOutcome, Score } from './metrics.ts';
import { byRun, describeRate, loadMetrics, saveMetrics, scoreOf } from './metrics.ts';

const WINDOW = 5;
const FEWEST_LATER = 3;

/** Compares the runs up to a proposal's merge with those after it. */
function gradeOf(
  metrics: Metrics,
  { merged_at_run_id, close_reason }: ProposalOutcome,
): { grade: string; why: string } {
  const runs = byRun(metrics);
  const [ids, rows] = [[...runs.keys()], [...runs.values()]];
  const next = ids.indexOf(merged_at_run_id) + 1;
  const later = rows.slice(next, next + WINDOW);
  if (close_reason) return { grade: 'inconclusive', why: 'it was closed without a merge' };
  if (!next) return { grade: 'inconclusive', why: 'no run from before its merge is on record' };
  if (later.length < FEWEST_LATER)
    return { grade: 'inconclusive', why: `it needs ${FEWEST_LATER} runs after its merge, and has ${later.length}` };
  const [before, after] = [scoreOf(rows.slice(Math.max(0, next - WINDOW), next).flat()), scoreOf(later.flat())];
  const change = (key: keyof Score) => after[key] / after.iterations - before[key] / before.iterations;
  const worse = change('verified') < 0 || change('retries') > 0 || change('breaker') > 0;
  const why = `verified ${describeRate(before)} before and ${describeRate(after)} after; retries ${before.retries} and ${after.retries}`;
  return { grade: worse ? 'regressed' : change('verified') > 0 ? 'improved' : 'inconclusive', why };
}

function settleGrade(root: string, metrics: Metrics, outcome: ProposalOutcome): string {
  const { grade, why } = gradeOf(metrics, outcome);
  const others = metrics.proposal_outcomes.filter(({ proposal_id }) => proposal_id !== outcome.proposal_id);
  saveMetrics(root, { ...metrics, proposal_outcomes: [...others, { ...outcome, grade }] });
  return `Proposal ${outcome.proposal_id} is graded ${grade}: ${why}.`;
}

export function gradeProposal(root: string, id: string): string {
  const metrics = loadMetrics(root);
  const outcome = metrics.proposal_outcomes.find(({ proposal_id }) => proposal_id === id);
  if (!outcome)
    throw new KelixError(
      `no outcome is recorded for the proposal ${id}. Record one with \`kelix propose --record-merge <commit>\`.`,
    );
  return settleGrade(root, metrics, outcome);
}

export interface Decided {
  recordMerge?: string;
  recordClose?: string;
  proposalId?: string;
  mergedAtRun?: string;
}

/** Notes that the owner has merged or closed a proposal. */
export function recordDecision(
  root: string,
  { recordMerge = '', recordClose = '', proposalId, mergedAtRun }: Decided,
): string {
  const folder = join(root, PATHS.memoryFolder);
  const name = namesIn(folder).findLast((one) =>
    proposalId ? one === `proposal-${proposalId}.json` : /^proposal-.*\.json$/.test(one),
  );
  const sidecar = parseJson<{ proposal_id?: string; prediction?: string }>(name && readIfThere(join(folder, name)));
  if (!sidecar?.proposal_id)
    throw new KelixError(
      name
        ? `${join(folder, name)} cannot be read.`
        : `there is no proposal${proposalId ? ` ${proposalId}` : ''} in ${folder}. \`kelix propose\` makes one.`,
    );
  const metrics = loadMetrics(root);
  const boundary = recordMerge && (mergedAtRun ?? metrics.iterations.at(-1)?.run_id ?? '');
  const outcome = {
    proposal_id: sidecar.proposal_id,
    prediction: sidecar.prediction ?? '',
    merge_sha: recordMerge,
    close_reason: scrub(recordClose),
  };
  return `Recorded. ${settleGrade(root, metrics, { ...outcome, merged_at_run_id: boundary, grade: '' })}`;
}
