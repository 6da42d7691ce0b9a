import * as z from 'zod';
import type { ProjectFiles } from '../config/ecosystems/files.ts';
import { ECOSYSTEMS, type Ecosystem } from '../config/ecosystems/table.ts';
import type { Config } from '../config/schema.ts';

export const setupSchema = z.object({
  /** If absent, they are detected from the files and from `checks`. */
  commands: z.array(z.string()).optional(),
  checks: z.array(z.string()),
  copy: z.array(z.string()),
  keep: z.array(z.string()),
  timeoutSeconds: z.number(),
  /** Registry credentials are passed on while the manifests are those of this commit. */
  ownersCommit: z.string(),
  /** The files are broken on purpose, so a rebuild that fails needs no second opinion from a full install. */
  mayFail: z.boolean().optional(),
});

export type Setup = z.infer<typeof setupSchema>;

export const setupOf = ({ worktree, verify }: Config, ownersCommit: string): Setup => ({
  commands: worktree.setup,
  checks: verify.commands,
  copy: worktree.copy,
  keep: verify.keep,
  timeoutSeconds: verify.timeout_seconds,
  ownersCommit,
});

/** How setup runs for a commit whose dependencies are installed already. */
export interface Rebuild {
  commands: string[];
  /** Those whose dependency folders are kept. */
  ecosystems: Ecosystem[];
}

export const installersIn = (commands: string[]): Ecosystem[] =>
  commands.flatMap((command) => leadingInstalls(command).installs.map(({ ecosystem }) => ecosystem));

/**
 * Puts each ecosystem's rebuild in the place of its install. Any other command may read any file, and so runs again
 * as it is. If an install has no rebuild, nothing is kept.
 */
export function planRebuild(commands: string[], project: ProjectFiles, manifests: string[]): Rebuild {
  const planned = commands.map((command) => {
    const { installs, rest } = leadingInstalls(command);
    return [...installs.map(({ ecosystem, text }) => ecosystem.rebuild?.(project, text, manifests)), ...rest];
  });
  if (planned.flat().includes(undefined)) return { commands, ecosystems: [] };
  const needed = planned.map((parts) => parts.filter(Boolean).join(' && ')).filter(Boolean);
  return { commands: needed, ecosystems: installersIn(commands) };
}

/** Only at a command's start is an install known to run in the project's own folder. */
function leadingInstalls(command: string): { installs: { ecosystem: Ecosystem; text: string }[]; rest: string[] } {
  const rest = command.trim().split(' && ');
  const installs = [];
  for (const text of [...rest]) {
    const ecosystem = ECOSYSTEMS.find(({ install }) => install?.test(text));
    if (!ecosystem) break;
    installs.push({ ecosystem, text });
    rest.shift();
  }
  return { installs, rest };
}
