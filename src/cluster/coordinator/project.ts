import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { basename, join } from 'node:path';
import { filesToCopy } from '../../checks/copy.ts';
import { configuredPath, stateFolder } from '../../config/paths.ts';
import { type Config, configSchema } from '../../config/schema.ts';
import type { Checkout } from '../../git/checkout.ts';
import { SUBMODULE_MODE } from '../../git/diff.ts';
import type { RunRepository } from '../../git/run-repository.ts';
import { pause } from '../../util/async.ts';
import { KelixError } from '../../util/errors.ts';
import { isWithin, readIfThere, remove, writeFile } from '../../util/files.ts';
import { some } from '../../util/text.ts';
import { type Access, connectTo } from '../access.ts';
import { type ProjectDescription, SUBJECTS } from '../protocol.ts';
import { ROLL_CALL_SECONDS } from './presence.ts';

export function accessOf(root: string, { cluster }: Config): Access | undefined {
  const { url, insecure } = cluster;
  const [credentials, ca] = [cluster.credentials, cluster.ca].map((path) => path && configuredPath(root, path));
  const spell = (setting: string) => `[cluster] ${setting}${setting === 'insecure' ? ' = true' : ''}`;
  return url ? { url, credentials, ca, insecure, spell } : undefined;
}

/** Throws if the project cannot use its cluster, and returns what the owner should know if it can. */
export async function checkCluster(checkout: Checkout, config: Config): Promise<string[]> {
  const access = accessOf(checkout.root, config);
  if (!access) return [];
  if (access.credentials && isWithin(checkout.top, access.credentials))
    throw new KelixError(
      `${access.credentials} is in the repository, from where it could reach a worktree. Move it out, and correct [cluster] credentials.`,
    );
  const obstacle = await whatCannotTravel(checkout);
  if (obstacle)
    throw new KelixError(`${obstacle}, which Kelix cannot bring to another machine. Run it without [cluster].`);
  await (await connectTo(access)).close();
  const { copy } = config.worktree;
  return copy.length && !config.cluster.copy
    ? [
        `The workers do not get ${some(copy)} of worktree.copy. \`copy = true\` in [cluster] sends that through the server.`,
      ]
    : [];
}

export async function machinesOn(root: string, config: Config): Promise<string[]> {
  const access = accessOf(root, config);
  if (!access) return [];
  const connection = await connectTo(access);
  const names = new Set<string>();
  connection.subscribe(SUBJECTS.present, { callback: (error, message) => void (error ?? names.add(message.string())) });
  await pause(1000 * ROLL_CALL_SECONDS);
  await connection.close();
  return [...names];
}

async function whatCannotTravel(checkout: Checkout): Promise<string | undefined> {
  if ([...checkout.settings.keys()].some((key) => /^remote\..+\.promisor$/.test(key))) return 'this is a partial clone';
  const { text } = await checkout.git(['ls-files', '--stage']);
  const submodule = new RegExp(`^${SUBMODULE_MODE} .*\\t(.*)`, 'gm');
  const isCheckedOut = ([, path = '']: string[]) => existsSync(join(checkout.top, path, '.git'));
  if ([...text.matchAll(submodule)].some(isCheckedOut)) return 'this repository has submodules';
  const large = await checkout.git(['ls-files', '--', ':(attr:filter=lfs)']);
  return large.text ? 'this repository has LFS files' : undefined;
}

/** Tells a checkout from every other on the server, and lets its next night clear up after one that was killed. */
export function projectId(root: string): string {
  const file = join(stateFolder(root), 'cluster-id');
  const id = readIfThere(file) || randomBytes(8).toString('hex');
  writeFile(file, id);
  return id;
}

export async function describeProject(
  repository: RunRepository,
  config: Config,
  snapshot: string,
): Promise<ProjectDescription> {
  const { source, seed, prefix, author } = repository;
  const { notify, cluster } = configSchema.parse({});
  return {
    name: basename(source.root),
    top: source.top,
    config: { ...config, notify, cluster },
    prefix,
    objectFormat: snapshot.length > 40 ? 'sha256' : 'sha1',
    head: await source.head(),
    branch: await source.branch(),
    snapshot,
    copies: config.cluster.copy ? await treeOfCopies(repository, config.worktree.copy) : undefined,
    gitFiles: {
      'packed-refs': seed['packed-refs'] ?? '',
      shallow: seed.shallow ?? '',
      'info/attributes': seed['info/attributes'] ?? '',
      'info/exclude': source.privateIgnoreRules(),
    },
    gitSettings: {
      'core.autocrlf': source.settings.get('core.autocrlf'),
      'core.eol': source.settings.get('core.eol'),
      'user.name': author.name,
      'user.email': author.email,
    },
  };
}

async function treeOfCopies(repository: RunRepository, globs: string[]): Promise<string> {
  const { source, gitDir } = repository;
  const index = join(gitDir, 'copies-index');
  const options = { cwd: source.top, env: { GIT_WORK_TREE: source.top, GIT_INDEX_FILE: index } };
  remove(index);
  const input = (await filesToCopy(source, globs)).join('\0');
  await repository.git(['update-index', '--add', '-z', '--stdin'], { ...options, input });
  return (await repository.git(['write-tree'], options)).text;
}
