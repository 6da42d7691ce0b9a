import * as z from 'zod';
import { usageSchema } from './ledger.ts';
import { merged, move, moveEnded, published, tipMoved } from './schemas/branch.ts';
import { changes, checkSchema, event, name, prose, type recordEdit, records, type taskRef } from './schemas/common.ts';
import type { findings, reason, reviewersTest, survivor } from './schemas/evidence.ts';
import {
  agentEdits,
  type attempt,
  type earlierTests,
  iterationEnded,
  iterationStarted,
  type needs,
  type proof,
  workInherited,
} from './schemas/iteration.ts';

/** Journals of earlier formats are read as they are, and go on in this one. */
export const FORMAT = 3;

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

export const eventSchema = z.discriminatedUnion('type', [
  event('run_started', {
    id: name,
    branch: name,
    base: name,
    baseBranch: name.nullable(),
    goal: prose.optional(),
    isAuto: z.boolean().optional(),
  }),
  // One night: an invocation of `kelix run` or `kelix fleet`.
  event('session_started', {
    workers: z.array(z.object({ id: name, role: name.optional(), adapter: name })),
    maxIterations: z.number(),
    commands: z.array(prose),
    continued: z.boolean(),
  }),
  // A `lasting` one bears on the work of its night, and so outlives it.
  event('warning', { message: prose, lasting: z.literal(true).optional() }),
  // What a worker, or the run, is busy with. A worker's is shown live, and not stored.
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
    leftOut: z.array(prose).optional(),
    caveats: z.array(prose).optional(),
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
  moveEnded,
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
    /** The commits of the run branch that those are. */
    versions: z.array(z.object({ iteration: z.number(), commit: name })).optional(),
    /** For one task: the owner's commit below it, and a hash of what its commits change. */
    source: z.object({ from: name, changes: name }).optional(),
  }),
  event('pull_opened', {
    branch: name,
    number: z.number(),
    url: name,
    remote: name.optional(),
    title: prose.optional(),
  }),
  // A review comment became a revision of the task with this key.
  event('comment_taken', { id: name, branch: name, url: name, task: name }),
  event('comment_answered', { id: name }),
  // It is not merged: it is closed, or else open.
  event('pull_closed', { number: z.number(), isClosed: z.boolean() }),
  // The forge's word: this commit brought the pull request into the base, as Kelix had `pushed` it.
  event('pull_merged', { number: z.number(), commit: name, pushed: name.optional() }),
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
export type Findings = z.infer<typeof findings>;
export type Reason = z.infer<typeof reason>;
export type ReviewersTest = z.infer<typeof reviewersTest>;
export type Survivor = z.infer<typeof survivor>;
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
