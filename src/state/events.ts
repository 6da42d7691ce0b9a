import * as z from 'zod';
import { NOTE_KEYS, STATUSES } from '../backlog/task.ts';
import { scrub } from '../secrets/secrets.ts';
import { usageSchema } from './ledger.ts';

/** Journals of earlier formats are read as they are, and go on in this one. */
export const FORMAT = 3;

/** Scrubbed when it is written. Names, ids and paths are plain strings, since they are read back. */
const prose = z.codec(z.string(), z.string(), { decode: (text) => text, encode: scrub });
const name = z.string();
const event = <Type extends string, Shape extends z.ZodRawShape>(type: Type, shape: Shape) =>
  z.object({ type: z.literal(type), ...shape });

const end = z.object({
  status: z.enum([
    'completed',
    'max_iterations',
    'budget',
    'blocked',
    'circuit_breaker',
    'killed',
    'interrupted',
    'spec_gate',
    'error',
  ]),
  reason: prose,
});

const taskRef = z.object({
  id: name,
  title: prose,
  key: name,
  parentKey: name.optional(),
  grandparentKey: name.optional(),
});

const filedTask = z.object({
  id: name,
  // With the id, it makes the task's key.
  title: name,
  status: z.enum(STATUSES),
  priority: z.number(),
  by: name,
  deps: z.array(name),
  req: z.array(name),
  phase: name.optional(),
  parent: name.optional(),
  agent: name.optional(),
  model: name.optional(),
  notes: z.partialRecord(z.enum(NOTE_KEYS), prose.optional()),
});

const changes = z.array(
  z.discriminatedUnion('kind', [
    z.object({ kind: z.literal('done'), key: name }),
    z.object({ kind: z.literal('blocked'), key: name, diagnosis: prose, wording: name }),
    z.object({ kind: z.literal('reopened'), key: name, note: prose.optional() }),
    z.object({ kind: z.literal('unticked'), key: name }),
    z.object({ kind: z.literal('filed'), task: filedTask }),
  ]),
);

/** A change to one of Kelix's files. The two versions are named by their hash, and null is no file. */
const recordEdit = z.object({ path: name, before: name.nullable(), after: name.nullable(), executable: z.boolean() });
const records = z.array(recordEdit);

export const checkSchema = z.object({
  command: prose,
  exitCode: z.number(),
  durationMs: z.number(),
  timedOut: z.boolean(),
  /** It passed, but not at the first try. */
  flaky: z.boolean(),
  /** It counts as passed, since only so many known failures failed. */
  knownFailures: z.number().optional(),
});

/** `by` names the tests or checks that are red without the work. */
const proof = z.object({
  state: z.enum(['proven', 'unproven', 'unmeasured']),
  by: z.array(prose),
  waived: z.boolean().optional(),
});

/** The flag for earlier tests that fail on the new code, and what they print. */
const earlierTests = z.object({ flag: prose, output: prose });

/** What would let a refused attempt through as it is: paths in `allow:`, a waiver of proof, or a green tip. */
const needs = z.object({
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

const agentEdits = z.object({
  claimed: z.boolean(),
  blocked: prose.optional(),
  already: prose.optional(),
  subtasks: z.array(filedTask),
  proposed: z.array(filedTask),
});

const attempt = z.object({
  commit: name,
  /** Absent when it holds a secret, and so stays out of the owner's repository. */
  ref: name.optional(),
  /** Paths that the next iteration does not inherit. The empty path stands for all. */
  restore: z.array(name),
  /** The notes and skills that came with it. */
  records: records.optional(),
  /** The agent's closing words, and the message of its own commit. */
  closing: prose.optional(),
  message: prose.optional(),
  /** What the agent said of it, if it may go to the gate again without another agent call. */
  finished: agentEdits.optional(),
});

/** A conversation that can be forked. */
export const sessionSchema = z.object({
  id: name,
  /** All that it has used, which some CLIs count again in each fork. */
  usage: usageSchema,
  /** How much of it the provider has cached, and for how long. */
  cachedTokens: z.number(),
  cacheMs: z.number(),
});

/** What one agent call learned of the repository, for every later iteration. */
const base = z.object({
  commit: name,
  phase: name.optional(),
  /** The trunk notes' file in the run's folder. */
  notes: name,
  fingerprint: z.record(name, name),
  session: sessionSchema.optional(),
});

const iterationStarted = event('iteration_started', {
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
  /** The skills that its prompt offers. */
  skills: z.array(name).optional(),
});

const iterationEnded = event('iteration_ended', {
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
  /** The changed paths that `allow:` names. */
  allowed: z.array(prose).optional(),
  /** The tests that still fail on the new tip. */
  knownFailures: z.array(prose).optional(),
  needs: needs.optional(),
  hold: hold.optional(),
});

// The owner's commits came in, or the owner moved the branch.
const tipMoved = event('tip_moved', {
  commit: name,
  why: prose,
  changes: changes.optional(),
  records: records.optional(),
  /** Their branch's commit. `snapshot` is from format 1: that commit with their .kelix files. */
  owner: z.object({ head: name, snapshot: name.optional() }).optional(),
  /** Where they put the run branch. */
  adopted: name.optional(),
  /** Every iteration whose commit is no longer on the branch. */
  offBranch: z.array(z.number()).optional(),
  /** The commits that Kelix has made anew on another parent. */
  moved: z.array(z.object({ iteration: z.number(), commit: name })).optional(),
  /** The landings that the base has, each with the commit that brought it. */
  merged: z.array(z.object({ iteration: z.number(), commit: name })).optional(),
  /** It is a merge of Kelix's, which reaches the branch only once it has passed. */
  isUnchecked: z.boolean().optional(),
  /** The tip may no longer hold the records as they last landed. */
  recordsLost: z.boolean().optional(),
});

const published = event('published', { commit: name, parked: z.boolean() });

// The branch is back where the runner last saw it.
const moveUndone = event('move_undone', {});

// `byHand` is a merge that has written no records into the owner's files, such as one with git alone.
const merged = event('merged', { commit: name, byHand: z.boolean().optional(), lacksRecords: z.boolean().optional() });

/** The intent to move a branch, or with null a detached HEAD. `result` follows once it has moved. */
const move = z.object({
  branch: name.nullable(),
  from: name.optional(),
  to: name,
  /** The ref that keeps the old tip, and is made in the same transaction. */
  kept: name.optional(),
  /** What is staged in the owner's index beforehand. */
  staged: z.array(name).optional(),
  result: z.discriminatedUnion('type', [tipMoved, published, moveUndone, merged]),
});

// What the merged run before this one had made for tasks that it did not finish.
const workInherited = event('work_inherited', {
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

export const eventSchema = z.discriminatedUnion('type', [
  event('run_started', { id: name, branch: name, base: name, baseBranch: name.nullable(), goal: prose.optional() }),
  // One night: an invocation of `kelix run` or `kelix fleet`.
  event('session_started', {
    workers: z.array(z.object({ id: name, role: name.optional(), adapter: name })),
    maxIterations: z.number(),
    commands: z.array(prose),
    continued: z.boolean(),
  }),
  // A `lasting` one bears on the work of its night, and so outlives it.
  event('warning', { message: prose, lasting: z.literal(true).optional() }),
  // What a worker, or the run, is busy with. Shown live and not stored.
  event('activity', { worker: name.optional(), doing: prose }),
  event('baseline', {
    commit: name,
    ok: z.boolean(),
    checks: z.array(checkSchema),
    output: prose,
    knownFailures: z.array(prose).optional(),
  }),
  // `checks` is a hash of the commands that it tried.
  event('canary', { checks: name, warning: prose.optional() }),
  // One row of the cost ledger.
  event('agent_called', {
    purpose: name,
    adapter: name,
    /** The adapter with its configured model. */
    agent: name,
    model: prose.nullable(),
    usage: usageSchema,
    durationMs: z.number(),
    worker: name.optional(),
    iteration: z.number().optional(),
    /** The task's key. */
    task: name.optional(),
    /** Set for a fork: whether its first response read the base from the cache. Null if the CLI does not say. */
    cacheHit: z.boolean().nullable().optional(),
  }),
  // A command that the policy kept from running.
  event('denied', { command: prose, reason: prose, worker: name.optional(), iteration: z.number().optional() }),
  // A usage limit or an outage. Without `until`, the wait is over.
  event('waiting', { worker: name, until: z.number().optional(), reason: prose }),
  iterationStarted,
  // An agent has ended, and its files go into the queue. After a crash they need only the gate.
  event('submitted', {
    iteration: z.number(),
    tree: name,
    /** The paths that its task may change. */
    allow: z.array(name),
    edits: agentEdits,
    closing: prose.optional(),
    message: prose.optional(),
  }),
  event('queue_changed', {
    entries: z.array(
      z.object({ iteration: z.number(), stage: z.enum(['waiting', 'checking', 'reviewing', 'passed', 'failed']) }),
    ),
  }),
  // The `kelix worker` processes that are connected to the cluster.
  event('machines_changed', { url: name, names: z.array(prose), isServerUp: z.boolean() }),
  iterationEnded,
  tipMoved,
  published,
  event('moving', move.shape),
  event('move_abandoned', {}),
  moveUndone,
  // The owner has renamed the run's branch, or the one that it started from.
  event('renamed', { branch: name, baseBranch: name.nullable() }),
  // A commit passed these checks, other than as a landing or the baseline.
  event('passed', { commit: name, checks: z.array(checkSchema), knownFailures: z.array(prose).optional() }),
  workInherited,
  event('records_changed', { why: z.enum(['distilled', 'inherited', 'upgraded']), records }),
  // The tip holds the records. They are not `complete` if git ignores some of them.
  event('records_landed', { commit: name, complete: z.boolean() }),
  event('primed', { agent: name, why: prose, base }),
  // `left` is what can still be used of it.
  event('base_dropped', { agent: name, why: prose, left: base.optional() }),
  event('breaker_tripped', { worker: name, failures: z.number(), reason: prose }),
  event('tasks_changed', { changes }),
  event('session_ended', end.shape),
  // What follows, up to the night's end, was recorded after its runner had died.
  event('recovering', {}),
  // `task` is the key of the one task that the branch is for, and `iterations` are the commits that it has of its own.
  event('pushed', {
    branch: name,
    base: name,
    commit: name,
    task: name.optional(),
    iterations: z.array(z.number()),
    /** For one task: the owner's commit below it, and a hash of what its commits change. */
    source: z.object({ from: name, changes: name }).optional(),
  }),
  event('pull_opened', { branch: name, number: z.number(), url: name, remote: name.optional() }),
  // A review comment became a revision of the task with this key.
  event('comment_taken', { id: name, branch: name, url: name, task: name }),
  event('comment_answered', { id: name }),
  // The forge's word: this commit brought the pull request into the base.
  event('pull_merged', { number: z.number(), commit: name }),
  merged,
]);

export type RunEvent = z.infer<typeof eventSchema>;
export type End = z.infer<typeof end>;
export type EndStatus = End['status'];
export type RunStatus = EndStatus | 'running' | 'waiting';
export type TaskRef = z.infer<typeof taskRef>;
export type RecordEdit = z.infer<typeof recordEdit>;
export type Check = z.infer<typeof checkSchema>;
export type Proof = z.infer<typeof proof>;
export type EarlierTests = z.infer<typeof earlierTests>;
export type Needs = z.infer<typeof needs>;
export type Attempt = z.infer<typeof attempt>;
export type Session = z.infer<typeof sessionSchema>;
export type Base = z.infer<typeof base>;
export type IterationStarted = z.infer<typeof iterationStarted>;
export type IterationEnded = z.infer<typeof iterationEnded>;
export type Outcome = IterationEnded['outcome'];
export type Move = z.infer<typeof move>;
export type Denied = Extract<RunEvent, { type: 'denied' }>;

export type Stored<Event extends RunEvent = RunEvent> = Event & { v: number; at: number };
export type EventOf<Type extends RunEvent['type']> = Stored<Extract<RunEvent, { type: Type }>>;

export const eventsOf = <Type extends RunEvent['type']>(events: Stored[], type: Type): EventOf<Type>[] =>
  events.filter((one): one is EventOf<Type> & Stored => one.type === type);

export const isFailure = (outcome: Outcome): boolean =>
  outcome === 'refused' || outcome === 'empty' || outcome === 'crashed';

export const isCutShort = (outcome: Outcome): boolean => outcome === 'interrupted' || outcome === 'unserved';
