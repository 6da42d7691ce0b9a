import * as z from 'zod';
import { isGeneratedPath, PATHS } from '../config/paths.ts';
import { type Config, serviceSchema } from '../config/schema.ts';
import type { Repository } from '../git/repository.ts';
import { checkSchema } from '../state/events.ts';
import { setupOf, setupSchema } from './setup.ts';

export const checkJobSchema = z.object({
  commit: z.string(),
  /** The files to check out: the commit's, with any under .kelix/ that a command names. */
  tree: z.string(),
  setup: setupSchema,
  commands: z.array(z.string()),
  services: z.array(serviceSchema),
  timeoutSeconds: z.number(),
  retries: z.number(),
  /** False for a commit that is on the branch already. */
  isCandidate: z.boolean(),
  /** The log's name. */
  log: z.string(),
});

export const checkReportSchema = z.object({
  checks: z.array(checkSchema),
  failure: z
    .object({ stage: z.enum(['setup', 'service', 'check']), reason: z.string(), output: z.string() })
    .optional(),
});

export type CheckJob = z.infer<typeof checkJobSchema>;
export type CheckReport = z.infer<typeof checkReportSchema>;

interface CheckRequest extends Pick<CheckJob, 'commit' | 'commands' | 'isCandidate' | 'log'> {
  /** The owner's commit with their .kelix files. */
  snapshot: string;
  /** Where files under .kelix/ are taken from, if not from the snapshot. */
  records?: string;
}

export async function checkJobFor(repository: Repository, config: Config, request: CheckRequest): Promise<CheckJob> {
  const { commit, commands, isCandidate, log, snapshot, records = snapshot } = request;
  const text = [...commands, ...supportingCommands(config)].join('\n');
  // The owner may keep a check's script beside kelix.toml, and commit neither.
  const entries = text.includes(`${PATHS.kelix}/`) ? [...(await repository.entries(records, [PATHS.kelix]))] : [];
  const files = new Map(
    entries.filter(([path]) => text.includes(path) && !isGeneratedPath(path, config.loop.plan_file)),
  );
  const tree = files.size ? await repository.commit({ parents: [commit], message: 'to check', files }) : commit;
  const { timeout_seconds: timeoutSeconds, retries, services } = config.verify;
  return {
    commit,
    tree,
    setup: setupOf(config, snapshot),
    commands,
    services,
    timeoutSeconds,
    retries,
    isCandidate,
    log,
  };
}

/** Setup and the services: what runs for the checks besides themselves. */
export const supportingCommands = ({ worktree, verify }: Config): string[] => [
  ...(worktree.setup ?? []),
  ...verify.services.flatMap(({ command, ready }) => [command, ready]),
];
