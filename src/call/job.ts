import * as z from 'zod';
import { answerSchema } from '../agents/answer.ts';
import { setupSchema } from '../checks/setup.ts';
import { ADAPTER_NAMES } from '../config/schema.ts';
import { sessionSchema } from '../state/events.ts';

/** One agent process: its files, its prompt and its limits. */
export const jobSchema = z.object({
  agent: z.object({ name: z.enum(ADAPTER_NAMES), model: z.string(), earlierCalls: z.number() }),
  prompt: z.string(),
  /** `from` forks a conversation, and `keep` saves this one so that it can be forked. */
  session: z.object({ from: sessionSchema.optional(), keep: z.literal(true).optional() }).optional(),
  /** Jobs that name the same worktree share its dependencies, and must not run at once. */
  worktree: z.string(),
  /** The commit that git shows as checked out, and the files that the agent finds. */
  head: z.string(),
  tree: z.string(),
  /** Its files are not wanted, and a sandbox keeps it from changing them. */
  readOnly: z.boolean().optional(),
  /** Absent for a job that needs no dependencies. */
  setup: setupSchema.optional(),
  env: z.record(z.string(), z.string()),
  /** The transcript's name, without ".log". */
  transcript: z.string(),
  limits: z.object({
    timeoutSeconds: z.number(),
    idleSeconds: z.number(),
    maxCostUsd: z.number().optional(),
    maxTokens: z.number().optional(),
  }),
});

const lostCallSchema = answerSchema.pick({ usage: true, durationMs: true });

/** What came of a job. None of it is trusted. */
export const workSchema = z.object({
  /** Absent if the agent never started. */
  answer: answerSchema.optional(),
  /** Agents that had begun the job on machines which then gave no result, with what they had reported by then. */
  lostCalls: z.array(lostCallSchema).optional(),
  /** The files as it left them. */
  tree: z.string(),
  editedSubmodules: z.array(z.string()),
  /** New text files that an ignore rule has kept out. */
  leftOut: z.array(z.object({ path: z.string(), text: z.string() })).optional(),
  mail: z.array(z.string()),
  /** What another machine found of its own keys in the files. */
  secrets: z.array(z.object({ path: z.string(), reason: z.string(), instead: z.string().optional() })).optional(),
  /** The message of its last commit. */
  message: z.string().optional(),
  failure: z
    .discriminatedUnion('kind', [
      z.object({ kind: z.literal('setup'), command: z.string(), output: z.string() }),
      // git cannot take the files: one without read permission, say, or a name that git forbids.
      z.object({ kind: z.literal('files'), message: z.string() }),
      // Each machine that took the job died over it.
      z.object({ kind: z.literal('lost'), message: z.string() }),
    ])
    .optional(),
});

export type Job = z.infer<typeof jobSchema>;
export type LostCall = z.infer<typeof lostCallSchema>;
export type Work = z.infer<typeof workSchema>;

/** The work of a job that changed nothing. */
export const noWork = (tree: string): Work => ({ tree, editedSubmodules: [], mail: [] });
