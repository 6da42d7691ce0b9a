import * as z from 'zod';
import { changes, checkSchema, event, filedTask, name, prose, records, taskRef } from './common.ts';
import { findings, reviewersTest } from './evidence.ts';

/** `by` names the tests or checks that are red without the work. */
export const proof = z.object({
  state: z.enum(['proven', 'unproven', 'unmeasured']),
  by: z.array(prose),
  waived: z.boolean().optional(),
});

/** The flag for earlier tests that fail on the new code, and what they print. */
export const earlierTests = z.object({ flag: prose, output: prose });

/** What would let a refused attempt through as it is: paths in `allow:`, a waiver of proof, or a green tip. */
export const needs = z.object({
  allow: z.array(name).optional(),
  waiver: z.boolean().optional(),
  greenTip: z.boolean().optional(),
});

/** Work that lands with that of a task which depends on it. */
const hold = z.object({
  /** The wording of each task that it finishes, by key. */
  wordings: z.record(name, name),
  /** The keys of those whose `verify:` has yet to pass. */
  unchecked: z.array(name),
  flags: z.array(prose),
});

export const agentEdits = z.object({
  claimed: z.boolean(),
  blocked: prose.optional(),
  already: prose.optional(),
  caveats: z.array(prose).optional(),
  disputed: prose.optional(),
  subtasks: z.array(filedTask),
  proposed: z.array(filedTask),
});

export const attempt = z.object({
  commit: name,
  /** Absent when it holds a secret, and so stays out of the owner's repository. */
  ref: name.optional(),
  /** For one without a ref that was inherited: the run whose private repository has it. */
  run: name.optional(),
  /** Paths that the next iteration does not inherit. The empty path stands for all. */
  restore: z.array(name),
  /** The notes and skills that came with it. */
  records: records.optional(),
  /** The agent's closing words, and the message of its own commit. */
  closing: prose.optional(),
  message: prose.optional(),
  leftOut: z.array(prose).optional(),
  caveats: z.array(prose).optional(),
  /** What the agent said of it, if it may go to the gate again without another agent call. */
  finished: agentEdits.optional(),
});

export const iterationStarted = event('iteration_started', {
  iteration: z.number(),
  worker: name,
  task: taskRef,
  /** The tip that it works on. */
  from: name,
  /** `from` with the held work of its dependencies on it, and the iterations that made that. */
  held: z.object({ commit: name, iterations: z.array(z.number()) }).optional(),
  /** `held` or `from` with the records laid over it. In format 1, `from` held them itself. */
  head: name.optional(),
  /** What its files began as: `head`, or an earlier attempt on top of that. */
  tree: name,
  /** It only takes an earlier attempt to the gate. */
  gateOnly: z.boolean().optional(),
  /** The reviewer's tests that its files began with. They are no part of its work. */
  sentBack: z.array(reviewersTest).optional(),
  /** The skills that its prompt offers. */
  skills: z.array(name).optional(),
});

export const iterationEnded = event('iteration_ended', {
  iteration: z.number(),
  worker: name,
  task: taskRef,
  outcome: z.enum([
    'done',
    'progress',
    'split',
    // Its tests fail, and wait for the code of a task that depends on it.
    'held',
    // The agent blocked its task, and left nothing to land.
    'blocked',
    'refused',
    'conflict',
    'empty',
    'crashed',
    'interrupted',
    // The provider never answered: a limit, an outage or a bad key.
    'unserved',
  ]),
  reason: prose,
  durationMs: z.number(),
  changes,
  records: records.optional(),
  /** The end of the failing output, or the diff that conflicted. */
  output: prose.optional(),
  rationale: prose.optional(),
  /** The end of the agent's last message, and of the reviewer's. */
  closing: prose.optional(),
  remarks: prose.optional(),
  /** The reviewer took its claim of done for a step. */
  onlyStep: z.boolean().optional(),
  /** The edits to the backlog that were not kept. */
  ignored: z.array(prose).optional(),
  /** The files that its commit adds. */
  added: z.array(prose).optional(),
  agentExit: z.number().optional(),
  sentinel: z.boolean().optional(),
  /** The new tip, if the candidate landed. */
  commit: name.optional(),
  verified: z.boolean().optional(),
  changedCode: z.boolean().optional(),
  attempt: attempt.optional(),
  checks: z.array(checkSchema).optional(),
  flags: z.array(prose).optional(),
  proof: proof.optional(),
  earlierTests: earlierTests.optional(),
  findings: findings.optional(),
  /** What the agent, its earlier attempts and the reviewer say that they left out, guessed or could not test. */
  caveats: z.array(prose).optional(),
  /** The reviewer's tests, if it goes back since one is red. */
  sentBack: z.array(reviewersTest).optional(),
  /** The changed paths that `allow:` names. */
  allowed: z.array(prose).optional(),
  /** The tests that still fail on the new tip. */
  knownFailures: z.array(prose).optional(),
  needs: needs.optional(),
  hold: hold.optional(),
});

// The owner's commits came in, or the owner moved the branch.
// What was made for unfinished tasks elsewhere: in the merged run before this one, or in an earlier format.
export const workInherited = event('work_inherited', {
  tasks: z.array(
    z.object({
      key: name,
      failures: z.array(iterationEnded.pick({ iteration: true, outcome: true, reason: true, output: true })),
      answer: prose.optional(),
      carry: attempt.optional(),
      refused: z.object({ attempt, needs, reason: prose }).optional(),
    }),
  ),
  holds: z.array(hold.extend({ from: name, attempt })),
});
