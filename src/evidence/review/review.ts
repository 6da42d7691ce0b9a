import { troubleOf } from '../../agents/answer.ts';
import type { Agent } from '../../agents/types.ts';
import type { NewTask } from '../../backlog/task.ts';
import type { AgentCalls, CallRequest } from '../../call/call.ts';
import { setupOf } from '../../checks/setup.ts';
import { slotVariables } from '../../checks/slots.ts';
import { numbered } from '../../config/paths.ts';
import type { Config } from '../../config/schema.ts';
import { workerWorktree } from '../../git/layout.ts';
import type { Repository } from '../../git/repository.ts';
import type { Halt } from '../../project/halt.ts';
import { fill, type Slot } from '../../prompt/template.ts';
import { scrub } from '../../secrets/secrets.ts';
import type { IterationStarted } from '../../state/events.ts';
import { asset } from '../../util/assets.ts';
import { fileName, tail } from '../../util/text.ts';
import type { ForReviewer, Review } from '../facts.ts';
import { reviewIn, withoutMarkers } from './answer.ts';
import { writtenTests } from './written-tests.ts';

interface ReviewParts {
  calls: AgentCalls;
  halt: Halt;
  repository: Repository;
  config: Config;
}

interface ReviewRequest {
  runId: string;
  started: IterationStarted;
  agents: [Agent, ...Agent[]];
  template: string;
  task: Slot;
  /** `others` are the tasks that end with it: its parent, and those whose work was held for it. */
  claim: { isDone: boolean; already?: string; others: NewTask[] };
  /** The owner's, for the task's phase. */
  decisions: string;
  found: ForReviewer;
  diff: string;
  /** The commit that has passed the checks, and its files with the records laid over them. */
  head: string;
  tree: string;
  snapshot: string;
  slot: number;
}

const DIFF_CAP = 80_000;
const TRIES = 2;

/** A fresh agent judges a commit. Of what it changes, only new test files are kept, and only with `review.tests`. */
export async function review(
  { calls, halt, repository, config }: ReviewParts,
  request: ReviewRequest,
): Promise<Review> {
  const { agents, tree, found } = request;
  const { iteration, worker, task } = request.started;
  const ledger = { purpose: 'review', worker, iteration, task: task.key };
  const job = jobFor(config, request);
  let said = '';
  for (let tries = 0; tries < TRIES; tries++) {
    const { work, end } = await calls.call({ ledger, agents, job });
    if (end) halt.request(end, 'after-iteration');
    const trouble = troubleOf(work.answer);
    if (trouble && halt.end) return { kind: 'interrupted', reason: 'stopped before the review had finished' };
    said = trouble ?? work.answer.final.trimEnd();
    const verdict = trouble ? undefined : reviewIn(said, found.survivors);
    if (!verdict) continue;
    return {
      ...verdict,
      tests: await writtenTests(repository, { given: tree, left: work.tree, protect: config.verify.protect }),
    };
  }
  return { kind: 'refused', reason: "the reviewer's verdict could not be read", output: tail(scrub(said), 1000) };
}

function jobFor(config: Config, request: ReviewRequest): CallRequest['job'] {
  const { runId, head, tree, snapshot, slot } = request;
  const { iteration, worker, task } = request.started;
  const env = { KELIX_TASK_ID: task.id, KELIX_RUN_ID: runId, KELIX_AGENT_ID: worker };
  const job = { prompt: promptFor(config, request), head, tree, env, transcript: `review-${numbered(iteration)}` };
  if (!config.review.tests) return { ...job, worktree: `review-${fileName(worker)}`, readOnly: true };
  // The worker waits for the review, and its worktree has the dependencies.
  const forTests = { ...env, ...slotVariables(slot, config.verify.services) };
  return { ...job, worktree: workerWorktree(worker), setup: setupOf(config, snapshot), env: forTests };
}

/** The owner may have a copy of the template from before, so what the runner needs follows it. */
function promptFor({ review: { tests }, memory }: Config, request: ReviewRequest): string {
  const { template, task, claim, decisions, found, diff } = request;
  const parts = [
    template,
    ...(tests ? [asset('assets/prompts/review-tests.md')] : []),
    asset('assets/prompts/review-end.md'),
  ];
  const survivors = found.survivors.map(({ path, line, fault, code }) => `${path}:${line}: ${fault}\n    ${code}`);
  return fill(parts.join('\n'), {
    TASK: {
      ...task,
      text: [`claim: ${describeClaim(claim)}`, task.text, ...claim.others.map(describeOther)].join('\n'),
      // The words of another task may be an agent's.
      trusted: task.trusted && claim.others.length === 0,
    },
    DIFF: { text: withoutMarkers(diff), cap: DIFF_CAP },
    DECISIONS: { text: decisions, cap: memory.phase_context_max_chars },
    FLAGS: { text: withoutMarkers(found.flags.map((flag) => `- It ${flag}`).join('\n')), cap: 4000 },
    SURVIVORS: { text: withoutMarkers(survivors.join('\n')), cap: 8000 },
  });
}

const describeOther = ({ id, title, notes }: NewTask): string =>
  `it also finishes this task, so judge that too: ${id}: ${title}\n${notes.details ?? ''}`;

function describeClaim({ isDone, already }: ReviewRequest['claim']): string {
  if (already) return `done before this iteration, since ${withoutMarkers(already)}`;
  return isDone ? 'done' : 'a step';
}
