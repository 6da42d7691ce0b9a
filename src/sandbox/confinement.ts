import { existsSync, mkdirSync, realpathSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { configuredPath, stateHome, topOf } from '../config/paths.ts';
import type { Config } from '../config/schema.ts';
import { credentialFiles, registryFiles } from '../secrets/files.ts';
import { holdsWithheld } from '../secrets/secrets.ts';
import { isWithin, namesIn, readIfThere } from '../util/files.ts';
import type { Account } from './account.ts';
import { ACCOUNTS } from './accounts.ts';
import { buildServers, controlSockets, packageCaches } from './places.ts';
import type { View } from './view.ts';

/** What one process needs beyond what every sandboxed one gets. */
export interface Access {
  /** Folders that it may change. */
  writable: string[];
  /** The top of the worktree that it runs in. */
  worktree: string;
  /** Variables that the worktree's setup needs. */
  env?: NodeJS.ProcessEnv;
  view?: View;
  shared?: Shared;
  /** Set for an agent CLI, which keeps its own key and state. */
  account?: Account;
  /** Credential variables that it keeps. */
  keys?: string[];
  /** The worktree is the checks', and no agent's. */
  isForChecks?: boolean;
  isSetup?: boolean;
  /** More files that it may not read. */
  hidden?: string[];
  /** The checks get a network of their own, with nothing on it but their services. */
  isCutOff?: boolean;
  /** It installs the owner's own dependencies, perhaps from a private registry. */
  registries?: boolean;
}

/** What the checks and their services have in common. */
export interface Shared {
  /** The folder that both see as /tmp. */
  tmp: string;
  ports: number[];
  /** Set for the services. */
  serves?: boolean;
}

/** Real paths that exist. The longest one that holds a file decides for it; everything else is read-only. */
export interface Confinement {
  writable: string[];
  readOnly: string[];
  hidden: string[];
  /** Exceptions inside hidden folders. */
  readable: string[];
}

const existing = (paths: string[]) => [...new Set(paths.filter(existsSync).map((path) => realpathSync.native(path)))];

const isWithinAny = (folders: string[], path: string) => folders.some((folder) => isWithin(folder, path));

export function confine(
  root: string,
  gitDir: string,
  { security, cluster }: Config,
  { writable, account, registries, shared, hidden: secretFiles = [] }: Access,
): Confinement {
  const configured = (paths: string[]) => paths.map((path) => configuredPath(root, path));
  const wanted = [...packageCaches(), ...(account?.state ?? []), ...configured(security.writable)];
  for (const folder of [...wanted, ...buildServers()]) makeIfPossible(folder);
  const lifted = existing([
    ...configured(security.readable),
    ...(account?.logins ?? []),
    ...(registries ? registryFiles() : []),
  ]).filter(
    (path) =>
      ![path, ...namesIn(path).map((name) => join(path, name))].some((file) => holdsWithheld(readIfThere(file))),
  );
  const hidden = existing([
    ...credentialFiles(),
    ...Object.values(ACCOUNTS).flatMap((accountFor) => accountFor('').logins),
    ...controlSockets(),
    ...buildServers(),
    // A remote's address may hold a token. What the run needs of the others, worktree.copy brings along.
    join(gitDir, 'config'),
    ...secretFiles,
    ...['.env', '.env.local', '.npmrc'].flatMap((name) => [join(root, name), join(topOf(root), name)]),
  ]).filter((path) => !isWithinAny(lifted, path));
  const temp = [tmpdir(), process.env.CLAUDE_CODE_TMPDIR ?? ''].filter((path) => path && resolve(path) !== '/tmp');
  const neverLifted = existing(configured(cluster.credentials ? [cluster.credentials] : []));
  const granted = existing(configured(security.writable));
  return {
    writable: existing([...temp, ...wanted, ...writable, ...(shared ? [shared.tmp] : [])]),
    readOnly: existing([homedir(), topOf(root), gitDir, stateHome(), ...(account?.settings ?? [])]).filter(
      (path) => !granted.includes(path),
    ),
    hidden: [...new Set([...hidden, ...neverLifted])],
    readable: lifted.filter((path) => !isWithinAny(neverLifted, path) && isWithinAny(hidden, path)),
  };
}

export function makeIfPossible(folder: string): void {
  try {
    if (!existsSync(folder)) mkdirSync(folder, { recursive: true });
  } catch {
    // A read-only home has no caches outside the sandbox either.
  }
}
