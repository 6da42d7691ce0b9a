import { troubleOf } from '../agents/answer.ts';
import type { Agent } from '../agents/types.ts';
import type { AgentCalls } from '../call/call.ts';
import { numbered } from '../config/paths.ts';
import { outsideCode } from '../policy/quoted-code.ts';
import type { Halt } from '../project/halt.ts';
import { fill, type Slot } from '../prompt/template.ts';
import { scrub } from '../secrets/secrets.ts';
import type { IterationStarted } from '../state/events.ts';
import { fileName, tail } from '../util/text.ts';
import type { Review } from './facts.ts';

export interface ReviewRequest {
  runId: string;
  started: IterationStarted;
  agents: [Agent, ...Agent[]];
  template: string;
  task: Slot;
  claim: { isDone: boolean; already?: string };
  diff: string;
  /** The commit that has passed the checks, and its files with the records laid over them. */
  commit: string;
  tree: string;
}

const DIFF_CAP = 80_000;
const TRIES = 2;

/** A fresh agent judges a commit. It works on a copy, so nothing that it changes is kept. */
export async function review(calls: AgentCalls, halt: Halt, request: ReviewRequest): Promise<Review> {
  const { runId, agents, commit, tree } = request;
  const { iteration, worker, task } = request.started;
  const prompt = fill(request.template, {
    TASK: { ...request.task, text: `claim: ${describeClaim(request.claim)}\n${request.task.text}` },
    // Text in the diff must not read as the reviewer's verdict.
    DIFF: { text: request.diff.replace(/(VERDICT[*` ]*):/gi, '$1 -'), cap: DIFF_CAP },
  });
  const job = {
    prompt,
    worktree: `review-${fileName(worker)}`,
    head: commit,
    tree,
    readOnly: true,
    env: { KELIX_TASK_ID: task.id, KELIX_RUN_ID: runId, KELIX_AGENT_ID: worker },
    transcript: `review-${numbered(iteration)}`,
  };
  let said = '';
  for (let tries = 0; tries < TRIES; tries++) {
    const { work, end } = await calls.call({
      ledger: { purpose: 'review', worker, iteration, task: task.key },
      agents,
      job,
    });
    if (end) halt.request(end, 'after-iteration');
    const trouble = troubleOf(work.answer);
    if (trouble && halt.end) return { kind: 'interrupted', reason: 'stopped before the review had finished' };
    said = trouble ?? work.answer.final.trimEnd();
    const verdict = trouble ? undefined : reviewIn(said);
    if (verdict) return verdict;
  }
  return { kind: 'refused', reason: "the reviewer's verdict could not be read", output: tail(scrub(said), 1000) };
}

function reviewIn(answer: string): Review | undefined {
  const [verdict, said] = [verdictIn(answer), scrub(answer)];
  if (verdict === 'reject') return { kind: 'refused', reason: 'the review rejected it', output: tail(said, 4000) };
  const remarks = tail(said.replace(VERDICT, '$<why>').trim(), 3000);
  return verdict ? { kind: verdict === 'step' ? 'step' : 'approved', remarks } : undefined;
}

function describeClaim({ isDone, already }: ReviewRequest['claim']): string {
  if (already) return `done before this iteration, since ${already.replace(/VERDICT/gi, 'verdict -')}`;
  return isDone ? 'done' : 'a step';
}

const VERDICT =
  /^[*#` \t]*VERDICT[*` ]*:[*` ]*(?:(approve|step)d?[*`. \t]*(?:(?<=step[*` ]*)[-–—:,] (?<why>.*))?|(reject)(?:ed)?\b.*)$/gim;

/** A verdict is a whole line outside code blocks. Anything else, or two verdicts, is none. */
function verdictIn(answer: string): string | undefined {
  const verdicts = new Set(
    [...outsideCode(answer).matchAll(VERDICT)].map(([, lands = 'reject']) => lands.toLowerCase()),
  );
  return verdicts.size === 1 ? [...verdicts][0] : undefined;
}
