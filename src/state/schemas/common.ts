import * as z from 'zod';
import { NOTE_KEYS, STATUSES } from '../../backlog/task.ts';
import { scrub } from '../../secrets/secrets.ts';

/** Scrubbed when it is written. Names, ids and paths are plain strings, since they are read back. */
export const prose = z.codec(z.string(), z.string(), { decode: (text) => text, encode: scrub });
export const name = z.string();
export const event = <Type extends string, Shape extends z.ZodRawShape>(type: Type, shape: Shape) =>
  z.object({ type: z.literal(type), ...shape });

export const taskRef = z.object({
  id: name,
  title: prose,
  key: name,
  parentKey: name.optional(),
  grandparentKey: name.optional(),
});

export const filedTask = z.object({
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

export const changes = z.array(
  z.discriminatedUnion('kind', [
    z.object({ kind: z.literal('done'), key: name }),
    z.object({ kind: z.literal('blocked'), key: name, diagnosis: prose, wording: name }),
    z.object({ kind: z.literal('reopened'), key: name, note: prose.optional() }),
    z.object({ kind: z.literal('unticked'), key: name }),
    z.object({ kind: z.literal('filed'), task: filedTask }),
  ]),
);

/** A change to one of Kelix's files. The two versions are named by their hash, and null is no file. */
export const recordEdit = z.object({
  path: name,
  before: name.nullable(),
  after: name.nullable(),
  executable: z.boolean(),
});
export const records = z.array(recordEdit);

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
