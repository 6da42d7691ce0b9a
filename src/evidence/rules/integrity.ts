import { posix } from 'node:path';
import { parsePackageJson } from '../../config/ecosystems/files.ts';
import { isKelixPath, PATHS } from '../../config/paths.ts';
import { type FileChange, LINK_MODE, SUBMODULE_MODE } from '../../git/diff.ts';
import { some } from '../../util/text.ts';
import type { CheckScripts } from './scripts.ts';

export interface Violation {
  path: string;
  reason: string;
  /** The way through, if an `allow:` note is none. */
  instead?: string;
}

interface RuleRefusal {
  kind: 'refused';
  reason: string;
  output?: string;
  restore: string[];
  needs?: { allow: string[] };
}

export interface Rules {
  /** The project's folder in the repository. */
  prefix: string;
  /** The prompt file and `verify.protect`. */
  isProtected: (path: string) => boolean;
  /** The `allow:` note of the owner's task. */
  isAllowed: (path: string) => boolean;
  scripts: CheckScripts;
  /** The candidate's version of each package.json that it changed. */
  manifests: Map<string, string | undefined>;
}

const OWNERS_FILES: string[] = [PATHS.config, 'kelix.toml', PATHS.fleet, PATHS.roadmap, '.kelix/.gitignore'];

/** What a candidate may not do, whatever a run would show. */
export const checkIntegrity = (changes: FileChange[], rules: Rules): Violation[] =>
  changes.flatMap((change) => {
    const paths = [...new Set([change.oldPath, change.path])];
    if ([change.mode, change.oldMode].includes(SUBMODULE_MODE))
      return paths.map((path) => submoduleViolation(path, 'changes'));
    const reason = paths
      .map((path) => (rules.isAllowed(path) ? undefined : forbidden(change, path, rules)))
      .find(Boolean);
    return reason ? paths.map((path) => ({ path, reason })) : [];
  });

export const submoduleViolation = (path: string, does: string): Violation => ({
  path,
  reason: `it ${does} the submodule ${path}, which is read-only in a run`,
  instead: 'Make that change yourself',
});

export function refuseViolations(violations: Violation[]): RuleRefusal | undefined {
  if (violations.length === 0) return undefined;
  const reasons = [...new Set(violations.map(({ reason, instead }) => (instead ? `${reason}. ${instead}` : reason)))];
  const output = reasons.length > 1 ? reasons.slice(0, 40).join('\n') : undefined;
  const restore = [...new Set(violations.map(({ path }) => path))];
  const needs = violations.some(({ instead }) => instead) ? undefined : { allow: restore };
  return { kind: 'refused', reason: some(reasons, 1), output, restore, needs };
}

/** The first rule that the change breaks at this path, which is its old or its new one. */
const forbidden = (change: FileChange, path: string, rules: Rules): string | undefined =>
  checkProtected(change, path, rules) ??
  checkVerifyScripts(change, path, rules) ??
  checkRunner(change, path, rules) ??
  checkLink(change, path, rules);

function checkProtected(change: FileChange, path: string, rules: Rules): string | undefined {
  // On a file system that ignores case, .Kelix/KELIX.toml is the same file.
  const lower = path.toLowerCase();
  if (OWNERS_FILES.includes(lower) || lower.startsWith(`${PATHS.prompts}/`) || rules.isProtected(path))
    return `it changes ${path}, which is protected`;
  if (/^\.\.\/(.*\/)?\.kelix\//.test(lower)) return `it changes ${path}, which belongs to another project's Kelix`;
  if (!isKelixPath(lower)) return undefined;
  if (removesPath(change, path)) return `it deletes ${path}, which belongs to Kelix`;
  if (putsLinkAt(change, path)) return `it puts a link at ${path}, which belongs to Kelix`;
  return undefined;
}

function checkVerifyScripts({ added }: FileChange, path: string, rules: Rules): string | undefined {
  if (rules.scripts.files.has(path)) return `it changes ${path}, which the checks run`;
  const script = rules.manifests.has(path) && changedScript(path, rules);
  if (script) return `it changes the "${script}" script of ${path}, which the checks run`;
  if (/(^|\/)\.npmrc$/.test(path) && added.some((line) => /^\s*(script-shell|node-options)/.test(line)))
    return `it changes how npm runs the checks, in ${path}`;
  return undefined;
}

function checkLink(change: FileChange, path: string, { prefix }: Rules): string | undefined {
  const pointsOutside = putsLinkAt(change, path) && /^(\/|\.\.(\/|$))/.test(linkTarget(change, prefix));
  return pointsOutside ? `it adds ${path}, a link that leads out of the repository` : undefined;
}

const PYTHON_RUNNER =
  /^(src\/)?(_?pytest|pluggy|unittest|doctest|sitecustomize|usercustomize)(\.py$|\/__(init|main)__\.py$)/;

function checkRunner(
  { kind, added, removed }: FileChange,
  path: string,
  { scripts, manifests }: Rules,
): string | undefined {
  const isAdded = (text: string) => added.join().includes(text) && !removed.join().includes(text);
  const manifest = parsePackageJson(manifests.get(path));
  const replaced = Object.entries({ ...manifest?.dependencies, ...manifest?.devDependencies }).find(
    ([name, version]) =>
      scripts.programs.has(name) && /^(file:|link:|npm:|\.)/.test(String(version)) && isAdded(String(version)),
  );
  if (replaced) return `it puts another package in the place of ${replaced[0]}, which the checks run, in ${path}`;
  if (kind !== 'added' && kind !== 'renamed') return undefined;
  const shadows =
    /(^|\/)(node_modules\/\.bin|\.?venv\/bin)\//.test(path) ||
    [...scripts.folders].some((folder) => PYTHON_RUNNER.test(posix.relative(`/${folder}`, `/${path}`)));
  return shadows ? `it adds ${path}, which would take the place of the test runner` : undefined;
}

const removesPath = (change: FileChange, path: string): boolean => change.kind === 'deleted' || path !== change.path;

const putsLinkAt = (change: FileChange, path: string): boolean =>
  !removesPath(change, path) && change.mode === LINK_MODE;

function linkTarget({ path, added }: FileChange, prefix: string): string {
  const target = added[0] ?? '';
  return target.startsWith('/') ? target : posix.join(prefix, posix.dirname(path), target);
}

/** A workspace that is deleted takes its scripts along, and the run of the earlier tests judges that. */
export function changedScript(
  path: string,
  { scripts, manifests }: Pick<Rules, 'scripts' | 'manifests'>,
): string | undefined {
  if (path !== 'package.json' && manifests.get(path) === undefined) return undefined;
  const now = parsePackageJson(manifests.get(path))?.scripts ?? {};
  return [...(scripts.packages.get(path) ?? [])].find(([name, script]) => now[name] !== script)?.[0];
}
