import { isKelixPath } from '../../config/paths.ts';
import type { FileChange } from '../../git/diff.ts';
import type { Repository } from '../../git/repository.ts';
import { matcher } from '../../util/glob.ts';
import { type CheckScripts, filesOf, findCheckScripts, TOOLING } from '../rules/scripts.ts';
import { kindOf } from '../rules/test-files.ts';

/** One `verify:` note of a task, and what of the repository belongs to it. */
export interface TaskCheck {
  command: string;
  scripts: CheckScripts;
  /** Whether it names this path as a test or a script of its own, and not as the product. */
  names(path: string): boolean;
  /** It runs tests or scripts of the owner's, and none that the candidate brings. */
  isOwners: boolean;
  /** Those of its files that the run has changed already, in an earlier step or another task. */
  drifted: string[];
}

export interface Versions {
  /** The owner's commit, the tip, and the candidate on top of that. */
  owners: string;
  tip: string;
  commit: string;
  snapshot: string;
  changes: FileChange[];
}

const PRODUCT_FOLDER = /(^|\/)(src|lib|bin|app|cmd)\//;

export async function readTaskCheck(
  repository: Repository,
  command: string,
  { owners, tip, commit, snapshot, changes, projectScripts }: Versions & { projectScripts: CheckScripts },
): Promise<TaskCheck> {
  const onTip = filesOf(repository, tip, snapshot);
  const read = async (path: string) => (await onTip.read(path)) ?? repository.read(commit, path);
  const scripts = await findCheckScripts([command], { ...onTip, read });
  const words = [...scripts.operands].filter((word) => /^\w[\w@.*/-]*$/.test(word));
  // A folder that the project's checks run anyway holds everybody's tests.
  const ownWords = words.filter(
    (word) => !projectScripts.operands.has(word) || /\w\.\w+$/.test(word.replace(/.*\*.*/, '')),
  );
  const isNamed = matcher(ownWords);
  const mayBeProduct = (path: string) => scripts.examined.has(path) || PRODUCT_FOLDER.test(path);
  const isScript = (path: string) => scripts.files.has(path) && (TOOLING.test(path) || !mayBeProduct(path));
  const isExpected = (path: string) =>
    scripts.expected.has(path) && kindOf(path) !== 'docs' && !PRODUCT_FOLDER.test(path);
  const names = (path: string) => isScript(path) || isExpected(path) || (kindOf(path) === 'test' && isNamed(path));
  const existing = ownWords.length ? [...(await repository.entries(tip, ownWords)).keys()] : [];
  const changed = (await repository.changedPaths(owners, tip)).filter((path) => names(path) && !isKelixPath(path));
  const drifted = [...(await repository.versionsIn(owners, changed))].flatMap(([path, entry]) => (entry ? path : []));
  const needsNewFile = changes.some(({ kind, path }) => kind === 'added' && ownWords.includes(path) && names(path));
  return { command, scripts, names, isOwners: existing.some(names) && !needsNewFile, drifted };
}

/** pytest fails if it is asked for a test that the owner's version does not have yet, where other runners pass. */
export function asOwnerWroteIt({ command }: TaskCheck): string {
  if (!/\bpytest\b/.test(command)) return command;
  return `(${command}\n); code=$?; case $code in ${command.includes('::') ? '4|5' : '5'}) ;; *) exit $code;; esac`;
}
