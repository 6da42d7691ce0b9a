import * as z from 'zod';
import { jobSchema } from '../call/job.ts';
import { checkJobSchema } from '../checks/job.ts';
import { configSchema } from '../config/schema.ts';
import { usageSchema } from '../state/ledger.ts';
import { clip, plain, short } from '../util/text.ts';

// What a coordinator and the machines say to each other.

/** A ticket's fields, `take` and `decline` stay as they are in every format, so that a refusal gets through. */
export const FORMAT = 2;

/** The least `max_payload` of a server. Every request fits into it, with room for a part of a log. */
export const LEAST_PAYLOAD = 4096;

export const SAME_VERSION = 'Install the same version of Kelix on all machines.';

export const SUBJECTS = {
  jobs: (project: string, job = '*') => `kelix.jobs.${project}.${job}`,
  coordinator: (project: string) => `kelix.coordinators.${project}`,
  /** Each machine gives its name here once a second. */
  present: 'kelix.present',
  /** A coordinator gives the id of its night here. */
  ended: 'kelix.ended',
};

/** The names in a project's object store. */
export const OBJECTS = {
  project: 'project',
  job: (job: string) => `${job}/job`,
  wanted: (pack: string) => `${pack}/wanted`,
  result: (holder: string) => `${holder}/result`,
  work: (holder: string) => `${holder}/work`,
};

/** These become parts of subjects and paths. */
const id = z.string().regex(/^[\w-]{1,64}$/);
export const objectId = z.string().regex(/^[0-9a-f]{40,64}$/);

/** All that the work queue holds of a job. The rest may be too large for a message. */
export const ticketSchema = z.object({ v: z.number(), project: id, night: id, job: id });

export const remoteJobSchema = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('checks'), job: checkJobSchema }),
  z.object({ kind: z.literal('agent'), job: jobSchema }),
]);

export const describeJob = ({ kind, job }: RemoteJob): string =>
  kind === 'agent'
    ? `the agent ${job.env.KELIX_TASK_ID ? `for ${job.env.KELIX_TASK_ID} ` : ''}(${job.transcript}.log)`
    : `the checks of ${short(job.commit)} (${job.log})`;

/** What a machine needs to stand in for the owner's checkout. */
export const projectSchema = z.object({
  /** The owner's checkout, on the coordinator's machine. */
  top: z.string(),
  name: z.string(),
  config: configSchema,
  prefix: z.string().regex(/^(?!\/|(.*\/)?\.\.(\/|$))/),
  objectFormat: z.enum(['sha1', 'sha256']),
  head: objectId,
  branch: z.string().nullable(),
  /** `head` with the owner's .kelix files. */
  snapshot: objectId,
  /** A tree of the `worktree.copy` files, if the owner lets them travel. */
  copies: objectId.optional(),
  /** Files of the git folder. */
  gitFiles: z.record(z.enum(['packed-refs', 'shallow', 'info/exclude', 'info/attributes']), z.string()),
  gitSettings: z.partialRecord(z.enum(['core.autocrlf', 'core.eol', 'user.name', 'user.email']), z.string().optional()),
});

/** `have` is what the receiver has, with all that it holds. The sender need not know it. */
export const packContentsSchema = z.object({ want: z.array(objectId), have: z.array(objectId) });

const logPart = z.object({
  name: z.string().regex(/^(\w+\/)?\w[\w.-]*\.log$/),
  offset: z.number(),
  base64: z.string(),
});

const requestSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('take') }),
  // Its turn on the machine has come.
  z.object({ type: z.literal('begin') }),
  z.object({
    type: z.literal('progress'),
    doing: z.string().optional(),
    warning: z.string().optional(),
    usage: usageSchema.optional(),
    log: logPart.optional(),
  }),
  // For a pack of git objects, to be stored under `name`.
  z.object({ type: z.literal('fetch'), name: z.string() }),
  // With `lacks` it failed for want of a program, which another machine may have.
  z.object({ type: z.literal('done'), isGreen: z.boolean(), lacks: z.string().optional() }),
  // The machine cannot run this job, or will not now.
  z.object({ type: z.literal('decline'), reason: z.string() }),
  z.object({ type: z.literal('leave'), reason: z.string().optional() }),
]);

/** Cuts a request's sentences, which may quote any amount of output, so that it fits `LEAST_PAYLOAD`. */
export function shortened(request: Request): Request {
  const cut = (value: unknown) => (typeof value === 'string' ? clip(plain(value), 500) : value);
  return Object.fromEntries(Object.entries(request).map(([key, value]) => [key, cut(value)])) as Request;
}

/** `holder` is new for each delivery of a job. */
export const callSchema = z.object({ job: id, holder: id, machine: z.string(), request: requestSchema });

export const replySchema = z.object({
  /** `stop` still wants the result. After `pass` the job is for another, after `drop` another's, and after `over` nobody's. */
  order: z.enum(['go', 'stop', 'pass', 'drop', 'over']),
  /** What the job's earlier holders had used. */
  spent: usageSchema.optional(),
  /** No other job may run on the machine meanwhile. */
  isAlone: z.boolean().optional(),
});

export type Ticket = z.infer<typeof ticketSchema>;
export type RemoteJob = z.infer<typeof remoteJobSchema>;
export type ProjectDescription = z.infer<typeof projectSchema>;
export type LogPart = z.infer<typeof logPart>;
export type Request = z.infer<typeof requestSchema>;
export type Call = z.infer<typeof callSchema>;
export type Reply = z.infer<typeof replySchema>;
export type PackContents = z.infer<typeof packContentsSchema>;
