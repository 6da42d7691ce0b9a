import { join } from 'node:path';
import { troubleOf } from '../agents/call.ts';
import type { Task } from '../backlog/task.ts';
import { keyOf } from '../backlog/task.ts';
import { numbered, runnersPaths } from '../config/paths.ts';
import { worktreeIn } from '../git/layout.ts';
import { ownWords } from '../policy/untrusted.ts';
import { assignmentFor, taskSlot } from '../prompt/iteration.ts';
import { fill } from '../prompt/template.ts';
import type { Run, WorkerPlan } from '../run/types.ts';
import { scrub } from '../secrets/secrets.ts';
import { fileName, tail } from '../util/text.ts';
import { serve } from '../worker/call.ts';
import type { Refusal } from './gate.ts';

const DIFF_CAP = 80_000;
const TRIES = 2;

/** A verdict is a whole line. Anything else, or both verdicts, is none. */
function verdictIn(answer: string): 'approve' | 'reject' | undefined {
  const said = [...answer.matchAll(/^[*#` \t]*VERDICT[*` ]*:[*` ]*(?:(approve)d?[*`. \t]*|(reject)(?:ed)?\b.*)$/gim)];
  const verdicts = new Set(said.map(([, approves]) => (approves ? 'approve' : 'reject')));
  return verdicts.size === 1 ? [...verdicts][0] : undefined;
}

/** A fresh agent judges a commit that has passed the checks. It works on a copy, so nothing that it changes is kept. */
export async function review(
  run: Run,
  worker: WorkerPlan,
  task: Task,
  iteration: number,
  commit: string,
): Promise<Refusal | undefined> {
  const { plan, journal, repository, board, halt } = run;
  const worktree = worktreeIn(repository, `review-${fileName(worker.id)}`);
  const diff = await repository.patch(`${commit}^`, commit, runnersPaths(plan.config.loop.plan_file));
  const prompt = fill(plan.prompts.review, {
    TASK: taskSlot(assignmentFor(task, board.current, journal.state, plan.commands), plan.config),
    // The diff must not be able to put a verdict into the reviewer's mouth.
    DIFF: { text: diff.replace(/(VERDICT[*` ]*):/gi, '$1 -'), cap: DIFF_CAP },
  });
  journal.emit({ type: 'activity', worker: worker.id, doing: 'in review' });
  let said = '';
  for (let tries = 0; tries < TRIES; tries++) {
    await worktree.checkout(commit);
    const answer = await serve(run, worker, {
      ledger: { purpose: 'review', iteration, task: keyOf(task) },
      ask: () => ({
        prompt,
        worktree: { path: worktree.path, writable: [] },
        env: { KELIX_TASK_ID: task.id, KELIX_RUN_ID: journal.state.id, KELIX_AGENT_ID: worker.id },
        transcript: join(journal.folder, `review-${numbered(iteration)}`),
      }),
    }).finally(() => worktree.destroy());
    const trouble = troubleOf(answer);
    if (trouble && halt.end) return { kind: 'interrupted', reason: 'stopped before the review had finished' };
    said = trouble ?? ownWords(answer.final, prompt).trim();
    const verdict = trouble ? undefined : verdictIn(said);
    if (verdict === 'approve') return undefined;
    if (verdict === 'reject')
      return { kind: 'refused', reason: 'the review rejected it', output: tail(scrub(said), 4000) };
  }
  return { kind: 'refused', reason: "the reviewer's verdict could not be read", output: tail(scrub(said), 1000) };
}
