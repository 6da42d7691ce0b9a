import { join } from 'node:path';
import * as z from 'zod';
import { runFolder } from '../config/paths.ts';
import { parseJson, readIfThere, writeJson } from '../util/files.ts';
import { makeRunFolder } from './journal.ts';
import { UNKNOWN_USAGE, usageSchema } from './ledger.ts';
import { name, prose } from './schemas/common.ts';

// What `kelix auto` keeps on this machine. A pass can do without it, and only `status` cannot.

const followed = z.object({
  id: name,
  title: prose,
  /** Its issue. */
  url: name.optional(),
  stage: z.enum(['waiting', 'working', 'asked', 'open', 'merged', 'dropped', 'stopped']),
  /** What a person should know of that stage, and what kept the last pass from going on. */
  text: prose.optional(),
  problem: prose.optional(),
  pull: z.object({ number: z.number(), url: name }).optional(),
  ci: z.enum(['green', 'red', 'pending', 'none']).optional(),
  verdict: z.enum(['clear', 'read']).optional(),
  /** Kelix's comment on its issue, for a last word once that issue is no longer listed. */
  comment: z.object({ id: name, accepted: name.optional() }).optional(),
  /** The run whose work is not in a pull request yet. */
  run: name.optional(),
  at: z.number(),
});

/** The part that is on the remote too, for passes that share no disk. */
export const sharedSchema = z.object({
  at: z.number(),
  /** `unkept` is why the day's cap cannot be kept: an agent has not reported what it used. */
  spent: z.object({ day: name, usage: usageSchema, ms: z.number(), unkept: prose.optional() }),
  /** By task: the job that is not to be tried again. */
  waits: z.record(name, name),
});

const stateSchema = z.object({
  v: z.literal(1),
  passedAt: z.number().optional(),
  nextAt: z.number().optional(),
  problem: prose.optional(),
  /** The remote that its branches go to. */
  remote: name.optional(),
  tasks: z.array(followed),
  shared: sharedSchema,
});

export type Followed = z.infer<typeof followed>;
export type Shared = z.infer<typeof sharedSchema>;
export type AutoState = z.infer<typeof stateSchema>;

export const hasEnded = ({ stage }: Followed): boolean => ['merged', 'dropped', 'stopped'].includes(stage);

export const noAutoState = (): AutoState => ({
  v: 1,
  tasks: [],
  shared: { at: 0, spent: { day: '', usage: UNKNOWN_USAGE, ms: 0 }, waits: {} },
});

export const readAutoState = (root: string): AutoState | undefined =>
  stateSchema.safeParse(parseJson(readIfThere(join(runFolder(root, 'auto'), 'state.json')))).data;

export const writeAutoState = (root: string, state: AutoState): void =>
  writeJson(join(makeRunFolder(root, 'auto'), 'state.json'), z.encode(stateSchema, state));
