import * as z from 'zod';
import { isGeneratedPath, PATHS } from '../config/paths.ts';
import { type Config, serviceSchema } from '../config/schema.ts';
import type { Repository } from '../git/repository.ts';
import { checkSchema } from '../state/schemas/common.ts';
import { reviewersTest } from '../state/schemas/evidence.ts';
import { withoutLog } from '../util/excerpt.ts';
import { setupOf, setupSchema } from './setup.ts';

/** The failing tests and those that share a short name with one, as the reports name them. */
const namesakesSchema = z.array(z.object({ name: z.string(), status: z.enum(['passed', 'failed', 'skipped']) }));

export const checkJobSchema = z.object({
  commit: z.string(),
  /** The files to check out: the commit's, with any under .kelix/ that a command names. */
  tree: z.string(),
  /** What is laid over those first: more files, and then a fault in one. */
  added: z.array(reviewersTest).optional(),
  mutant: z.object({ path: z.string(), start: z.number(), end: z.number(), text: z.string() }).optional(),
  /** Jobs that run at once differ in both. */
  slot: z.number(),
  worktree: z.string(),
  setup: setupSchema,
  /** The project's checks, and a task's own `verify:`. */
  commands: z.array(z.string()),
  taskCommands: z.array(z.string()),
  taskFirst: z.boolean(),
  /** The reports that the project's checks write, and what the tip says of the tests that may fail in them. */
  junit: z.array(z.string()),
  known: z.union([namesakesSchema, z.literal('all')]),
  services: z.array(serviceSchema),
  timeoutSeconds: z.number(),
  retries: z.number(),
  /** False for a commit that is on the branch already. */
  isCandidate: z.boolean(),
  /** The log's name. */
  log: z.string(),
});

const failureSchema = z.object({
  stage: z.enum(['setup', 'service', 'check', 'cluster']),
  reason: z.string(),
  /** Its excerpt, and the end of the output as it was printed. */
  output: z.string(),
  printed: z.string().optional(),
  command: z.string().optional(),
  /** The tests that failed, as far as they are named. */
  tests: z.array(z.string()).optional(),
  /** It is the task's own `verify:` that failed. */
  ofTask: z.boolean().optional(),
  /** A JUnit report is missing, stale or cut short. */
  ofReport: z.boolean().optional(),
  /** The check was ended before it gave an answer. */
  cutOff: z.boolean().optional(),
});

const resultsSchema = z.object({
  passed: z.array(z.string()),
  failed: z.array(z.string()),
  namesakes: namesakesSchema,
});

export const checkReportSchema = z.object({
  checks: z.array(checkSchema),
  failure: failureSchema.optional(),
  /** Of the whole job, with its setup. */
  durationMs: z.number().optional(),
  /** From the JUnit reports. */
  tests: resultsSchema.optional(),
});

export type CheckJob = z.infer<typeof checkJobSchema>;
export type CheckReport = z.infer<typeof checkReportSchema>;
export type Failure = z.infer<typeof failureSchema>;

/** All that is kept of a failure's output, to tell its cause by. The log's path may hold any word. */
export const saidIn = (failure: Pick<Failure, 'output' | 'printed'> | undefined): string =>
  [withoutLog(failure?.output ?? ''), failure?.printed].join('\n');

export interface CheckRequest
  extends Pick<CheckJob, 'commit' | 'commands' | 'log'>,
    Partial<Pick<CheckJob, 'taskCommands' | 'taskFirst'>> {
  /** What the checks gave on the commit that this one builds on. Absent for a commit that is on the branch already. */
  baseline?: CheckReport;
  /** The owner's commit with their .kelix files. */
  snapshot: string;
  /** Where files under .kelix/ are taken from, if not from the snapshot. */
  records?: string;
}

export async function checkJobFor(repository: Repository, config: Config, request: CheckRequest): Promise<CheckJob> {
  const { commit, commands, taskCommands = [], taskFirst = false, baseline, log, snapshot } = request;
  const { records = snapshot } = request;
  const text = [...commands, ...taskCommands, ...supportingCommands(config)].join('\n');
  // The owner may keep a check's script beside kelix.toml, and commit neither.
  const entries = text.includes(`${PATHS.kelix}/`) ? [...(await repository.entries(records, [PATHS.kelix]))] : [];
  const files = new Map(
    entries.filter(([path]) => text.includes(path) && !isGeneratedPath(path, config.loop.plan_file)),
  );
  const tree = files.size ? await repository.commit({ parents: [commit], message: 'to check', files }) : commit;
  const { timeout_seconds: timeoutSeconds, retries, services, junit, known_failures } = config.verify;
  const known = baseline ? (baseline.tests?.namesakes ?? []) : 'all';
  return {
    commit,
    tree,
    slot: 0,
    worktree: 'gate',
    setup: setupOf(config, snapshot),
    commands,
    taskCommands,
    taskFirst,
    junit,
    known: known_failures ? known : [],
    services,
    timeoutSeconds,
    retries,
    isCandidate: baseline !== undefined,
    log,
  };
}

/** Setup and the services: what runs for the checks besides themselves. */
export const supportingCommands = ({ worktree, verify }: Config): string[] => [
  ...(worktree.setup ?? []),
  ...verify.services.flatMap(({ command, ready }) => [command, ready]),
];
