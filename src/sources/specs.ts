import { existsSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, relative } from 'node:path';
import { configuredPath, PATHS, topOf } from '../config/paths.ts';
import { Checkout, gitDirOf } from '../git/checkout.ts';
import { splitZ } from '../git/git.ts';
import { credentialFiles, isProjectSecret } from '../secrets/files.ts';
import { scrub } from '../secrets/secrets.ts';
import { filesUnder, isWithin, keepOutOfGit, MB, readUntrusted, writeAtomic } from '../util/files.ts';
import { hash } from '../util/text.ts';
import { type Incoming, isTooLong, type Reading } from './incoming.ts';

/** A document that a task points to, and that no commit brings into an agent's worktree. */
export interface Spec {
  /** As the task calls it. */
  name: string;
  copy: string;
  /** The text to save, by its path from the root. A folder has several. */
  files: Map<string, string>;
}

/** What is under phases/ reaches a worktree even if git ignores it, and then lands in no commit. */
export const COPIES = `${PATHS.phases}/imported`;

const DOCUMENT = /\.(mdx?|markdown|rst|adoc)$|(prd|spec)[^/]*\.txt$/i;

const SPEC = /spec|prd|design|plan|requirement|rfc|(^|\/)docs?\//i;

/** The absolute paths of the files in HEAD. */
export async function committedPaths(root: string): Promise<Set<string>> {
  if (!gitDirOf(root)) return new Set();
  const checkout = await Checkout.open(root);
  const { text } = await checkout.git(['ls-tree', '-r', '-z', '--name-only', '--full-tree', 'HEAD'], { accept: [128] });
  return new Set(splitZ(text).map((path) => join(topOf(root), path)));
}

/** The specs that each open item needs a copy of. */
export function specsOf(root: string, source: string, reading: Reading, committed: Set<string>): Map<Incoming, Spec[]> {
  const { guides = [], isByOthers } = reading;
  const hidden = credentialFiles();
  // Whoever wrote a task must not be able to ask for any document of the owner's.
  const beside = dirname(configuredPath(root, source));
  const mayBeNamed = (file: string) =>
    isByOthers
      ? isWithin(root, file) && SPEC.test(relative(root, file))
      : isWithin(root, file) ||
        (isWithin(beside, file) && (dirname(file) === beside || SPEC.test(relative(beside, file))));
  const found = new Map<string, Spec | undefined>();
  const specAt = (name: string, path: string, isTaskFile = false): Spec | undefined => {
    const isLacking = (file: string) => isAbsolute(name) || !committed.has(file);
    const isAllowed = (file: string) =>
      isTaskFile || (DOCUMENT.test(file) && !isSecret(file, hidden) && mayBeNamed(file));
    const key = `${name}\n${path}`;
    if (!found.has(key))
      found.set(
        key,
        readSpec(root, name, path, (file) => isLacking(file) && isAllowed(file)),
      );
    return found.get(key);
  };
  const needed = (item: Incoming): Spec[] => {
    const file = item.file ?? source;
    const places = (name: string) => [dirname(configuredPath(root, file)), root].map((at) => configuredPath(at, name));
    const specs = [
      ...(isTooLong(item) || guides.includes(file) ? [specAt(file, configuredPath(root, file), true)] : []),
      ...guides.map((name) => specAt(name, configuredPath(root, name))),
      ...documentsNamedIn(item).flatMap((name) => places(name).map((path) => specAt(name, path))),
    ].flatMap((spec) => spec ?? []);
    return specs.filter((spec, at) => specs.findIndex(({ copy }) => copy === spec.copy) === at);
  };
  return new Map(reading.items.filter(({ status }) => status !== 'done').map((item) => [item, needed(item)]));
}

export function saveCopies(root: string, specs: Spec[]): void {
  if (specs.length) keepOutOfGit(join(root, COPIES), ['*']);
  for (const [path, text] of new Map(specs.flatMap(({ files }) => [...files]))) writeAtomic(join(root, path), text);
}

const documentsNamedIn = ({ title, details }: Incoming): string[] =>
  [title, ...details]
    .flatMap((text) => text.match(/[\p{L}\d_.~/-]+/gu) ?? [])
    .filter((word) => word.length < 250)
    .map((word) => word.replace(/[._]+$/, ''))
    .filter((word) => DOCUMENT.test(word));

const isSecret = (file: string, hidden: string[]): boolean =>
  isProjectSecret(file) ||
  /^\.?(secrets?|credentials?|passwords?)\./i.test(basename(file)) ||
  hidden.some((folder) => isWithin(folder, file));

function readSpec(root: string, name: string, path: string, isWanted: (file: string) => boolean): Spec | undefined {
  if (!existsSync(path) || isWithin(join(root, PATHS.phases), path) || path.includes('/node_modules/'))
    return undefined;
  // A link is judged by what it leads to.
  const real = realpathSync(path);
  const copy = join(COPIES, isWithin(root, real) ? relative(root, real) : join(hash(dirname(real)), basename(real)));
  const files = new Map<string, string>();
  for (const part of statSync(real).isDirectory() ? filesUnder(real, '.') : ['']) {
    const text = isWanted(join(real, part)) ? readUntrusted('/', join(real, part), 5 * MB) : undefined;
    if (text !== undefined) files.set(join(copy, part), scrub(text));
  }
  return files.size ? { name, copy, files } : undefined;
}
